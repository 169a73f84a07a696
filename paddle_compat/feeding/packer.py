"""The face of the native packer: it names the sample and the slot in errors and warnings."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from paddle_compat import _native
from paddle_compat._native import Arguments, Storage
from paddle_compat.feeding.array_type import MAX_EXTENT, ArrayType
from paddle_compat.feeding.column_values import is_instance
from paddle_compat.feeding.errors import SampleError
from paddle_compat.feeding.forms import Form
from paddle_compat.feeding.input_types import InputType
from paddle_compat.feeding.schema import FieldType, Rules, Schema

# Maps a row of the batch in hand to what a message calls that sample.
Locate = Callable[[int], object]
# A sample that was packed apart, to wait for its batch. It starts with the sample's position.
Frozen = Any
POSITION_BYTES = 8

_ARRAY, _OBJECT, _TEXT = 4, 5, 6  # the native kinds that follow those of `DataType`
_NARROWED = {"int64": "int32", "uint64": "uint32", "float64": "float32"}
_INFERRED_HINT = (
    ". The type was inferred from the first sample. To choose it, give input_types: "
    "array((None, ...), dtype) pads a length that varies, and object passes anything through."
)
_X64_HINT = ". JAX has only 32 bits a value, unless you turn on jax_enable_x64."


class _Misfit(Exception):
    """From the native packer, which knows the slot, the place in it and the problem."""


class _Description:
    """What the native packer is made from. It must not lead back to it, or neither is freed."""

    misfit_error = _Misfit

    def __init__(self, schema: Schema, rules: Rules) -> None:
        self._schema = schema
        self.rules = rules._replace(valid=rules.valid is not None)  # type: ignore[arg-type]
        self.types = [_native_type(each, rules) for each in schema.types]
        self.keys = None if schema.nesting else schema.names
        self.slot_names = None if rules.plain else schema.batch_names(rules.valid)
        self.flatten = schema.nesting and _flattener(schema.nesting, rules.exact_keys)
        # Programs with only legacy forms may rely on a record being read by position.
        is_new_form = rules.plain or not schema.is_legacy
        self.has_keys = partial(_has_keys, {*self.keys}) if self.keys and is_new_form else None
        # The first id that loose rules let pass: (sample, slot, problem).
        self.notes: list[tuple[int, int, str]] = []

    def places_in(self, tuple_class: Any) -> tuple[int, ...] | None:
        """Where a namedtuple has each slot's field; None if they go by position."""
        fields, names = getattr(tuple_class, "_fields", ()), self.keys
        by_name = names is not None and set(names) <= set(fields)
        if self.rules.plain and len(fields) == len(self.types) and (by_name or names is None):
            self._schema.tuple_class = tuple_class
        return tuple(map(fields.index, names)) if names and by_name else None


class SamplePacker:
    """Packs one batch at a time. `native` has the calls that cannot meet a bad sample.

    `allocate` gives the host block of a batch; without it, blocks come from a pool.
    """

    def __init__(
        self,
        schema: Schema,
        rules: Rules,
        allocate: Callable[[int], Storage] | None = None,
        spare_blocks: int = 3,
        warned: list[bool] | None = None,
    ) -> None:
        self.schema = schema
        self.rules = rules
        self._is_pooled = allocate is None  # its blocks stay on the host, in this process
        description = _Description(schema, rules)
        self._notes = description.notes
        # Packers that share this list warn once between them.
        self._warned = [] if warned is None else warned
        self.native = _native.Packer(description, allocate, spare_blocks)

    def fill(self, samples: Iterator[Any], limit: int, expected: int, locate: Locate) -> int:
        """Begin a batch of about `expected` samples, add up to `limit`, and say how many came."""
        try:
            rows = self.native.fill(samples, limit, expected)
        except _Misfit as misfit:
            self._notes.clear()
            raise self._error(misfit, locate(self.native.samples())) from misfit.__cause__
        if self._notes:
            self._warn(locate)
        return rows

    def gather(self, columns: list[Any], rows: np.ndarray, positions: np.ndarray) -> None:
        """Add these rows of `ColumnTable.select`'s columns to the batch that was begun."""
        before = self.native.samples()
        try:
            self.native.gather(columns, rows)
        except _Misfit as misfit:
            position = positions[self.native.samples() - before]
            raise self._error(misfit, position) from misfit.__cause__

    def freeze(self, sample: Any, position: int, locate: Locate) -> Frozen:
        """A checked, compact copy of a sample, for `thaw` to make batches of."""
        try:
            frozen = self.native.freeze(sample, position)
        except _Misfit as misfit:
            raise self._error(misfit, locate(0)) from misfit.__cause__
        if self._notes:
            self._warn(locate)
        return frozen

    def thaw(self, samples: list[Frozen], name: Callable[[int], str]) -> None:
        """Begin a batch of these. One that `native.shuffle` found bad raises its error now."""
        try:
            self.native.thaw(samples)
        except _Misfit as misfit:
            position = position_of(samples[self.native.samples()])
            raise self._error(misfit, name(position)) from misfit.__cause__

    def lengths(self, samples: list[Frozen], slot: int, name: Callable[[int], str]) -> list[int]:
        try:
            return self.native.lengths(samples, slot)
        except _Misfit as misfit:
            position = position_of(samples[self.native.samples()])
            raise self._error(misfit, name(position)) from misfit.__cause__

    def bundle(self, parts: list[Any], form: Form, narrow: bool) -> tuple[Storage, Any]:
        """Like `native.seal`, for the arrays that a `map_batch` gave."""
        try:
            return self.native.bundle(parts, narrow, self._is_pooled)
        except _Misfit as misfit:
            part, _, problem = misfit.args
            hint = _X64_HINT if narrow and "32 can hold" in problem else ""
            name = form.paths()[part]
            raise SampleError(f"field {name} of the result of map_batch: {problem}{hint}") from None

    def assemble(self, layout: Any, host: Storage, device: Storage) -> Arguments:
        """The batch of a sealed or a bundled block. `device` holds the same bytes as `host`."""
        if type(layout) is list:
            return _native.unbundle(layout, device)
        return self.native.assemble(layout, host, device)

    def _error(self, misfit: _Misfit, sample: object) -> SampleError:
        slot, place, problem = misfit.args
        if slot is None:
            return SampleError(f"sample {sample}: {problem}")
        was_narrowed = (
            self.rules.narrow and getattr(self.schema.types[slot], "dtype", 0) in _NARROWED
        )
        hint = _INFERRED_HINT if self.rules.exact_keys else ""
        hint = _X64_HINT if was_narrowed and "32 can hold" in problem else hint
        return SampleError(f"sample {sample}, {self.schema.label(slot)}{place}: {problem}{hint}")

    def _warn(self, locate: Locate) -> None:
        row, slot, problem = self._notes.pop()
        if self._warned:
            return
        self._warned.append(True)
        warnings.warn(
            f"sample {locate(row)}, {self.schema.label(slot)}: {problem}. It is kept, as are later "
            "ones, but a layer that indexes with it will raise an error.",
            stacklevel=4,
        )


def position_of(frozen: Frozen) -> int:
    packed = frozen[0] if isinstance(frozen, tuple) else frozen
    return int.from_bytes(packed[:POSITION_BYTES], sys.byteorder)


def _native_type(field: FieldType, rules: Rules) -> tuple[Any, ...]:
    if isinstance(field, InputType):
        return field.type, field.seq_type, min(field.dim, MAX_EXTENT + 1)
    if not isinstance(field, ArrayType):
        return _OBJECT if field is object else _TEXT, 0, 0
    dtype = _NARROWED.get(field.dtype, field.dtype) if rules.narrow else field.dtype
    pad = _native.value_bytes(field.pad, dtype)
    companions = field.mask is not None, field.offsets is not None
    step = field.shape[field.varies :]
    return _ARRAY, field.varies, 0, dtype, step, pad, field.multiple, *companions


def _has_keys(keys: set[Any], sample: Any) -> bool:
    """Whether it is a NumPy record or a row of a DataFrame, with fields of all these names."""
    if isinstance(sample, np.void):
        return keys.issubset(sample.dtype.names or ())
    return is_instance(sample, "pandas", "Series") and keys.issubset(sample.index)


def _flattener(form: Form, exact: bool) -> Callable[[Any], list[Any]]:
    def flatten(sample: Any) -> list[Any]:
        try:
            return form.leaves(sample, exact)
        except ValueError as error:
            raise _Misfit(None, "", str(error)) from None

    return flatten
