"""Prepares a process to run a legacy program."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable

import _paddle_compat_hook
from paddle_compat.legacy import shell
from paddle_compat.python2 import finder, process


def start(folders: Iterable[str | os.PathLike[str]], translate: bool = True) -> None:
    """Prepares this process and its workers to run a legacy program that lies in `folders`.

    Call it before anything is printed or read: the command line may start afresh.
    """
    own_folders = [os.path.abspath(folder) for folder in folders]
    libraries = finder.library_folders(own_folders)
    if translate:
        _restart_with_python2_options()
    _paddle_compat_hook.shadow()
    sys.path[:] = dict.fromkeys([*own_folders, *sys.path])
    if translate:
        process.enable(libraries, str(shell.commands_folder(translate=True) / "python"))
    else:
        os.environ.pop(process.VARIABLE, None)


def _restart_with_python2_options() -> None:
    """Two things can be asked for only when Python starts.

    With `-b`, `bytes` that escape the adapters raise on meeting a string, instead of just differing
    from it. A fixed hash seed makes the order of sets repeat from run to run, as it did.
    """
    main = getattr(sys.modules["__main__"], "__file__", "")
    is_command_line = main.endswith((f"{os.sep}paddle-compat", f"paddle_compat{os.sep}__main__.py"))
    if is_command_line and not sys.flags.bytes_warning:
        os.environ.setdefault("PYTHONHASHSEED", "0")
        os.execv(sys.executable, [sys.executable, "-b", *sys.orig_argv[1:]])
