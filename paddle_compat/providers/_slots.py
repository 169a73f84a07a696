"""From the providers' own layouts to `Arguments` and to readers, with one case in each row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from paddle_compat._native import Arguments
from paddle_compat.devices import get_device
from paddle_compat.devices.base import Device
from paddle_compat.devices.slots import ivector_of, matrix_of
from paddle_compat.devices.tensor import INT, Tensor

DeviceName = str | Device | None
_SAMPLES_AT_ONCE = 256


def arguments_of(slots: Sequence[np.ndarray | Tensor], device: DeviceName) -> Arguments:
    """int32 vectors become ids, float32 matrices values. Arrays are copied, and tensors kept."""
    target = get_device(device)
    arguments = Arguments.createArguments(len(slots))
    for index, slot in enumerate(slots):
        tensor = slot if isinstance(slot, Tensor) else target.from_host(slot)
        if tensor.dtype == INT:
            arguments.setSlotIds(index, ivector_of(tensor))
        else:
            arguments.setSlotValue(index, matrix_of(tensor))
    return arguments


class Reader:
    """One sample at a time. Each call, and each loop, takes one pass from `batches()`."""

    def __init__(self, batches: Callable[[], Iterable[Sequence[np.ndarray]]]) -> None:
        self._batches = batches

    def __call__(self) -> Iterator[tuple[Any, ...]]:
        for slots in self._batches():
            for start in range(0, len(slots[0]), _SAMPLES_AT_ONCE):
                # Transposing a block at a time is several times faster than a case at a time.
                blocks = (slot[start : start + _SAMPLES_AT_ONCE] for slot in slots)
                fields = [one.tolist() if one.ndim == 1 else one.copy("C") for one in blocks]
                yield from zip(*fields, strict=True)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return self()
