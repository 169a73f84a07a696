"""L1 and L2 that act on the values after a step, at once or after a delay.

Plain L2 on a dense parameter needs none of this: it is part of the method's own step.
"""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from paddle_compat.devices.tensor import Tensor
from paddle_compat.training.optim.methods import CELL_RATES, Grid, Method, UpdateTarget


class Regularizer:
    """Shrinks the values after every step."""

    saved: ClassVar[tuple[str, ...]] = ("batches",)

    def __init__(self, config: Any, method: Method, target: UpdateTarget, whole: Grid) -> None:
        self._l1 = max(config.decay_rate_l1, 0.0)
        self._l2 = max(config.decay_rate, 0.0)
        self._method = method
        self._target = target
        self._whole = whole
        self._cell_rates = dict(zip(method.kinds, target.state, strict=True)).get(CELL_RATES)
        self._one_row = target.as_one_row()
        self._once = target.per_row(np.ones(1))
        self.batches = 0

    def _shrink(self, grid: Grid, row_batches: Tensor, times: int = 1) -> None:
        target = self._target
        rate = times * self._method.regularizer_rate * target.rate_scale
        target.kernels.regularize_values(
            *grid[:3], target.value, self._cell_rates, rate * self._l1, rate * self._l2, row_batches
        )

    def _shrink_all(self, batches: int) -> None:
        self._shrink(self._one_row, self._once, batches)

    def start_pass(self) -> None:
        """Nothing is owed here: every pass ends by catching up."""
        self.batches = 0

    def after_step(self, grid: Grid) -> None:
        self._shrink_all(1)

    def sweep(self) -> None:
        """Runs last in every batch, after the values have been added to their average."""

    def catch_up(self) -> None:
        """Apply what has been put off."""

    def mark_caught_up(self) -> None:
        """Forget what `catch_up` has applied."""


class PeriodicRegularizer(Regularizer):
    """Shrinks the whole parameter once in `num_batches_regularization` batches."""

    saved = ("batches", "settled")

    def __init__(self, config: Any, method: Method, target: UpdateTarget, whole: Grid) -> None:
        super().__init__(config, method, target, whole)
        self._period: int = config.num_batches_regularization
        self.settled = 0

    def start_pass(self) -> None:
        self.batches = self.settled = 0

    def after_step(self, grid: Grid) -> None:
        pass

    def sweep(self) -> None:
        now = self.batches + 1
        if now % self._period == 0:
            self._shrink_all(min(now - self.settled, self._period))

    def catch_up(self) -> None:
        if owed := min(self.batches - self.settled, self.batches % self._period):
            self._shrink_all(owed)

    def mark_caught_up(self) -> None:
        self.settled = self.batches


class RowRegularizer(Regularizer):
    """Shrinks a row when it is touched, for all the batches since it last was."""

    saved = ("batches", "settled")

    def __init__(self, config: Any, method: Method, target: UpdateTarget, whole: Grid) -> None:
        super().__init__(config, method, target, whole)
        self.settled = np.zeros(whole.rows, np.int64)

    def start_pass(self) -> None:
        # A pass that was abandoned has not caught up.
        self.catch_up()
        self.mark_caught_up()

    def after_step(self, grid: Grid) -> None:
        now = self.batches + 1
        self._shrink(grid, self._target.per_row(now - self.settled[grid.ids]))
        self.settled[grid.ids] = now

    def catch_up(self) -> None:
        if self.batches:
            self._shrink(self._whole, self._target.per_row(self.batches - self.settled))

    def mark_caught_up(self) -> None:
        if self.batches:
            self.batches = 0
            self.settled.fill(0)
