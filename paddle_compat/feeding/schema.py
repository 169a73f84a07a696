"""The slots of a batch, checked once, and the rules by which samples are held to them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from paddle_compat.feeding.input_types import DataType, InputType, spelling

InputTypes = Iterable[InputType] | Mapping[Any, InputType]

MAX_EXTENT = 2**31 - 1
MAX_SLOTS = 65536


class Rules(NamedTuple):
    """Where the entry points differ in what they accept."""

    loose_ids: bool = False  # an id outside its declared range is a warning, if it fits int32
    extra_fields: bool = False  # fields beyond the last slot are ignored
    frames: bool = False  # a dense step of two or three dimensions sets the slot's frame
    free_frames: bool = False  # and the size of such a step need not be the declared one
    unique_columns: bool = False  # a column may not repeat within a sparse row


class Schema:
    """Input types in slot order, with their names if they were given as a dict."""

    def __init__(self, input_types: InputTypes) -> None:
        self.names = tuple(input_types) if isinstance(input_types, Mapping) else None
        listed = input_types.values() if isinstance(input_types, Mapping) else input_types
        if not isinstance(listed, Iterable) or isinstance(listed, str):
            raise TypeError(f"input_types must be a list or a dict of them, not {input_types!r}")
        self.types = tuple(_checked(slot, each) for slot, each in enumerate(listed))
        if not 1 <= len(self.types) <= MAX_SLOTS:
            raise ValueError(f"input_types must have 1 to {MAX_SLOTS} slots, not {len(self.types)}")

    def label(self, slot: int) -> str:
        """How messages name a slot."""
        name = f" {self.names[slot]!r}" if self.names else ""
        return f"slot {slot}{name} ({spelling(self.types[slot])})"


def _checked(slot: int, input_type: object) -> InputType:
    if not isinstance(input_type, InputType):
        raise TypeError(
            f"slot {slot} needs an input type such as dense_vector(784), not {input_type!r}"
        )
    # A copy, since its attributes can be assigned.
    copy = InputType(input_type.dim, input_type.seq_type, input_type.type)
    if copy.type != DataType.Index and not 1 <= copy.dim <= MAX_EXTENT:
        raise ValueError(f"slot {slot} ({spelling(copy)}): the width must be 1 to {MAX_EXTENT}")
    return copy
