"""Checks of what callers pass to the public training classes."""

from __future__ import annotations

import operator
from typing import Any


def count_of(value: Any, name: str) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} should be a whole number, but is {value!r}") from None
    if count < 0:
        raise ValueError(f"{name} cannot be negative, but is {count}")
    return count
