"""Translates the program's files when something other than the import statement loads them.

`runpy`, `pkgutil`, `zipimport`, `importlib.util` and the profilers get a file's code and run it in
a namespace of their own making. They are given code that first makes that namespace fit.
"""

import builtins
import importlib
import runpy
import sys
import zipimport
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from paddle_compat.python2 import finder
from paddle_compat.python2.scope import self_preparing
from paddle_compat.python2.translate import compiler

_get_plain_code = SourceFileLoader.get_code


def _compile(source: Any, filename: Any, mode: str, *args: Any, **options: Any) -> Any:
    if mode != "exec" or not isinstance(source, str | bytes) or not finder.is_in_program(filename):
        return compile(source, filename, mode, *args, **options)
    data = source if isinstance(source, bytes) else source.encode("utf-8", "surrogateescape")
    return self_preparing(compiler.compile_source(data, str(filename)))


def _is_importing() -> bool:
    """The finder has then had its say, and knows better: it sees the module's full name."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_code.co_filename.startswith("<frozen importlib"):
        if frame.f_code.co_name in ("_load_unlocked", "_exec"):
            return frame.f_back.f_code.co_name in ("_find_and_load_unlocked", "reload")
        frame = frame.f_back
    return False


def _get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
    if _is_importing() or not finder.is_in_program(loader.path):
        return _get_plain_code(loader, fullname)
    return self_preparing(compiler.compile_file(loader.path))


def install() -> None:
    SourceFileLoader.get_code = _get_code  # type: ignore[method-assign,assignment]
    for module in (runpy, zipimport):
        vars(module)["compile"] = _compile


def builtins_for_runner() -> dict[str, Any]:
    """For a tool such as `python -m cProfile`, which compiles the script that it is given."""
    if sys.version_info >= (3, 15):  # There, `cProfile` leaves the work to this module.
        vars(importlib.import_module("profiling.tracing"))["compile"] = _compile
    return {**vars(builtins), "compile": _compile}
