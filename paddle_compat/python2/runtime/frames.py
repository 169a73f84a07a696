"""What pandas has dropped or changed since 2017. A method takes the table or the series first."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Callable
from typing import Any

from paddle_compat.python2.runtime.operators import sorted_list
from paddle_compat.python2.runtime.ordering import HASHED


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


def _drop(table: Any, labels: Any = None, axis: Any = 0, **options: Any) -> Any:
    return table.drop(labels, axis=axis, **options)


def _fillna(table: Any, value: Any = None, method: str | None = None, **options: Any) -> Any:
    if method is None:
        return table.fillna(value, **options)
    return getattr(table, {"pad": "ffill", "backfill": "bfill"}.get(method, method))(**options)


# These remain, with other arguments.
CHANGED_METHODS: dict[str, Callable[..., Any]] = {"drop": _drop, "fillna": _fillna}


def sorting_keys(make: Any) -> Callable[..., Any]:
    """For `DataFrame` and `Series`, which sorted the keys of a dict, and so the columns."""

    def call(data: Any = None, *args: Any, **options: Any) -> Any:
        if type(data) in HASHED:
            return make({key: data[key] for key in sorted_list(data)}, *args, **options)
        made = make(data, *args, **options)
        has_records = isinstance(data, list) and data and type(data[0]) in HASHED
        if has_records and made.ndim == 2 and len(args) < 2 and options.get("columns") is None:
            return made[sorted_list(made.columns)]
        return made

    return call if getattr(make, "__module__", "").startswith("pandas") else make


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
