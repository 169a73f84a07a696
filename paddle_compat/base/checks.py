"""Checks of the arguments that callers pass."""

from __future__ import annotations

import numbers
import operator
from typing import Any


class NotWholeError(TypeError, ValueError):
    """2.5 is a wrong type for a count to some callers, and a wrong value to others."""


def whole_number(
    name: str,
    value: Any,
    least: int | None = None,
    most: int | None = None,
    *,
    floats: bool = False,
    bools: bool = False,
) -> int:
    """`value` as an int. `floats` lets a whole float pass, since `64 / 2` was an int in Python 2,
    and `bools` lets True and False pass.
    """
    number = None if isinstance(value, bool) and not bools else _as_int(value, floats)
    if number is None:
        kind = "a whole number" if floats else "an integer"
        raise NotWholeError(f"{name} must be {kind}, not {value!r}")
    if least is not None and number < least:
        bound = f"must be at least {least}, not" if least else "cannot be negative, but is"
        raise ValueError(f"{name} {bound} {number}")
    if most is not None and number > most:
        raise ValueError(f"{name} must be at most {most}, not {number}")
    return number


def _as_int(value: Any, floats: bool) -> int | None:
    try:
        return operator.index(value)
    except TypeError:
        is_whole = floats and isinstance(value, numbers.Real) and float(value).is_integer()
        return int(value) if is_whole else None
