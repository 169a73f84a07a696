"""Rows and slices of a matrix or a vector. They are NumPy's, and so are the rules for keys."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from paddle_compat._native import Array, IVector, Matrix, Vector
from paddle_compat.errors import RangeError

Values = Matrix | Vector | IVector


def _is_viewable(array: Values) -> bool:
    return not array.isGpu() and not (isinstance(array, Matrix) and array.isSparse())


def _read_only(copy: np.ndarray) -> np.ndarray:
    # A write to a copy would be lost without a word.
    copy.flags.writeable = False
    return copy


def _select(values: np.ndarray, key: Any) -> Any:
    if key is None or isinstance(key, str | bytes | float | np.floating):
        raise TypeError(f"an index must be an integer, a slice or an array, got {key!r}")
    try:
        return values[key]
    except IndexError as error:
        raise RangeError(str(error)) from None


def get(array: Values, key: Any) -> Any:
    """A view of dense values on the CPU; otherwise a read-only copy."""
    if isinstance(array, Matrix) and isinstance(key, int | np.integer):
        return _row(array, operator.index(key))
    if _is_viewable(array):
        return _select(np.asarray(array), key)
    # Rows are fetched alone, since all of a wide sparse matrix may not fit in memory.
    if isinstance(array, Matrix) and isinstance(key, slice) and key.step in (None, 1):
        chosen = range(len(array))[key]
        return _read_only(array._host_rows(chosen.start, len(chosen)))
    if isinstance(array, Matrix) and isinstance(key, tuple) and key and type(key[0]) is int:
        return _select(_row(array, key[0]), key[1:])
    part = _select(np.asarray(_dense(array.to("cpu"))), key)
    return _read_only(part) if isinstance(part, np.ndarray) else part


def get_of_array(array: Array, key: Any) -> Any:
    """A view on the CPU; otherwise a read-only copy."""
    part = _select(np.asarray(array.to("cpu")), key)
    return _read_only(part) if array.isGpu() and isinstance(part, np.ndarray) else part


def _dense(array: Values) -> Values:
    return array.to_dense() if isinstance(array, Matrix) else array


def _row(matrix: Matrix, row: int) -> np.ndarray:
    height = len(matrix)
    if not -height <= row < height:
        raise RangeError(f"row {row} is outside a matrix of {height} rows")
    values = matrix._host_rows(row % height, 1)[0]
    return values if _is_viewable(matrix) else _read_only(values)


def put(array: Values, key: Any, value: Any) -> None:
    # The vector checks that the values are numbers and fit, which NumPy's assignment does not.
    vector_type = IVector if isinstance(array, IVector) else Vector
    given = np.asarray(value, object if isinstance(value, list | tuple) else None)
    checked = np.asarray(vector_type.create(given.ravel(), False)).reshape(given.shape)

    values = np.asarray(array.to("cpu"))
    _select(values, key)
    values[key] = checked
    if isinstance(array, Matrix) and array.isGpu():
        array.copyFromNumpyMat(values)
    elif not isinstance(array, Matrix) and array.isGpu():
        array.copyFromNumpyArray(values)


def rows(matrix: Matrix) -> Iterator[np.ndarray]:
    if matrix.isSparse():
        on_host = matrix.to("cpu")
        return (_row(on_host, row) for row in range(len(on_host)))
    return iter(get(matrix, slice(None)))
