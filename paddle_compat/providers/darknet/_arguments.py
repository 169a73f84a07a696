"""darknet's rows as `Arguments`, and as a reader."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_compat.providers._checks import matrix, whole
from paddle_compat.providers._slots import DeviceName, Reader, arguments_of
from paddle_compat.providers.darknet._data import data

if TYPE_CHECKING:
    from paddle_compat._native import Arguments


def to_arguments(d: Any, labels: str = "ids", *, device: DeviceName = None) -> Arguments:
    """A `data` record or a batch `(X, y)`, with X in slot 0.

    Slot 1 has each row's class, for which y must be one-hot; or with `labels="dense"`, y itself.
    """
    return arguments_of(_slots(d, labels), device)


def iter_arguments(
    d: data, batch_size: int, labels: str = "ids", *, device: DeviceName = None
) -> Iterator[Arguments]:
    """Every row once, in order. The last batch may be short."""
    step = whole("batch_size", batch_size, 1)
    slots = _slots(d, labels)
    return (
        arguments_of([slot[start : start + step] for slot in slots], device)
        for start in range(0, len(slots[0]), step)
    )


def reader(d: data, labels: str = "ids") -> Reader:
    """A reader of `(values, label)` for `Feeder`. Each pass sees `d` as it is then."""
    _slots(d, labels)  # Reports bad labels now, not in the first pass.
    return Reader(lambda: [_slots(d, labels)])


def _slots(d: Any, labels: str) -> list[np.ndarray]:
    if labels not in ("ids", "dense"):
        raise ValueError(f"labels must be 'ids' or 'dense', not {labels!r}")
    X, y = (d.X, d.y) if isinstance(d, data) else d
    inputs, truths = matrix("X", X), matrix("y", y)
    if len(inputs) != len(truths):
        raise ValueError(f"X has {len(inputs)} rows, but y has {len(truths)}")
    if labels == "dense":
        return [inputs, truths]
    is_one = truths == 1
    wrong = np.flatnonzero((is_one.sum(axis=1) != 1) | (np.count_nonzero(truths, axis=1) != 1))
    if wrong.size:
        raise ValueError(f"row {wrong[0]} of y is not one-hot; pass labels='dense' to keep it")
    return [inputs, np.nonzero(is_one)[1].astype(np.int32)]
