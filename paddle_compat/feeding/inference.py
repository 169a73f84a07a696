"""The input types that a first sample implies."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from paddle_compat.feeding.array_type import DTYPES, MAX_RANK, array
from paddle_compat.feeding.errors import SampleError
from paddle_compat.feeding.forms import take_apart
from paddle_compat.feeding.schema import FieldType, Schema, Text, schema_of

_MAX_LISTED_VALUES = 1 << 25
_PYTHON_DTYPES = {bool: "bool", int: "int64", float: "float32"}


def infer_schema(sample: Any, sample_name: str) -> Schema:
    place = f"sample {sample_name}"
    try:
        form, fields = take_apart(sample, _is_one_field)
        if not fields:
            raise ValueError(f"expected at least one field, got {sample!r}")
        names = form.slot_names()
        types = []
        for slot, field in enumerate(fields):
            place = f"sample {sample_name}, slot {slot}" + (f" {names[slot]!r}" if names else "")
            types.append(_type_of(field))
    except ValueError as error:
        raise SampleError(f"{place}: its type cannot be inferred ({error})") from None
    return schema_of(form, types)


def _is_one_field(items: tuple[Any, ...] | list[Any]) -> bool:
    """A list is one field. So is a tuple of numbers, while a tuple of arrays is several."""
    return isinstance(items, list) or all(
        isinstance(each, int | float | np.number) for each in items
    )


def _type_of(field: Any) -> FieldType:
    if isinstance(field, str | bytes):
        return Text
    shape: tuple[int, ...] = ()
    first = field
    while isinstance(first, list | tuple | range) and len(shape) <= MAX_RANK:
        if not first:
            raise ValueError("it is empty; give input_types, as in array((None,), 'int64')")
        shape, first = (*shape, len(first)), first[0]
    if len(shape) > MAX_RANK or math.prod(shape) > _MAX_LISTED_VALUES:
        raise ValueError(f"its lists nest more than {MAX_RANK} deep, or hold too many values")
    if hasattr(first, "__array__") or hasattr(first, "__array_interface__"):
        values = first if hasattr(first, "dtype") and hasattr(first, "shape") else np.asarray(first)
        dtype = getattr(values.dtype, "name", str(values.dtype).removeprefix("torch."))
        if dtype.startswith(("complex", "float")) and dtype not in DTYPES:
            raise ValueError(f"a batch cannot hold {dtype}")
        return array((*shape, *values.shape), dtype) if dtype in DTYPES else object
    dtype = next((name for kind, name in _PYTHON_DTYPES.items() if isinstance(first, kind)), None)
    if dtype is None:
        return object
    return array(shape, _widest(field) if shape else dtype)


def _widest(numbers: Any) -> str:
    """`[0, 0.5]` holds floats."""
    level = [numbers]
    while level and isinstance(level[0], list | tuple | range):
        level = [each for part in level if isinstance(part, list | tuple | range) for each in part]
    if all(isinstance(each, bool) for each in level):
        return "bool"
    return "float32" if any(isinstance(each, float | np.floating) for each in level) else "int64"
