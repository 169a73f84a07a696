"""Indices and values that NumPy took in 2017, and now refuses or reads in another way."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

_MOST_AXES = 32
_PER_AXIS = (slice, list, tuple, range, type(None), type(...))


def _as_meant(index: Any) -> Any:
    """A list of slices or of sequences stood for the tuple of them: one entry for each axis."""
    if type(index) is not list or len(index) > _MOST_AXES:
        return index
    is_per_axis = any(isinstance(part, _PER_AXIS) or getattr(part, "ndim", 0) for part in index)
    return tuple(index) if is_per_axis else index


class _OldIndexing:
    def __init__(self, array: np.ndarray) -> None:
        self._array = array

    def __getitem__(self, index: Any) -> Any:
        return self._array[_as_meant(index)]

    def __setitem__(self, index: Any, value: Any) -> None:
        try:
            self._array[_as_meant(index)] = value
        except (ValueError, OverflowError) as error:
            self._array[_as_meant(index)] = storable(value, error)


def indexed(owner: Any) -> Any:
    """What to subscript in place of `owner`, where the index may be a list."""
    return _OldIndexing(owner) if isinstance(owner, np.ndarray) else owner


def storable(value: Any, error: BaseException | None) -> Any:
    """`value` in a form that an array takes, after storing it has raised `error`."""
    if isinstance(error, OverflowError) and "out of bounds for" in str(error):
        return np.array(value)  # an array wraps around in a narrower type, as numbers did
    if isinstance(value, np.ndarray) and value.size == 1:
        return value.item()
    raise


def wrapping_around(function: Any, position: int = 0) -> Callable[..., Any]:
    """For a NumPy function whose argument at `position` may not fit the type of integer."""

    def call(*args: Any, **options: Any) -> Any:
        try:
            return function(*args, **options)
        except OverflowError as error:
            if len(args) <= position:
                raise
            value = storable(args[position], error)
        return function(*args[:position], value, *args[position + 1 :], **options)

    return call


def argsort(a: Any, axis: Any = -1, kind: Any = "quicksort", order: Any = None) -> Any:
    """Ties come in their old order: words that are ranked by count must keep their ids."""
    places = np.argsort(a, axis, kind, order)
    if kind in ("quicksort", None) and type(places) is np.ndarray:
        values = np.ravel(a) if axis is None else np.atleast_1d(a)
        if values.dtype.kind in "iuf":
            ranked = np.moveaxis(np.take_along_axis(values, places, axis or 0), axis or 0, 0)
            if (ranked[1:] == ranked[:-1]).any():
                # No vector instructions sort this type, so it still takes the old algorithm.
                return values.astype(np.longdouble).argsort(axis)
    return places
