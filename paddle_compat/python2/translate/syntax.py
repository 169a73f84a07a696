"""Rewrites Python 2 source so that Python 3 parses it, with every line where it was.

fissix parses. Its fixers are not used: they move lines, and guess by name where the later stages
know by type. What needs more than one expression is left to those stages, as a call of a marker.
"""

from __future__ import annotations

import functools
import re
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from paddle_compat.python2.marks import helper_name
from paddle_compat.python2.translate.literals import number_literal, string_literal

PRINT = helper_name("print")  # PRINT(stream, ends_line, *values)
UNPACK = helper_name("unpack")  # begins the name of a tuple parameter; its pattern follows in hex
CATCH = helper_name("catch")  # except CATCH(kinds, target):

# Names in Python 2, keywords now. They parse under an alias; a tree may hold any name.
ALIASES = {name: helper_name(name) for name in ("async", "await", "nonlocal")}

_FUTURE_IMPORT = re.compile(r"^from\s+__future__\s+import\s*(\([^)]*\)|(?:\\\n|.)*)", re.MULTILINE)
_INDENTATION = re.compile(r"^[ \t\f]+", re.MULTILINE)


def _import_fissix() -> None:
    try:
        import fissix.pygram
    except OSError:  # it insists on caching its grammar, and the home folder may be read-only
        import fissix

        with tempfile.TemporaryDirectory() as folder:
            fissix.CACHE_DIR = Path(folder)
            import fissix.pygram


@functools.cache
def _driver(has_print_statement: bool) -> Any:
    _import_fissix()
    from fissix import pygram, pytree
    from fissix.pgen2.driver import Driver

    grammar = pygram.python_grammar.copy()
    del grammar.keywords["nonlocal"]
    if not has_print_statement:
        del grammar.keywords["print"]
    return Driver(grammar, convert=pytree.convert)


def _parse(text: str, filename: str, has_print_statement: bool) -> Any:
    driver = _driver(has_print_statement)
    from fissix.pgen2.parse import ParseError
    from fissix.pgen2.tokenize import TokenError

    try:
        return driver.parse_string(text + "\n")
    except ParseError as error:
        message, (line, column) = "invalid syntax", error.context[1]
    except TokenError as error:
        message, (line, column) = error.args
    except IndentationError as error:
        message, line, column = error.msg, error.lineno, error.offset
    raise _syntax_error(message, filename, text, line, column)


def _syntax_error(message: str, filename: str, text: str, line: int, column: int) -> SyntaxError:
    lines = text.rstrip("\n").split("\n")
    line = min(line, len(lines))
    return SyntaxError(message, (filename, line, column + 1, lines[line - 1]))


class _Writer:
    """Writes a fissix tree as Python 3. A method `_NAME` writes the grammar's rule NAME."""

    def __init__(self, text: str, filename: str, encoding: str, futures: Collection[str]) -> None:
        from fissix import pygram
        from fissix.pgen2 import token

        self._rules = pygram.python_grammar.number2symbol
        self._token = token
        self._source = (filename, text)
        self._encoding = encoding
        self._futures = futures

    def write(self, *nodes: Any) -> str:
        parts = []
        for node in nodes:
            if not node.children:
                parts.append(self._leaf(node))
                continue
            method = getattr(self, f"_{self._rules[node.type]}", self.write)
            parts.append(method(*node.children))
        return "".join(parts)

    def _leaf(self, leaf: Any) -> str:
        value = leaf.value
        if leaf.type == self._token.STRING:
            try:
                value = string_literal(value, self._encoding, "unicode_literals" in self._futures)
            except (ValueError, KeyError) as error:
                raise _syntax_error(str(error), *self._source, leaf.lineno, leaf.column) from None
        elif leaf.type == self._token.NUMBER:
            value = number_literal(value) + " "
        elif value == "print" and "print_function" not in self._futures:
            value = f"{PRINT}(None, True)"
        elif value == "<>":
            value = "!="
        # Comments go: they may hold bytes that are no text.
        return re.sub("#.*", "", leaf.prefix) + ALIASES.get(value, value)

    def _call(self, keyword: Any, function: str, arguments: str) -> str:
        return f"{re.sub('#.*', '', keyword.prefix)}{function}({arguments})"

    def _print_stmt(self, keyword: Any, *rest: Any) -> str:
        ends_line = getattr(rest[-1], "value", None) != ","
        if getattr(rest[0], "value", None) != ">>":
            return self._call(keyword, PRINT, f"None, {ends_line}, {self.write(*rest)}")
        stream = self._leaf(rest[0]).replace(">>", "") + self.write(rest[1])
        return self._call(keyword, PRINT, f"{stream}, {ends_line}{self.write(*rest[2:])}")

    def _exec_stmt(self, keyword: Any, source: Any, *rest: Any) -> str:
        scopes = self._leaf(rest[0]).replace("in", ",") + self.write(*rest[1:]) if rest else ""
        return self._call(keyword, helper_name("exec"), self.write(source) + scopes)

    def _raise_stmt(self, keyword: Any, *rest: Any) -> str:
        if len(rest) == 1 or rest[1].value != ",":
            return self.write(keyword, *rest)
        return f"{self.write(keyword)} {helper_name('exception')}({self.write(*rest)})"

    def _except_clause(self, keyword: Any, kinds: Any, *rest: Any) -> str:
        if not rest:
            return self.write(keyword, kinds)
        separator = self._leaf(rest[0]).replace("as", ",")
        return f"{self.write(keyword)} {CATCH}({self.write(kinds)}{separator}{self.write(rest[1])})"

    def _atom(self, first: Any, *rest: Any) -> str:
        if first.value != "`":
            return self.write(first, *rest)
        value = f"{helper_name('repr')}(({self.write(*rest[:-1])}))"
        return self._call(first, "", value)  # in brackets, since a word may touch it

    def _testlist_safe(self, *children: Any) -> str:
        return f" ({self.write(*children)})"  # [x for x in 1, 2]

    def _tfpdef(self, *children: Any) -> str:
        leaves = [leaf for child in children for leaf in child.leaves()]
        pattern = "".join(ALIASES.get(leaf.value, leaf.value) for leaf in leaves).encode().hex()
        return f" {UNPACK}{pattern}__" + " \\\n" * sum(leaf.prefix.count("\n") for leaf in leaves)

    _vfpdef = _tfpdef


def to_python3(text: str, filename: str, encoding: str, inherited: Collection[str] = ()) -> str:
    """Python 3 source for the Python 2 source `text`; `inherited` are `__future__` names."""
    futures = {*inherited, *re.findall(r"\w+", " ".join(_FUTURE_IMPORT.findall(text)))}
    tree = _parse(text, filename, "print_function" not in futures)
    source = _Writer(text, filename, encoding, futures).write(tree)
    # No string literal has a line of its own any more, so this touches only code.
    return _INDENTATION.sub(lambda run: run[0].rpartition("\f")[2].expandtabs(8), source)
