"""Turns Python 2 meaning on for a whole process, and for the workers that it starts."""

from __future__ import annotations

import atexit
import functools
import json
import os
import warnings
from types import FunctionType
from typing import Any

from paddle_compat.python2 import adapting, finder
from paddle_compat.python2.marks import is_translated
from paddle_compat.python2.scope import BUILTINS

# Holds the arguments of `enable`. The start-up hook looks for this name too.
VARIABLE = "_PADDLE_COMPAT_PYTHON2"


def enable(libraries: list[str], executable: str) -> None:
    """From now on, modules outside the folders `libraries` are Python 2.

    They see `executable`, a command that runs Python 2 scripts, as `sys.executable`.
    """
    _adapt_process()
    finder.install(libraries)
    vars(adapting.adapted("sys"))["executable"] = executable
    os.environ[VARIABLE] = json.dumps([libraries, executable])


def inherit() -> None:
    """In a worker process, does what its parent did."""
    if VARIABLE in os.environ:
        enable(*json.loads(os.environ[VARIABLE]))
        _adapt_worker()


@functools.cache
def _adapt_process() -> None:
    import numpy as np

    from paddle_compat.python2 import loaders, stdlib  # noqa: F401
    from paddle_compat.python2.runtime import files, printing

    warnings.simplefilter("ignore", BytesWarning)  # each translated module turns it on for itself
    if not np.__version__.startswith("1."):
        np.set_printoptions(legacy="1.25")  # type: ignore[arg-type]
    loaders.install()
    files.open_standard_streams()
    atexit.register(printing.finish_line)


@functools.cache
def _adapt_worker() -> None:
    """Keeps Python 2 meaning for the functions that reach a worker by value."""
    from cloudpickle import cloudpickle

    # cloudpickle rebuilds a function with Python 3's builtins, and has no hook for others. Every
    # pickle that it ever wrote calls this function by name, so the name cannot change.
    set_state = cloudpickle._function_setstate

    def set_state_and_builtins(function: FunctionType, state: Any) -> None:
        set_state(function, state)
        if is_translated(function.__code__):
            for name, value in BUILTINS.items():
                function.__globals__.setdefault(name, value)

    cloudpickle._function_setstate = set_state_and_builtins
