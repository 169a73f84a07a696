"""`exec`, `eval`, `execfile` and `compile`, which give their source Python 2 meaning too."""

from __future__ import annotations

import ast
import builtins
import functools
import re
import sys
from types import CodeType, FrameType
from typing import Any

from paddle_compat.python2.marks import FUTURES
from paddle_compat.python2.runtime.strings import from_bytes, is_text, to_bytes
from paddle_compat.python2.scope import BUILTINS, HELPERS, self_preparing
from paddle_compat.python2.translate import compiler

# Programs read their data with `eval`, line by line. Plain data needs no translation.
_PLAIN_DATA = re.compile(
    r"""(?: [\s\[\](){},:+-]
          | (?!0\d) \d+ (?:\.\d*)? (?:e[-+]?\d+)? (?![\d.e])
          | u?'[^'\\]*' | u?"[^"\\]*"
        )*""",
    re.VERBOSE,
)


def _is_plain_data(source: str) -> bool:
    return source.isascii() and _PLAIN_DATA.fullmatch(source) is not None


@functools.lru_cache(maxsize=256)
def _compiled(source: str, filename: str, mode: str, futures: tuple[str, ...]) -> CodeType:
    if mode == "eval":
        source = source.strip()
        if _is_plain_data(source):
            return compile(source, filename, mode, dont_inherit=True)
    data = source.encode() if is_text(source) else to_bytes(source)
    return compiler.compile_source(data, filename, mode, futures)


def _code(source: Any, filename: str, mode: str, caller: FrameType) -> CodeType:
    if isinstance(source, CodeType):
        return source
    if isinstance(source, ast.AST):
        source = ast.unparse(source)
    text = from_bytes(source.read() if hasattr(source, "read") else source)
    if not isinstance(text, str):
        raise TypeError(
            f"{mode} needs a string, a file or a code object, not {type(text).__name__}"
        )
    return _compiled(text, filename, mode, caller.f_globals.get(FUTURES, ()))


def _run(code: CodeType, global_names: Any, local_names: Any, caller: FrameType) -> Any:
    if global_names is None:
        global_names = caller.f_globals
        local_names = caller.f_locals if local_names is None else local_names
    given = global_names.get("__builtins__", builtins)
    if given is builtins or given is vars(builtins):
        global_names["__builtins__"] = BUILTINS
    elif given is not BUILTINS:
        global_names["__builtins__"] = {**HELPERS, **(getattr(given, "__dict__", given) or {})}
    return eval(code, global_names, local_names)


def evaluate(source: Any, global_names: Any = None, local_names: Any = None) -> Any:
    caller = sys._getframe(1)
    return _run(_code(source, "<string>", "eval", caller), global_names, local_names, caller)


def execute(source: Any, global_names: Any = None, local_names: Any = None) -> None:
    if isinstance(source, tuple):  # exec(source, globals, locals)
        source, global_names, local_names = (*source, None, None)[:3]
    caller = sys._getframe(1)
    _run(_code(source, "<string>", "exec", caller), global_names, local_names, caller)


def execute_file(path: str, global_names: Any = None, local_names: Any = None) -> None:
    _run(compiler.compile_file(path), global_names, local_names, sys._getframe(1))


def compile_source(
    source: Any, filename: str, mode: str, flags: int = 0, dont_inherit: int = 0
) -> CodeType:
    return _code(source, filename, mode, sys._getframe(1))


def code_for_library(source: Any, filename: str = "<string>", mode: str = "exec") -> CodeType:
    """For a library, such as `timeit`, that runs it in a namespace of its own."""
    return self_preparing(_code(source, filename, mode, sys._getframe(1)))


def literal_eval(source: Any) -> Any:
    if isinstance(source, str) and not _is_plain_data(source):
        source = compiler.parse_python2(to_bytes(source.strip()), "<string>", "eval")
    return ast.literal_eval(source)
