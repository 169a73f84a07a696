"""The methods that pandas has dropped since 2017. Each takes the table or the series first."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Callable
from typing import Any


def _as_matrix(table: Any, columns: Any = None) -> Any:
    return (table if columns is None else table[list(columns)]).to_numpy(copy=True)


def _append(table: Any, other: Any, ignore_index: bool = False, **options: Any) -> Any:
    pandas = sys.modules["pandas"]
    parts = list(other) if isinstance(other, list | tuple) else [other]
    if table.ndim == 2 and not all(isinstance(part, pandas.DataFrame) for part in parts):
        parts = [pandas.DataFrame(parts)]  # they are rows
    parts = [table, *parts] if any(table.shape) else parts
    return pandas.concat(parts, ignore_index=ignore_index, **options)


def _set_value(table: Any, *arguments: Any) -> Any:
    *place, value = arguments
    table.at[place[0] if table.ndim == 1 else tuple(place)] = value
    return table


METHODS: dict[str, Callable[..., Any]] = {
    "append": _append,
    "applymap": lambda table, function: table.map(function),
    "as_matrix": _as_matrix,
    "get_value": lambda table, *place: table.at[place[0] if table.ndim == 1 else place],
    "get_values": _as_matrix,
    "set_value": _set_value,
}


def _is_position(key: Any) -> bool:
    if isinstance(key, slice):
        return all(end is None or _is_position(end) for end in (key.start, key.stop))
    if hasattr(key, "__len__") and not isinstance(key, str):
        return all(map(_is_position, key))
    return isinstance(key, numbers.Integral) and not isinstance(key, bool)


class MixedIndexer:
    """`.ix`: whole numbers are positions, except on an axis whose labels are numbers."""

    def __init__(self, table: Any) -> None:
        self._table = table

    def _labels(self, index: Any) -> Any:
        keys = index if isinstance(index, tuple) else (index,)
        labels = tuple(
            axis[key] if axis.dtype.kind not in "iuf" and _is_position(key) else key
            for axis, key in zip(self._table.axes[: len(keys)], keys, strict=True)
        )
        return labels if len(labels) > 1 else labels[0]

    def __getitem__(self, index: Any) -> Any:
        return self._table.loc[self._labels(index)]

    def __setitem__(self, index: Any, value: Any) -> None:
        self._table.loc[self._labels(index)] = value
