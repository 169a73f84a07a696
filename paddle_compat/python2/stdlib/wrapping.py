"""Wrappers that the adapters share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from paddle_compat.python2.runtime.files import for_program
from paddle_compat.python2.runtime.strings import to_bytes

Names = dict[str, Any]
Function = Callable[..., Any]


def on_bytes(function: Function) -> Function:
    """For a function whose positional arguments and result are binary."""

    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        return for_program(function(*map(to_bytes, args), **kwargs))

    return call


def giving_bytes(function: Function) -> Function:
    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        return for_program(function(*args, **kwargs))

    return call


def renaming(function: Function, **new_names: str) -> Function:
    """For a function whose keywords have new names."""
    return lambda *args, **options: function(
        *args, **{new_names.get(name, name): value for name, value in options.items()}
    )


def binary_mode(mode: str) -> str:
    return (mode.replace("U", "").replace("t", "").replace("b", "") or "r") + "b"


def each(wrap: Callable[[Function], Function], module: Any, names: str) -> Names:
    return {name: wrap(getattr(module, name)) for name in names.split()}
