"""Makes slots of the plain arrays that a `map_batch` gave, so that a network can read them."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddle_compat._native import Arguments, Array, IVector, Matrix
from paddle_compat.feeding.forms import Form
from paddle_compat.feeding.input_types import DataType, InputType
from paddle_compat.feeding.schema import FieldType, Schema

_STARTS = {"offsets": "SequenceStartPositions", "sub_offsets": "SubSequenceStartPositions"}


def as_slots(leaves: Arguments, form: Form, schema: Schema, rows: int, size: int) -> Arguments:
    """A field that is still where its input type put it gets that type's kind of slot."""
    if not all(part is None or part.parts for part in form.parts):
        raise TypeError("a slot cannot hold the None, text or empty field that map_batch gave")
    if any(form.parts) and schema.nesting:
        leaves._label(form.paths(), rows if rows < size else None)
        return leaves
    whole = form._replace(kind=tuple, keys=None).build(iter(leaves))
    types = _types_of(form, schema)
    slots = Arguments.createArguments(len(whole))
    for index, (field, kind) in enumerate(zip(whole, types, strict=True)):
        if isinstance(kind, InputType) and isinstance(field, dict | Array):
            _set_legacy(slots, index, field if isinstance(field, dict) else {"values": field}, kind)
        elif isinstance(field, Array | list):
            slots._set_payload(index, field)
        else:
            raise TypeError(f"a slot cannot hold the nested field {index} that map_batch gave")
        if getattr(kind, "offsets", None) is not None and index + 1 < len(whole):
            slots.setSlotSequenceStartPositions(index, _indices(whole[index + 1]))
    slots._label(form.keys and list(map(str, form.keys)), rows if rows < size else None)
    return slots


def _types_of(form: Form, schema: Schema) -> list[FieldType | None]:
    if form.keys and schema.names:
        by_name = dict(zip(schema.names, schema.types, strict=True))
        return [by_name.get(key) for key in form.keys]
    places: list[FieldType | None] = []
    for each in schema.types:
        places += [each] if getattr(each, "companion", None) is None else [each, None]
    return (places + [None] * len(form.parts))[: len(form.parts)]


def _set_legacy(slots: Arguments, index: int, parts: dict[str, Any], kind: InputType) -> None:
    values = parts["values"]
    if "columns" in parts:
        starts = parts[("offsets", "sub_offsets", "row_offsets")[kind.seq_type]]
        sparse = Matrix._from_sparse(
            _host(starts), _host(parts["columns"]), _host(values), len(starts) - 1, kind.dim
        )
        slots.setSlotValue(index, sparse.to(values.device))
    elif kind.type == DataType.Dense and (values._dtype_name, len(values.shape)) == ("float32", 2):
        slots.setSlotValue(index, Matrix._from_storage(values._storage, *values.shape))
    elif kind.type == DataType.Index and "int" in values._dtype_name and len(values.shape) == 1:
        slots.setSlotIds(index, _indices(values).to(values.device))
    else:
        slots._set_payload(index, values)
    for key in list(_STARTS)[: kind.seq_type]:
        if key in parts:
            getattr(slots, f"setSlot{_STARTS[key]}")(index, _indices(parts[key]))


def _host(array: Array) -> np.ndarray:
    return np.asarray(array.to("cpu"))


def _indices(array: Array) -> IVector:
    return IVector.createCpuVectorFromNumpy(_host(array))
