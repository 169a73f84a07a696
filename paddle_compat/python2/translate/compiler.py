"""Compiles Python 2 source, and keeps the results, since fissix is slow to load and to parse."""

from __future__ import annotations

import ast
import contextlib
import functools
import hashlib
import linecache
import marshal
import os
import sys
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from types import CodeType
from typing import Any

from paddle_compat.base import cache
from paddle_compat.python2.marks import FUTURES, TRANSLATED, is_translated
from paddle_compat.python2.translate import source, syntax
from paddle_compat.python2.translate.expressions import Expressions, RemovedAttributes
from paddle_compat.python2.translate.scopes import apply_scope_rules
from paddle_compat.python2.translate.statements import Statements
from paddle_compat.python2.translate.trees import assign, opening_length, store

_RECURSION_LIMIT = 10_000  # a long `elif` chain or sum is a deep tree
_KEYWORDS = {alias: name for name, alias in syntax.ALIASES.items()}


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about `is 0` and "\d", which were fine
            yield
    finally:
        sys.setrecursionlimit(limit)


# `checked_tree` needs two trees of one file, and this is the slow part of making one.
_to_python3 = functools.lru_cache(maxsize=1)(syntax.to_python3)


def parse_python2(data: bytes, filename: str, mode: str, futures: Collection[str] = ()) -> Any:
    text, encoding = source.decode(data, filename)
    rewritten = _to_python3(text, filename, encoding, frozenset(futures))
    try:
        return ast.parse(rewritten, filename, mode)
    except SyntaxError as error:
        line = "".join(text.split("\n")[(error.lineno or 1) - 1 :][:1])
        raise SyntaxError(error.msg, (filename, error.lineno, None, line)) from None


def _finish(tree: ast.AST) -> None:
    ast.fix_missing_locations(tree)
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            # The columns are those of the rewritten line, and would underline the wrong words.
            vars(node).update(end_lineno=node.lineno, col_offset=-1, end_col_offset=-1)
        for field in ("id", "attr", "arg", "name"):
            if getattr(node, field, None) in _KEYWORDS:
                setattr(node, field, _KEYWORDS[getattr(node, field)])


def translate(data: bytes, filename: str, mode: str, inherited: Collection[str] = ()) -> CodeType:
    tree = parse_python2(data, filename, mode, inherited)
    own = source.future_names(tree) if mode == "exec" else set()
    futures = own.union(inherited)
    tree = Statements(futures).visit(tree)
    apply_scope_rules(ast.fix_missing_locations(tree))
    tree = Expressions(tree, futures).visit(tree)
    if own:
        names: Any = tuple(sorted(futures))
        tree.body.insert(opening_length(tree), assign(store(FUTURES), ast.Constant(names)))
    _finish(tree)
    code: CodeType = compile(tree, filename, mode, TRANSLATED, dont_inherit=True)
    return code


def _parse_python3(data: bytes, filename: str, mode: str) -> tuple[Any, str]:
    text = source.decode(data, filename)[0]
    try:
        return ast.parse(text, filename, mode), text
    except ValueError as error:  # bytes that are no text
        raise SyntaxError(str(error), (filename, 1, 1, None)) from None


def compile_source(
    data: bytes, filename: str, mode: str = "exec", inherited: Collection[str] = ()
) -> CodeType:
    """Translated code, or plain code if only Python 3 has its syntax."""
    with _compiling():
        try:
            tree, text = _parse_python3(data, filename, mode)
        except SyntaxError as error:
            tree, python3_error = None, error
        if tree is None or not source.needs_python3(tree, text):
            try:
                return translate(data, filename, mode, inherited)
            except SyntaxError as error:
                # Whichever language got further is the one that was meant.
                if tree is None and (error.lineno or 0) >= (python3_error.lineno or 0):
                    raise
        if tree is None:
            raise python3_error
        code: CodeType = compile(tree, filename, mode, dont_inherit=True)
        return code


def checked_tree(data: bytes, filename: str, may_translate: bool = True) -> ast.AST:
    """The tree of a file that compiles, before it is given Python 2's meaning."""
    with _compiling():
        if not may_translate:
            compile(data, filename, "exec", dont_inherit=True)
        elif is_translated(compile_source(data, filename)):
            return parse_python2(data, filename, "exec")  # type: ignore[no-any-return]
        return _parse_python3(data, filename, "exec")[0]  # type: ignore[no-any-return]


def compile_config(path: str) -> CodeType:
    """A config for a Python 3 program: translated only if it does not compile."""
    with _compiling():
        try:
            tree = _parse_python3(Path(path).read_bytes(), path, "exec")[0]
            tree = ast.fix_missing_locations(RemovedAttributes().visit(tree))
            code: CodeType = compile(tree, path, "exec", dont_inherit=True)
        except SyntaxError:
            pass
        else:
            return code
    return compile_file(path)


@functools.cache
def _translator_stamp() -> bytes:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    changes = [(file.name, file.stat().st_mtime_ns, file.stat().st_size) for file in files]
    return repr((sys.version, sys.flags.optimize, changes)).encode()


def compile_file(path: str) -> CodeType:
    data = Path(path).read_bytes()
    text = source.decode(data, path)[0]
    # Python 3 cannot read every such file when it prints a traceback.
    linecache.cache[path] = (len(data), None, [line + "\n" for line in text.split("\n")], path)

    # One entry a file, so that editing it does not fill the cache.
    where = os.fsencode(f"{os.path.abspath(path)}:{path}:{sys.prefix}")
    entry = cache.cache_folder() / "code" / hashlib.sha256(where).hexdigest()
    stamp = hashlib.sha256(_translator_stamp() + data).digest()
    with contextlib.suppress(OSError, EOFError, ValueError, TypeError):
        stored_stamp, code = marshal.loads(entry.read_bytes())
        if stored_stamp == stamp:
            return code  # type: ignore[no-any-return]
    code = compile_source(data, path)
    with contextlib.suppress(OSError):
        cache.store(entry, marshal.dumps((stamp, code)))
    return code  # type: ignore[no-any-return]
