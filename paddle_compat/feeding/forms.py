"""The tuples and dicts in which the arrays of a sample or a batch are arranged."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

_SEQUENCES = (tuple, list)
_ONLY_ARRAYS = {np.ndarray}
_MAX_DEPTH = 8
_MAX_LEAVES = 65536


class Form(NamedTuple):
    """A container: `tuple`, `dict` or a namedtuple's class. A part that is None is a leaf.

    Without a `kind`, the whole is one leaf.
    """

    kind: Any = None
    keys: tuple[Any, ...] | None = None
    parts: tuple[Form | None, ...] = (None,)

    def build(self, leaves: Iterator[Any]) -> Any:
        """The container, from exactly its leaves."""
        if any(self.parts):
            return self._build_nested(leaves)
        return tuple(leaves) if self.kind is tuple else self._wrap(leaves)

    def _build_nested(self, leaves: Iterator[Any]) -> Any:
        parts = [part._build_nested(leaves) if part else next(leaves) for part in self.parts]
        return self._wrap(iter(parts))

    def _wrap(self, parts: Iterator[Any]) -> Any:
        if self.kind is tuple:
            return tuple(parts)
        if self.keys is None:
            return self.kind._make(parts) if self.kind else next(parts)
        named = dict(zip(self.keys, parts, strict=True))
        return named if self.kind is dict else self.kind(**named)

    def paths(self) -> list[str]:
        """A name for each leaf, such as `inputs.0`."""
        keys = range(len(self.parts)) if self.keys is None else self.keys
        return [
            path
            for key, part in zip(keys, self.parts, strict=True)
            for path in ([f"{key}.{rest}" for rest in part.paths()] if part else [str(key)])
        ]

    def slot_names(self) -> Sequence[Any] | None:
        """The keys of a flat container, or the paths of a nested one."""
        return self.paths() if any(self.parts) else self.keys

    def leaves(self, sample: Any, exact: bool) -> list[Any]:
        """Raises ValueError for a sample that is arranged in another way. Unless `exact`, it may
        have more keys, and a namedtuple may stand for a tuple.
        """
        if self.kind is None:
            return [sample]
        kind, keys, fields = _opened(sample)
        if self.keys is None:
            is_tuple = kind is tuple or not (exact or kind in (None, dict))
            fits = is_tuple and len(fields) == len(self.parts)
        else:
            fits = keys == self.keys or {*self.keys} <= {*(keys or ())}
            fits = fits and not (exact and len(fields) > len(self.parts))
        if not fits:
            wanted = f"{len(self.parts)} fields" if self.keys is None else f"the fields {self.keys}"
            found = type(sample).__name__ + ("" if fields is None else f" of {keys or len(fields)}")
            origin = "the first sample" if exact else "input_types"
            raise ValueError(f"expected {wanted}, as in {origin}, got a {found}")
        if keys and self.keys and keys != self.keys:
            fields = [fields[keys.index(key)] for key in self.keys]
        leaves = []
        for part, field in zip(self.parts, fields, strict=True):
            leaves += part.leaves(field, exact) if part else [field]
        return leaves


class _Constant(NamedTuple):
    """The `kind` of a form without leaves, which always builds this value."""

    value: Any

    def __call__(self) -> Any:
        return self.value


def take_apart(
    whole: Any, is_leaf: Callable[[Any], bool], constants: tuple[type, ...] = ()
) -> tuple[Form, list[Any]]:
    """The form and the leaves. `is_leaf` decides about the tuples and lists inside. What is of a
    class in `constants` stays in the form.
    """
    kind = type(whole)
    if kind is tuple or kind is dict:  # a short cut for the usual result of `map_batch`
        arrays = [*(whole if kind is tuple else whole.values())]
        if {*map(type, arrays)} == _ONLY_ARRAYS:
            keys = None if kind is tuple else tuple(whole)
            return Form(kind, keys, (None,) * len(arrays)), arrays
    leaves: list[Any] = []
    return _form_of(whole, is_leaf, constants, leaves, 0) or Form(), leaves


def _form_of(
    item: Any, is_leaf: Callable[[Any], bool], constants: Any, leaves: list[Any], depth: int
) -> Form | None:
    if depth and isinstance(item, constants):
        return Form(_Constant(item), (), ())
    kind, keys, fields = _opened(item)
    if fields is None or (depth and keys is None and is_leaf(item)):
        leaves.append(item)
        return None
    if depth == _MAX_DEPTH or len(leaves) + len(fields) > _MAX_LEAVES:
        raise ValueError(
            f"expected at most {_MAX_LEAVES} fields, nested at most {_MAX_DEPTH} deep, got more"
        )
    parts = [_form_of(part, is_leaf, constants, leaves, depth + 1) for part in fields]
    return Form(kind, keys, tuple(parts))


def _opened(item: Any) -> tuple[Any, tuple[Any, ...] | None, Any]:
    """The kind, the keys and the fields of a container. Anything else has None for its fields."""
    if isinstance(item, _SEQUENCES):
        keys = getattr(item, "_fields", None)
        return type(item) if keys else tuple, keys or None, item
    if isinstance(item, Mapping):
        return dict, tuple(item), list(item.values())
    return None, None, None
