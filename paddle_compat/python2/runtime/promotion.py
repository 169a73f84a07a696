"""How NumPy 1 typed the result of an operation with a Python number.

NumPy 2 keeps the NumPy operand's type, so `label * 100` wraps around in a `uint8`, and a total that
began as `0.0` is added up in `float32`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

_WIDER: dict[type, type] = {
    **dict.fromkeys((np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32), np.int64),
    **dict.fromkeys((np.float16, np.float32), np.float64),
}


def beside(other: Any, value: Any) -> Any:
    """`value`, in the type that it took as an operand beside `other`."""
    if type(other) is not int and type(other) is not float:
        if type(other) is np.ndarray and type(value) is np.float64 and other.dtype.kind == "f":
            return float(value) if other.ndim else value  # a scalar never widened an array
        return value
    if type(value) in _WIDER:
        return _WIDER[type(value)](value)
    if type(other) is int and isinstance(value, np.ndarray) and value.dtype.kind in "iu":
        limits = np.iinfo(value.dtype)
        if not limits.min <= other <= limits.max:
            needed = np.min_scalar_type(-other - 1 if limits.min < 0 < other else other)
            return value.astype(np.promote_types(value.dtype, needed))
    return value


def promoting(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        if type(left) is type(right):
            return operation(left, right)
        return operation(beside(right, left), beside(left, right))

    return apply
