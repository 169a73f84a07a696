"""Runs a config: a Python file that a host program executes for the calls that it makes."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable
from typing import Any

from paddle_compat.python2 import finder, imports, scope, stdlib  # noqa: F401
from paddle_compat.python2.marks import is_translated
from paddle_compat.python2.namespace import PLAIN_BUILTINS
from paddle_compat.python2.translate import compiler


def run_config(
    path: str,
    namespace: dict[str, Any],
    before_python2: Callable[[], None],
    local_names: Any = None,
) -> None:
    """In a Python 2 process a config is Python 2, like the rest of the program.

    For a Python 3 program it gets the Python 2 builtins, and is translated only if it must be.
    `before_python2` is called before translated code runs, since its literals are byte strings.
    """
    code = compiler.compile_file(path) if finder.is_installed() else compiler.compile_config(path)
    scope.prepare(namespace, code)
    if is_translated(code):
        before_python2()
    if finder.is_installed():
        exec(code, namespace, local_names)
        return
    if not is_translated(code):
        namespace["__builtins__"] = _untranslated_builtins(before_python2)
    with finder.translating_what_does_not_compile():
        exec(code, namespace, local_names)


def _untranslated_builtins(before_python2: Callable[[], None]) -> dict[str, Any]:
    def execfile(path: str, global_names: Any = None, local_names: Any = None) -> None:
        run_config(path, global_names or sys._getframe(1).f_globals, before_python2, local_names)

    # Its literals are text, so its files must give text.
    own = {
        "__import__": imports.import_renamed_module,
        "execfile": execfile,
        "file": _open_any_text,
        "open": _open_any_text,
    }
    return vars(builtins) | scope.HELPERS | PLAIN_BUILTINS | own


def _open_any_text(path: Any, mode: str = "r", *args: Any, **options: Any) -> Any:
    if "b" not in mode and not args:
        options.setdefault("errors", "surrogateescape")  # a word list may be in GBK
    return open(path, mode, *args, **options)
