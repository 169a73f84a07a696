"""Keeps Python 2 meaning for the functions that reach a worker process by value."""

from __future__ import annotations

import functools
from types import FunctionType
from typing import Any

from cloudpickle import cloudpickle

from paddle_compat.python2.marks import is_translated
from paddle_compat.python2.runtime.namespace import BUILTINS


@functools.cache
def adapt_worker() -> None:
    # cloudpickle rebuilds a function with Python 3's builtins, and has no hook for others. Every
    # pickle that it ever wrote calls this function by name, so the name cannot change.
    set_state = cloudpickle._function_setstate

    def set_state_and_builtins(function: FunctionType, state: Any) -> None:
        set_state(function, state)
        if is_translated(function.__code__):
            for name, value in BUILTINS.items():
                function.__globals__.setdefault(name, value)

    cloudpickle._function_setstate = set_state_and_builtins
