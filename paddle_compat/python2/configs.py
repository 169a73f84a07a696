"""Runs a config file for `parse_config`, and hands its provider the right kind of string."""

from __future__ import annotations

from types import CodeType
from typing import Any

from paddle_compat.config.builder import current
from paddle_compat.python2 import finder
from paddle_compat.python2.marks import is_translated
from paddle_compat.python2.runtime.namespace import BUILTINS, CONFIG_BUILTINS
from paddle_compat.python2.runtime.strings import to_byte_string
from paddle_compat.python2.translate import compiler


def _prepare(namespace: dict[str, Any], code: CodeType) -> None:
    finder.prepare(namespace, code)
    if is_translated(code):  # its literals are byte strings, so its arguments must be
        builder = current()
        builder.config_args = {
            to_byte_string(name): to_byte_string(value)
            for name, value in builder.config_args.items()
        }


def run_config(path: str, namespace: dict[str, Any], local_names: Any = None) -> None:
    """Under the command line a config is Python 2, like the rest of the program.

    For a Python 3 program it gets the Python 2 builtins, and is translated only if it must be.
    """
    if finder.is_installed():
        code = compiler.compile_file(path)
        _prepare(namespace, code)
        exec(code, namespace, local_names)
        return
    code = compiler.compile_config(path)
    _prepare(namespace, code)
    if not is_translated(code):
        namespace["__builtins__"] = CONFIG_BUILTINS
    with finder.translating_what_does_not_compile():
        exec(code, namespace, local_names)


def strings_for(module: object, texts: list[str]) -> list[str]:
    is_python2 = vars(module).get("__builtins__") is BUILTINS
    return list(map(to_byte_string, texts)) if is_python2 else texts
