"""Python 2 meaning for a legacy program and the modules beside it.

`translate` turns source into code, `runtime` is what that code calls, `stdlib` adapts the modules
it imports, and `finder` decides which files are the program's.
"""

from __future__ import annotations

import functools
import json
import os
import sys
from collections.abc import Iterable

import _paddle_compat_hook
from paddle_compat.python2 import finder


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
        _enable(libraries)
        os.environ[_paddle_compat_hook.PYTHON2_VARIABLE] = json.dumps(libraries)
    else:
        os.environ.pop(_paddle_compat_hook.PYTHON2_VARIABLE, None)


def inherit_translation() -> None:
    """In a worker process, does what its parent did."""
    from paddle_compat.python2.workers import adapt_worker

    _enable(json.loads(os.environ[_paddle_compat_hook.PYTHON2_VARIABLE]))
    adapt_worker()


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


@functools.cache
def _adapt_process() -> None:
    import atexit
    import warnings

    import numpy as np

    from paddle_compat.python2.runtime import files, printing

    warnings.simplefilter("ignore", BytesWarning)  # each translated module turns it on for itself
    if not np.__version__.startswith("1."):
        np.set_printoptions(legacy="1.25")  # type: ignore[arg-type]
    files.open_standard_streams()
    atexit.register(printing.finish_line)


def _enable(libraries: list[str]) -> None:
    _adapt_process()
    finder.install(libraries)
