"""What pandas has dropped or changed since 2017. A method takes the table or the series first."""

from __future__ import annotations

import contextlib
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
    "nonzero": lambda series: series.to_numpy().nonzero(),
    "reshape": lambda series, *shape: series.to_numpy(copy=True).reshape(*shape),
    "set_value": _set_value,
}
HOT = {"append", "nonzero", "reshape"}  # lists and arrays have these too


def _drop(table: Any, labels: Any = None, axis: Any = 0, **options: Any) -> Any:
    return table.drop(labels, axis=axis, **options)


def _fillna(table: Any, value: Any = None, method: str | None = None, **options: Any) -> Any:
    if method is None:
        return table.fillna(value, **options)
    return getattr(table, {"pad": "ffill", "backfill": "bfill"}.get(method, method))(**options)


def _of_numbers(name: str) -> Callable[..., Any]:
    """A statistic left out the columns of text."""

    def method(table: Any, *args: Any, **options: Any) -> Any:
        try:
            return getattr(table, name)(*args, **options)
        except (TypeError, ValueError):
            return getattr(table, name)(*args, **options | {"numeric_only": True})

    return method


# These remain, with other arguments or results.
CHANGED_METHODS: dict[str, Callable[..., Any]] = {
    "argmax": lambda series, *args, **options: series.idxmax(*args, **options),
    "argmin": lambda series, *args, **options: series.idxmin(*args, **options),
    "drop": _drop,
    "fillna": _fillna,
    **{name: _of_numbers(name) for name in ("corr", "cov", "mean", "median", "std", "var")},
}
IN_PLACE = ("bfill", "clip", "ffill", "fillna", "interpolate", "mask", "replace", "where")


def writable(owner: Any, values: Any) -> Any:
    """A table's `values` were not read-only."""
    if type(owner).__name__ in ("DataFrame", "Series") and not values.flags.writeable:
        with contextlib.suppress(AttributeError, ValueError):  # if so, writing to them raises
            if owner.ndim == 2 and any(block.refs.has_reference() for block in owner._mgr.blocks):
                owner._mgr = owner.copy()._mgr  # it was a copy, and must not change its source
                values = owner.values
            values.flags.writeable = True
    return values


def string_methods(owner: Any) -> Any:
    """`series.str`, whose `replace` took more than one character for a regular expression."""
    methods = owner.str

    def replace(pat: Any, *args: Any, **options: Any) -> Any:
        options.setdefault("regex", not isinstance(pat, str) or len(pat) > 1)
        return type(methods).replace(methods, pat, *args, **options)

    if type(methods).__name__ == "StringMethods":
        vars(methods)["replace"] = replace
    return methods


class _Column:
    """Writes a change back into the table. Since pandas 3, a column is a copy."""

    def __init__(self, table: Any, name: Any, indexer: str | None = None) -> None:
        self._table, self._name, self._indexer = table, name, indexer

    def _cells(self, column: Any) -> Any:
        if self._indexer == "ix":
            return MixedIndexer(column)
        return getattr(column, self._indexer) if self._indexer else column

    def __getitem__(self, index: Any) -> Any:
        return self._cells(self._table[self._name])[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        column = self._table[self._name]
        try:
            self._cells(column)[index] = value
        except TypeError:  # it took a wider type
            column = column.astype(object)
            self._cells(column)[index] = value
            column = column.infer_objects()
        self._table[self._name] = column

    def __getattr__(self, name: str) -> Any:
        def change(*args: Any, inplace: bool, **options: Any) -> Any:
            column = self._table[self._name]
            changed = CHANGED_METHODS.get(name, getattr(type(column), name))(
                column, *args, **options
            )
            if not inplace:
                return changed
            self._table[self._name] = changed

        return change if name in IN_PLACE else _Column(self._table, self._name, name)


def column_to_change(owner: Any, key: Any, is_attribute: bool = False) -> Any:
    """`owner[key]` or `owner.key`, as in `table.a[0] = 1` or before `.fillna(0, inplace=True)`."""
    value = getattr(owner, key) if is_attribute else owner[key]
    is_column = type(owner).__name__ == "DataFrame" and type(value).__name__ == "Series"
    return _Column(owner, key) if is_column and key in owner.columns else value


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

    return call if str(getattr(make, "__module__", "")).startswith("pandas") else make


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
