"""The state of training, as a tree of numbers, text and arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

State = dict[str, Any]


def attributes_of(holder: Any) -> State:
    """A copy of the attributes that `holder.saved` names."""
    values = {name: getattr(holder, name) for name in holder.saved}
    return {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in values.items()}


def set_attributes(holder: Any, state: State) -> None:
    for name in holder.saved:
        setattr(holder, name, state[name])


def first_difference(expected: Any, found: Any, where: str = "") -> str | None:
    """Where two trees first differ in keys, types, shapes or text. Numbers may differ."""
    if isinstance(expected, dict) and isinstance(found, dict):
        if unmatched := sorted(expected.keys() ^ found.keys()):
            return f"{where}/{unmatched[0]}"
        differences = (first_difference(expected[k], found[k], f"{where}/{k}") for k in expected)
        return next(filter(None, differences), None)
    if isinstance(expected, np.ndarray) and isinstance(found, np.ndarray):
        same = (expected.shape, expected.dtype) == (found.shape, found.dtype)
    elif isinstance(expected, str):
        same = isinstance(found, str) and expected == found
    else:
        same = type(expected) is type(found)
    return None if same else where or "/"
