"""Runs a config file for `parse_config`."""

from __future__ import annotations

from typing import Any

from paddle_compat.legacy.python2 import finder
from paddle_compat.legacy.python2.marks import is_translated
from paddle_compat.legacy.python2.runtime.namespace import CONFIG_BUILTINS
from paddle_compat.legacy.python2.translate import compiler


def run_config(path: str, namespace: dict[str, Any], local_names: Any = None) -> None:
    """Under the command line a config is Python 2, like the rest of the program.

    For a Python 3 program it gets the Python 2 builtins, and is translated only if it must be.
    """
    if finder.is_installed():
        code = compiler.compile_file(path)
        finder.prepare(namespace, code)
        exec(code, namespace, local_names)
        return
    code = compiler.compile_config(path)
    finder.prepare(namespace, code)
    if not is_translated(code):
        namespace["__builtins__"] = CONFIG_BUILTINS
    with finder.translating_what_does_not_compile():
        exec(code, namespace, local_names)
