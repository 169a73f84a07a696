"""Model averaging: the mean of a parameter's values over the latest one or two windows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from paddle_compat import constants
from paddle_compat.devices.tensor import Tensor
from paddle_compat.training.optim.methods import Grid, UpdateTarget

SUM_KINDS = (constants.PARAMETER_SUM1, constants.PARAMETER_SUM2, constants.PARAMETER_SUM3)
_LONGEST_MINIMUM = 10000


class AveragingWindow:
    """Decides when the older part of the average is dropped. All parameters share one."""

    saved = ("steps", "steps_before_pass", "length", "previous_length", "shortest", "pass_length")

    def __init__(self, config: Any) -> None:
        self._share: float = config.average_window
        self._follows_passes = not config.HasField("max_average_window")
        self._longest: int = config.max_average_window
        self.shortest = min(_LONGEST_MINIMUM, self._longest)
        self.pass_length = 0
        self.steps = 0
        self.steps_before_pass = 0
        self.length = 0
        self.previous_length = 0

    def advance(self) -> bool:
        """Count a batch, and say whether the window closes with it."""
        self.steps += 1
        self.length += 1
        longest = self.pass_length if self._follows_passes and self.pass_length else self._longest
        return self.length >= max(self.shortest, min(longest, int(self.steps * self._share)))

    def close(self) -> None:
        self.previous_length, self.length = self.length, 0

    def finish_pass(self) -> None:
        if self.steps > self.steps_before_pass:
            self.pass_length = self.steps - self.steps_before_pass
            self.steps_before_pass = self.steps
            self.shortest = min(self.shortest, self.steps)


class Average:
    """One parameter's sums. A sparse row adds its value once for each batch that it sat out."""

    saved = ("batches", "settled")

    def __init__(
        self, target: UpdateTarget, whole: Grid, sparse: bool, buffer: Callable[[int], Tensor]
    ) -> None:
        self._target = target
        self._whole = whole
        self._recent, self._carried, self._previous = (buffer(kind) for kind in SUM_KINDS)
        for total in (self._recent, self._carried, self._previous):
            total.zero()  # An earlier updater of this machine may have used them.
        self._once = target.per_row(np.ones(1))
        self._trained: Tensor | None = None
        self.batches = 0
        self.settled = np.zeros(whole.rows if sparse else 0, np.int64)

    def _add(self, grid: Grid, row_batches: Tensor) -> None:
        self._target.kernels.add_to_average(
            *grid[:3], self._recent, self._target.value, row_batches
        )

    def after_step(self, grid: Grid) -> None:
        if grid.ids is None:
            self._add(grid, self._once)
            return
        now = self.batches + 1
        self._add(grid, self._target.per_row(now - self.settled[grid.ids]))
        self.settled[grid.ids] = now

    def catch_up(self) -> None:
        if self.batches and self.settled.size:
            owed = np.maximum(self.batches - self.settled, 0)
            self._add(self._whole, self._target.per_row(owed))

    def mark_caught_up(self) -> None:
        self.batches = 0
        self.settled.fill(0)

    def carry(self) -> None:
        self._target.kernels.move_sum(1, self._target.size, self._carried, self._recent)

    def close_window(self) -> None:
        self.carry()
        self._previous.copy_from(self._carried)
        self._carried.zero()

    def apply(self, batches: int) -> None:
        """Put the average in the place of the trained values."""
        target = self._target
        if self._trained is None:
            self._trained = target.value.clone()
        target.kernels.average_values(
            1, target.size, target.value, self._recent, self._carried, self._previous, 1 / batches
        )

    def restore(self) -> None:
        if self._trained is not None:
            self._target.value.copy_from(self._trained)
            self._trained = None
