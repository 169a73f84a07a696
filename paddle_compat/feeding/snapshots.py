"""Copies of items that are held back, since a reader may reuse its buffers."""

from __future__ import annotations

import copy
from collections.abc import Collection, MappingView
from itertools import islice
from types import GeneratorType
from typing import Any

import numpy as np

from paddle_compat import _native

# These read from something else only when they are iterated.
_LAZY_ITERATORS: tuple[Any, ...] = (GeneratorType, map, zip, filter, enumerate, type(iter([])))


def snapshot(item: Any) -> Any:
    """A deep copy. What cannot be copied, such as an open file, is shared."""
    return _native.snapshot(item, _copy_object)


def snapshot_data(item: Any) -> Any:
    """A copy of the arrays and containers in `item`. Other objects keep their identity."""
    return _native.snapshot(item, _copy_data)


def _copy_data(item: Any) -> Any:
    is_data = isinstance(item, (Collection, *_LAZY_ITERATORS)) or hasattr(item, "__array__")
    return _copy_object(item) if is_data else item


def _copy_object(item: Any) -> Any:
    if isinstance(item, _LAZY_ITERATORS):
        # One item past the packer's limit is enough for it to refuse an endless one.
        return iter([snapshot(part) for part in islice(item, _native.MAX_LAZY_ITEMS + 1)])
    if isinstance(item, MappingView):
        return snapshot(list(item))  # type: ignore[call-overload]
    if isinstance(item, memoryview):
        return memoryview(np.array(item))  # type: ignore[arg-type]
    if isinstance(item, tuple) and hasattr(item, "_make"):
        return item._make(map(snapshot, item))
    if hasattr(item, "__array__") and hasattr(item, "clone"):
        return item.clone()  # a deep copy of a PyTorch view would take all that it is a view of
    try:
        return copy.deepcopy(item)
    except (TypeError, copy.Error):
        return item
