"""Data that is stored column by column, whose rows are gathered without Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from itertools import chain
from typing import Any

import numpy as np

from paddle_compat.feeding.column_values import Ragged, is_instance, rows_of
from paddle_compat.feeding.forms import Form
from paddle_compat.feeding.schema import Schema


class ColumnTable:
    """Equally long columns. Its items are the rows, arranged as the columns were."""

    def __init__(self, columns: Any) -> None:
        kind, keys, self._given = _parts(columns)
        self.form = Form(kind, keys, (None,) * len(self._given))
        self._read: dict[int, Any] = {}
        names = keys or range(len(self._given))
        for name, column in zip(names, self._given, strict=True):
            is_number = getattr(column, "shape", None) == ()
            if (
                not isinstance(column, Sized)
                or isinstance(column, str | Mapping | set)
                or is_number
            ):
                raise TypeError(f"column {name!r} must be an array or a list, not {column!r}")
            if len(column) != len(self._given[0]):
                raise ValueError(
                    f"column {name!r} has {len(column)} rows, but column {names[0]!r} has "
                    f"{len(self._given[0])}"
                )
        if not self._given:
            raise ValueError("there must be at least one column")

    def __repr__(self) -> str:
        return f"<{len(self)} rows in {len(self._given)} columns>"

    def __len__(self) -> int:
        return len(self._given[0])

    def __getitem__(self, row: int) -> Any:
        fields = (self._column(place)[row] for place in range(len(self._given)))
        # Copies, so that a `map` which works in place cannot change the next pass.
        return self.form.build(each.copy() if type(each) is np.ndarray else each for each in fields)

    def rows(self) -> Iterator[Any]:
        """All the rows, as views."""
        fields = zip(*map(self._column, range(len(self._given))), strict=True)
        return fields if self.form.kind is tuple else map(self.form.build, map(iter, fields))

    def select(self, schema: Schema) -> list[Any] | None:
        """Each slot's column, for `SamplePacker.gather`. None if they do not simply pair up."""
        kind, keys, parts = self.form
        places: Sequence[int] = range(len(parts))
        if schema.nesting or kind is None:
            if schema.nesting != self.form:
                return None
        elif keys and schema.names and set(schema.names) <= set(keys):
            places = [keys.index(name) for name in schema.names]
        elif kind is dict or len(parts) != len(schema.types):
            return None
        if kind not in (None, tuple, dict) and {*(schema.names or keys or ())} == {*kind._fields}:
            schema.tuple_class = kind
        columns = map(self._column, places)
        return [(c, c.values, c.offsets) if type(c) is Ragged else (c, c, None) for c in columns]

    def _column(self, place: int) -> Any:
        """Converted on first use, so that a column which no slot names costs nothing."""
        if place not in self._read:
            self._read[place] = rows_of(self._given[place])
        return self._read[place]


class ColumnStream:
    """Tables that come one after another. `blocks` is a function that gives those of one pass."""

    def __init__(self, blocks: Callable[[], Iterable[Any]] | Iterable[Any]) -> None:
        self.blocks = blocks

    def __repr__(self) -> str:
        return f"<rows in the blocks of {self.blocks!r}>"

    def __iter__(self) -> Iterator[Any]:
        blocks = self.blocks() if callable(self.blocks) else self.blocks
        return chain.from_iterable(ColumnTable(block).rows() for block in blocks)


def from_columns(columns: Any) -> ColumnTable | ColumnStream:
    """A source for `Feeder`, whose samples are the rows of equally long columns.

    `columns` is a dict or a tuple of arrays (memory maps and tensors too), a pandas DataFrame, or
    an Arrow table. Such a source has random access, so it allows `shuffle=True`.

    It may also be a function that yields such blocks, as Parquet's `iter_batches` does. The
    source is then a stream.
    """
    is_stream = callable(columns) or isinstance(columns, Iterator)
    return ColumnStream(columns) if is_stream else ColumnTable(columns)


def is_table(source: object) -> bool:
    """Whether indexing it would give a column, and not a row."""
    return is_instance(source, "pandas", "DataFrame") or is_instance(
        source, "pyarrow", "Table", "RecordBatch"
    )


def _parts(columns: Any) -> tuple[Any, tuple[Any, ...] | None, list[Any]]:
    """The kind of a row, its keys, and the columns."""
    if is_instance(columns, "datasets", "Dataset"):
        columns = _arrow_table_of(columns)
    if is_instance(columns, "pandas", "DataFrame"):
        return _named(columns.columns, [column for _, column in columns.items()])
    if is_table(columns):
        return _named(columns.column_names, columns.columns)
    if isinstance(columns, Mapping):
        return _named(columns, columns.values())
    if isinstance(columns, np.ndarray) and columns.dtype.names:
        return _named(columns.dtype.names, [columns[name] for name in columns.dtype.names])
    if isinstance(columns, tuple | list):
        keys = getattr(columns, "_fields", None)
        return type(columns) if keys else tuple, keys, list(columns)
    if hasattr(columns, "shape"):
        return None, None, [columns]
    raise TypeError(
        "columns are a dict or a tuple of arrays, a DataFrame or an Arrow table, "
        f"not a {type(columns).__name__}"
    )


def _arrow_table_of(dataset: Any) -> Any:
    """The rows and the columns that a Hugging Face table shows."""
    shown = dataset.format
    if shown["type"] == "custom":
        raise TypeError("from_columns would skip this table's transform; give Feeder the table")
    names = None if shown["output_all_columns"] else shown["columns"]
    return dataset.with_format("arrow", columns=names)[:]


def _named(names: Iterable[Any], columns: Iterable[Any]) -> tuple[Any, tuple[Any, ...], list[Any]]:
    keys = tuple(names)
    if len(set(keys)) < len(keys):
        raise ValueError(f"two columns have the same name, among {keys}")
    return dict, keys, list(columns)
