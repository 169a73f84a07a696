"""The slots of a batch, checked once, and the rules by which samples are held to them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from paddle_compat.feeding.array_type import MAX_EXTENT, ArrayType
from paddle_compat.feeding.forms import Form, take_apart
from paddle_compat.feeding.input_types import DataType, InputType, spelling

FieldType = InputType | ArrayType | type[object]
# The types may also be arranged as deeply as a sample is; see `arranged_schema`.
InputTypes = Iterable[Any] | Mapping[Any, Any] | ArrayType | type[object]

MAX_SLOTS = 65536
_LEVELS = ("offsets", "sub_offsets", "row_offsets")


class Text:
    """The type that is inferred for text: `object`, but it refuses numbers."""


class Rules(NamedTuple):
    """Where the entry points differ in what they accept, and in what they make of it."""

    loose_ids: bool = False  # an id outside its declared range is a warning, if it fits int32
    extra_fields: bool = False  # fields beyond the last slot are ignored
    frames: bool = False  # a dense step of two or three dimensions sets the slot's frame
    free_frames: bool = False  # and the size of such a step need not be the declared one
    unique_columns: bool = False  # a column may not repeat within a sparse row
    exact_keys: bool = False  # where slots have names, a sample has those names and no others
    plain: bool = False  # a legacy slot becomes arrays, each in a slot of its own
    narrow: bool = False  # no value has more than 32 bits
    valid: str | None = None  # the name of a last slot that tells real rows from padding
    budgeted: bool = False  # batches are alike in their steps, and not in their samples


class Schema:
    """Input types in slot order, with their names if they were given as a dict."""

    # The form of a sample whose fields are not simply one for each slot.
    nesting: Form | None = None
    # The samples' class, once they have proved to be namedtuples.
    tuple_class: Any = None

    def __init__(self, input_types: InputTypes) -> None:
        self.names = tuple(input_types) if isinstance(input_types, Mapping) else None
        listed = input_types.values() if isinstance(input_types, Mapping) else input_types
        if not isinstance(listed, Iterable) or isinstance(listed, str):
            raise TypeError(f"input_types must be a list or a dict of them, not {input_types!r}")
        self.types: tuple[Any, ...] = tuple(
            _checked(slot, each) for slot, each in enumerate(listed)
        )
        if not 1 <= len(self.types) <= MAX_SLOTS:
            raise ValueError(f"input_types must have 1 to {MAX_SLOTS} slots, not {len(self.types)}")

    @property
    def is_legacy(self) -> bool:
        return all(isinstance(each, InputType) for each in self.types)

    def spellings(self) -> list[str]:
        return [_spelling(each) for each in self.types]

    def label(self, slot: int) -> str:
        """How messages name a slot."""
        name = f" {self.names[slot]!r}" if self.names else ""
        return f"slot {slot}{name} ({_spelling(self.types[slot])})"

    def batch_names(self, valid: str | None) -> tuple[Any, ...] | None:
        """The names, with those of the masks, the offsets and `valid`."""
        if self.names is None:
            return None
        if self.nesting:
            names = _with_companions(self.nesting, iter(self.types)).paths()
        else:
            pairs = zip(self.names, self.types, strict=True)
            names = [each for name, field in pairs for each in (name, *_companions(field))]
        names += [] if valid is None else [valid]
        for name, count in Counter(names).items():
            if count > 1:
                raise ValueError(f"the batch would have {count} arrays named {name!r}")
        return tuple(names)

    def batch_form(self, valid: str | None) -> Form:
        """How the slots that plain rules give are arranged."""
        if self.nesting:
            kind, keys, parts = form = _with_companions(self.nesting, iter(self.types))
            if valid is None:
                return form
            return _checked_form(kind, keys and (*keys, valid), (*parts, None))
        keys = self.batch_names(valid)
        kind = self.tuple_class or (tuple if keys is None else dict)
        parts = tuple(part for each in self.types for part in _parts(each))
        return _checked_form(kind, keys, parts if valid is None else (*parts, None))


def arranged_schema(input_types: InputTypes) -> Schema:
    """Besides a flat list or dict, it takes a lone type, for samples that are one bare field, and
    containers within containers. Those hold only `array` and `object` types.
    """
    if isinstance(input_types, ArrayType) or input_types is object:
        return schema_of(Form(), [input_types])
    parts = input_types.values() if isinstance(input_types, Mapping) else input_types
    is_container = isinstance(input_types, Mapping | list | tuple)
    if not is_container or not any(isinstance(part, Mapping | list | tuple) for part in parts):  # type: ignore[union-attr]
        return Schema(input_types)
    form, types = take_apart(input_types, lambda _: False)
    if not all(isinstance(each, ArrayType) or each is object for each in types):
        return Schema(input_types)  # it says which slot has no type
    return schema_of(form, types)


def schema_of(form: Form, types: list[FieldType]) -> Schema:
    """For samples of this form, with a type for each of its leaves."""
    is_flat = form.kind is not None and not any(form.parts)
    names = form.slot_names()
    if names and len(set(names)) < len(names):
        raise ValueError(f"two fields have the same name, among {names}")
    schema = Schema(dict(zip(names, types, strict=True)) if names else types)
    schema.nesting = None if is_flat else form
    if is_flat and form.kind not in (tuple, dict):
        schema.tuple_class = form.kind
    return schema


def _with_companions(form: Form, types: Iterator[FieldType]) -> Form:
    keys: list[Any] = []
    parts: list[Form | None] = []
    for key, part in zip(form.keys or form.parts, form.parts, strict=True):
        added = [] if part else _companions(next(types))
        keys += [key, *added]
        parts += [_with_companions(part, types)] if part else [None] * (1 + len(added))
    return _checked_form(form.kind, form.keys and tuple(keys), tuple(parts))


def _checked_form(kind: Any, keys: tuple[Any, ...] | None, parts: tuple[Any, ...]) -> Form:
    if kind is None:
        return Form(tuple if len(parts) > 1 else None, None, parts)
    if kind not in (tuple, dict) and len(parts) != len(kind._fields):
        raise ValueError(
            f"the samples are namedtuples, and a {kind.__name__} has no place for a mask, "
            "offsets or `valid`. Yield dicts or plain tuples."
        )
    return Form(kind, keys, parts)


def _companions(field: FieldType) -> list[str]:
    has_one = isinstance(field, ArrayType) and field.companion is not None
    return [field.companion] if has_one else []  # type: ignore[union-attr, list-item]


def _parts(field: FieldType) -> list[Form | None]:
    if not isinstance(field, InputType):
        return [None] * (1 + len(_companions(field)))
    is_sparse = field.type in (DataType.SparseNonValue, DataType.SparseValue)
    keys = (*_LEVELS[: field.seq_type + is_sparse], *["columns"] * is_sparse, "values")
    return [Form(dict, keys, (None,) * len(keys)) if len(keys) > 1 else None]


def _spelling(field: FieldType) -> str:
    if isinstance(field, InputType):
        return spelling(field)
    return repr(field) if isinstance(field, ArrayType) else field.__name__.lower()


def _checked(slot: int, input_type: Any) -> FieldType:
    if isinstance(input_type, ArrayType) or input_type is object or input_type is Text:
        return input_type
    if not isinstance(input_type, InputType):
        raise TypeError(
            f"slot {slot} needs an input type such as dense_vector(784), "
            f"array((28, 28), 'uint8') or object, not {input_type!r}"
        )
    # A copy, since its attributes can be assigned.
    copy = InputType(input_type.dim, input_type.seq_type, input_type.type)
    if copy.type != DataType.Index and not 1 <= copy.dim <= MAX_EXTENT:
        raise ValueError(f"slot {slot} ({spelling(copy)}): the width must be 1 to {MAX_EXTENT}")
    return copy
