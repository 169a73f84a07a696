"""Sums of costs that stay on the device until they are needed."""

from __future__ import annotations

import math
from collections.abc import Iterable

from paddle_compat.devices import plans
from paddle_compat.devices.base import Device
from paddle_compat.devices.cpu import host_view
from paddle_compat.nn.signals import Signal

# How many sums a GPU collects between two reads. A NaN is found this many batches late at most.
_GPU_BACKLOG = 1024


def cost_error(cost: float, batch: int, pass_id: int) -> FloatingPointError:
    return FloatingPointError(
        f"the cost is {'NaN' if math.isnan(cost) else 'infinite'} in batch {batch} of pass "
        f"{pass_id}, so training stops; check the data, or lower the learning rate"
    )


class CostMeter:
    """Adds up output values. Each batch has its own cell, so a NaN can be traced to its batch."""

    def __init__(self, device: Device, refuse_nan: bool) -> None:
        self._kernels = device.kernels
        self._refuse_nan = refuse_nan
        self._sums = device.zeros(1, _GPU_BACKLOG if device.is_gpu else 1)
        self._of_output = device.zeros(1, 1)
        self._on_host = None if device.is_gpu else host_view(self._sums)[0]
        self._unread: list[tuple[int, int]] = []
        self._total = 0.0

    def add(self, outputs: Iterable[Signal], batch: int = 0, pass_id: int = 0) -> None:
        self.launch(outputs)
        self.finish_batch(batch, pass_id)

    def launch(self, outputs: Iterable[Signal]) -> None:
        """The part of `add` that a plan can replay. `finish_batch` must follow it."""
        cell = plans.varying(len, self._unread)
        for index, value in enumerate(each.value for each in outputs if each.value is not None):
            self._kernels.sum_rows(1, value.size, self._of_output, value)
            self._kernels.add_to_cell(1, 1, self._sums, cell, self._of_output, index > 0)

    def finish_batch(self, batch: int, pass_id: int) -> None:
        self._unread.append((batch, pass_id))
        if len(self._unread) == self._sums.cols:
            self._read()

    def _read(self) -> None:
        sums = self._sums.read()[0] if self._on_host is None else self._on_host
        try:
            for cost, place in zip(sums.tolist(), self._unread, strict=False):
                if self._refuse_nan and not math.isfinite(cost):
                    raise cost_error(cost, *place)
                self._total += cost
        finally:
            self._unread.clear()

    def take(self) -> float:
        """The sum since the last call."""
        if self._unread:
            self._read()
        total, self._total = self._total, 0.0
        return total
