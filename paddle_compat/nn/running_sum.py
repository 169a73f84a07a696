"""Sums over many batches that stay on the device until they are asked for."""

from __future__ import annotations

import numpy as np

from paddle_compat.devices.base import Device
from paddle_compat.devices.tensor import Tensor


class RunningSum:
    """`count` sums, each kept in two floats so that millions of batches lose nothing."""

    def __init__(self, device: Device, count: int = 1) -> None:
        self._kernels = device.kernels
        self.count = count
        self._memory = device.zeros(3, count)
        self._totals = self._memory.row_slice(0, 2)
        # A COLUMN_SUM kernel may add a batch to this row; `commit` then moves it to the totals.
        self.batch = self._memory.row_slice(2, 3)

    def commit(self) -> None:
        self._kernels.carry_sums(1, self.count, self._totals, self.batch)

    def add(self, values: Tensor) -> None:
        """Add the sum of each column of `values`, seen as `count` columns."""
        self._kernels.sum_columns(values.size // self.count, self.count, self.batch, values)
        self.commit()

    def reset(self) -> None:
        self._memory.zero()

    def read(self) -> np.ndarray:
        return self._totals.read().sum(axis=0, dtype=np.float64)
