import pytest

from paddle_compat.python2 import stdlib  # noqa: F401
from paddle_compat.python2.marks import is_translated
from paddle_compat.python2.scope import BUILTINS
from paddle_compat.python2.translate.compiler import compile_source


def value_of_x(source):
    namespace = {"__builtins__": BUILTINS}
    exec(compile_source(source, "program.py"), namespace)
    return namespace["x"]


@pytest.mark.parametrize(
    "source",
    [
        "f'{x}'",
        "print(1, end='')",
        "print(*x)",
        "def f(*, a): pass",
        "def f(a: int): pass",
        "a, *b = c",
        "x = {**a}",
        "f(*a, b)",
        "x = 1_000",
        "x = rb''",
        "a @ b",
        "raise a from b",
        "class A(metaclass=B): pass",
        "class A:\n def f(self): super().f()",
        "def f(): yield from g",
        "from __future__ import annotations",
    ],
)
def test_syntax_that_only_python_3_has_runs_as_python_3(source):
    assert not is_translated(compile_source(source.encode(), "program.py"))


@pytest.mark.parametrize(
    "source",
    [
        "",
        "print(1)",
        "x[..., 0]",
        "x = 1; a_b = 2",
        "from __future__ import print_function\nprint(1, end='')",
    ],
)
def test_syntax_that_both_have_runs_as_python_2(source):
    assert is_translated(compile_source(source.encode(), "program.py"))


@pytest.mark.parametrize(
    ("source", "line"),
    [
        (b"print 'a'\n\nif x\n", 3),
        (b"print 'a'\nx = (1,\n", 2),
        (b"print 'a'\nif x:\n    a\n  b\n", 4),
        (b"print 'a'\nreturn\n", 2),
        (b"print 'a'\nx = '\\xZZ'\n", 2),
        (b"x = f'{1}'\n\n\nif x\n", 4),
        (b"# coding: klingon\n", 1),
        (b"x = 1\0\n", 1),
    ],
)
def test_a_syntax_error_names_its_line(source, line):
    with pytest.raises(SyntaxError) as caught:
        compile_source(source, "program.py")
    assert (caught.value.filename, caught.value.lineno) == ("program.py", line)


@pytest.mark.parametrize(
    "source",
    [
        b"\xef\xbb\xbfx = 7 / 2",
        b"if 1:\r\n\tx = 7 / 2\r\n",
        b"if 1:\r  x = 7 / 2\r",
        b"\x0cif 1:\n    \tx = 1\n\tx = 7 / 2\n   ",
        b"# coding: utf-8\n# \xff\xfe\nx = 7 / 2 # \xd6\xd0",
        b"#!/usr/bin/python\n# -*- coding: latin-1-unix -*-\nx = len('\xe9\xe9\xe9')",
    ],
)
def test_files_as_editors_save_them(source):
    assert value_of_x(source) == 3


def test_a_long_chain_is_no_deep_recursion():
    assert value_of_x(b"x = " + b" + ".join([b"1 / 1"] * 500)) == 500
