"""Decides how a feeder reads what it was given."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from paddle_compat.feeding.column_values import is_instance
from paddle_compat.feeding.columns import ColumnStream, ColumnTable, is_table
from paddle_compat.feeding.forms import Form
from paddle_compat.feeding.indexed import IndexedSource
from paddle_compat.feeding.plan import FeedPlan
from paddle_compat.feeding.provider.declaration import Provider
from paddle_compat.feeding.provider.source import ProviderSource
from paddle_compat.feeding.schema import InputTypes, Schema, arranged_schema
from paddle_compat.feeding.sources import ItemSource
from paddle_compat.feeding.streams import BlockSource, ReaderSource


def open_source(
    reader: Any, input_types: InputTypes | None, plan: FeedPlan, is_mapped: bool, may_index: bool
) -> ItemSource:
    """Unless `may_index`, or the call needs it, the reader is iterated even if it has indices.

    Programs with only legacy types rely on that: on a list's own `__iter__`, for instance, or on
    the copies that the shuffle buffer holds.
    """
    source = _source_of(reader, input_types, plan, is_mapped, may_index)
    if plan.permutes and not isinstance(source, IndexedSource):
        raise TypeError(
            "shuffle=True needs a source with __len__ and __getitem__. For a stream, give the size "
            "of the shuffle buffer, as in shuffle=10_000."
        )
    return source


def _source_of(
    reader: Any, input_types: InputTypes | None, plan: FeedPlan, is_mapped: bool, may_index: bool
) -> ItemSource:
    if isinstance(reader, type) and issubclass(reader, Provider):
        name = reader.__name__
        raise TypeError(f"give the provider its files first, as in Feeder({name}(['a.txt']), ...)")
    if isinstance(reader, Provider):
        return ProviderSource(reader, input_types, keeps_objects=is_mapped)
    if input_types is None and not is_table(reader):
        input_types = getattr(reader, "input_types", None)
    schema = None if input_types is None else arranged_schema(input_types)
    is_columns = isinstance(reader, ColumnTable | ColumnStream)
    if (
        schema
        and schema.is_legacy
        and not (may_index or is_columns or plan.permutes or plan.budget)
    ):
        return ReaderSource(reader, schema, reader)
    if isinstance(reader, Mapping) and schema is None and not is_mapped:
        raise TypeError("the items of a dict are its keys; for its rows, pass from_columns(...)")

    rows = _as_columns(reader, schema, plan, is_mapped)
    if isinstance(rows, ColumnStream):
        source = BlockSource(rows.blocks, schema, reader)
        source.copies_rows = is_mapped
        return source
    if _has_indices(rows):
        return IndexedSource(rows, schema, is_mapped)
    return ReaderSource(rows, schema, rows)


def _as_columns(reader: Any, schema: Schema | None, plan: FeedPlan, is_mapped: bool) -> Any:
    """Columns with the same rows as the reader's items, where there are such; else the reader."""
    if is_table(reader):
        return ColumnTable(reader)
    if is_instance(reader, "pandas", "Series"):  # its own indices are labels
        return ColumnTable(reader)
    if hasattr(type(reader), "_as_columns") and (plan.permutes or not is_mapped):
        return reader._as_columns(in_memory=plan.permutes)
    if is_mapped:
        return reader
    is_array = isinstance(reader, np.ndarray) and reader.dtype != object
    return ColumnTable(reader) if is_array and _suits_columns(schema, reader.dtype) else reader


def _suits_columns(schema: Schema | None, dtype: np.dtype[Any]) -> bool:
    """Whether the types take an array's row as one field, or a record's fields by their names."""
    if schema is None:
        return True
    if dtype.names:
        return bool(schema.names) and set(schema.names or ()) <= set(dtype.names)
    return schema.nesting == Form()


def _has_indices(reader: Any) -> bool:
    if isinstance(reader, Mapping | str | bytes) or hasattr(reader, "_is_reader"):
        return False
    is_stream = is_instance(reader, "torch.utils.data", "IterableDataset")
    return isinstance(reader, Sized) and hasattr(type(reader), "__getitem__") and not is_stream
