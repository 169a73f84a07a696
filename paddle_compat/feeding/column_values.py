"""One column of a table, from any library, as rows that the packer can read."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np


class Ragged:
    """Rows of different lengths: row `i` is `values[offsets[i] : offsets[i + 1]]`."""

    def __init__(self, values: np.ndarray, offsets: np.ndarray) -> None:
        self.values = values
        self.offsets = np.array(offsets, np.int64)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]


def is_instance(value: object, module: str, *classes: str) -> bool:
    """Of a class from an optional library, which cannot have made it without being imported."""
    kinds = (getattr(sys.modules.get(module), name, ()) for name in classes)
    return isinstance(value, tuple(kinds))  # type: ignore[arg-type]


def rows_of(column: Any) -> Any:
    """Something that can be indexed by position; where possible, without a copy.

    A column with a missing value gives Python objects, so that only that row is refused.
    """
    if is_instance(column, "pyarrow", "Array", "ChunkedArray"):
        values = _arrow_values(column, may_be_ragged=True)
        return column.to_pylist() if values is None else values
    if is_instance(column, "pandas", "Series", "Index"):
        if is_instance(column.dtype, "pandas", "ArrowDtype"):
            return rows_of(column.array.__arrow_array__())
        has_gaps = not isinstance(column.dtype, np.dtype) and column.hasnans
        return column.to_numpy(object, na_value=None) if has_gaps else column.to_numpy()
    if is_instance(column, "pandas", "DataFrame"):
        return _matrix_of(column)
    if isinstance(column, np.ma.MaskedArray):
        return list(column) if np.ma.is_masked(column) else column.data
    if isinstance(column, np.ndarray):
        return column.view(np.ndarray)  # a memory map's own indexing is slow
    return np.asarray(column) if is_instance(column, "jax", "Array") else column


def _matrix_of(frame: Any) -> np.ndarray:
    if not all(isinstance(each, np.dtype) and each.kind in "biuf" for each in frame.dtypes):
        return frame.to_numpy()
    # pandas would make objects of bools that stand beside numbers.
    dtype = np.result_type(bool, *set(frame.dtypes))
    whole = (column for _, column in frame.items() if column.dtype.kind in "iu")
    rounds = dtype.kind == "f" and any(
        each.max() > 2**53 or each.min() < -(2**53) for each in whole
    )
    return frame.astype(object).to_numpy() if rounds else frame.to_numpy(dtype)


def _arrow_values(column: Any, may_be_ragged: bool) -> Any:
    """An array or a `Ragged`; None unless all of the column is numbers."""
    arrow = sys.modules["pyarrow"]
    kinds = arrow.types
    if column.null_count:
        return None
    if isinstance(column, arrow.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    kind = column.type
    if kinds.is_integer(kind) or kinds.is_floating(kind) or kinds.is_boolean(kind):
        return column.to_numpy(zero_copy_only=False)
    if isinstance(kind, arrow.FixedShapeTensorType):
        return column.to_numpy_ndarray()
    if not (kinds.is_list(kind) or kinds.is_large_list(kind) or kinds.is_fixed_size_list(kind)):
        return None
    values = _arrow_values(column.flatten(), may_be_ragged=False)
    if values is None:
        return None
    if kinds.is_fixed_size_list(kind):
        return values.reshape(len(column), kind.list_size, *values.shape[1:])
    offsets = column.offsets.to_numpy()
    if may_be_ragged:
        return Ragged(values, offsets - offsets[0])
    lengths = np.unique(np.diff(offsets))
    return values.reshape(len(column), lengths[0], *values.shape[1:]) if len(lengths) == 1 else None
