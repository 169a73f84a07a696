"""Checks on the arguments that all the providers take."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paddle_compat.base.checks import whole_number

Seed = int | np.random.Generator | None


def whole(name: str, value: Any, minimum: int | None = None) -> int:
    """`value` as an int. A whole float passes, since Python 2 programs divided with `/`."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    return whole_number(name, value, minimum, floats=True, bools=True)


def real_array(name: str, values: ArrayLike) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def matrix(name: str, values: ArrayLike) -> np.ndarray:
    """`values` as two-dimensional float32, in the memory order it has. It may not be a copy."""
    array = real_array(name, values)
    if array.ndim != 2:
        raise ValueError(f"{name} must have 2 dimensions, but has shape {array.shape}")
    return array.astype(np.float32, copy=False)


def class_ids(name: str, values: ArrayLike, classes: int = 2**31) -> np.ndarray:
    """A row, a column or a vector of whole numbers from 0 to `classes - 1`, as flat int32."""
    array = real_array(name, values)
    if sum(side != 1 for side in array.shape) > 1:
        raise ValueError(f"{name} must hold one id a case, but has shape {array.shape}")
    flat = array.ravel().astype(np.float64)
    wrong = np.flatnonzero((flat != np.floor(flat)) | (flat < 0) | (flat >= classes))
    if wrong.size:
        raise ValueError(
            f"{name}: case {wrong[0]} has the id {flat[wrong[0]]:g}; "
            f"expected a whole number from 0 to {classes - 1}"
        )
    return flat.astype(np.int32)
