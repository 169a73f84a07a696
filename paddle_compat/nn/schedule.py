"""The order in which a recurrent layer steps through all the sequences of a batch at once."""

from __future__ import annotations

import numpy as np

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import owners_of_rows


class Schedule:
    """Packs rows by time: the first step of every sequence, then every second step, and so on.

    Longer sequences come first, so those still running at a step are the first `count` of the
    step before. There is no padding, and each step's rows are one block.
    """

    def __init__(self, run: Run, starts: np.ndarray, reverse: bool) -> None:
        lengths = np.diff(starts)
        order = np.argsort(-lengths, kind="stable")
        counts = np.bincount(lengths, minlength=1)[:0:-1].cumsum()[::-1]
        firsts = np.append(0, counts.cumsum())
        self.rows = int(firsts[-1])
        self.width = int(counts[0]) if len(counts) else 0
        self._times = owners_of_rows(firsts)
        self._ranks = np.arange(self.rows) - firsts[self._times]
        sequences = order[self._ranks]
        if reverse:
            places = starts[sequences + 1] - 1 - self._times
        else:
            places = starts[sequences] + self._times
        # For each packed row, its row in the batch.
        self.places = run.upload(places)
        self._state_firsts = np.append(0, firsts[:-2] + self.width)[: len(counts)]
        # For each step: its first packed row, its count, and where its previous states start.
        self.steps: list[tuple[int, int, int]] = list(
            zip(firsts[:-1].tolist(), counts.tolist(), self._state_firsts.tolist(), strict=True)
        )

    def states(self, run: Run, size: int) -> tuple[Tensor, Tensor]:
        """A table of zero initial states and then one state a packed row; and that second part."""
        table = run.empty(self.width + self.rows, size)
        table.row_slice(0, self.width).zero()
        return table, table.row_slice(self.width, table.rows)

    def previous(self, run: Run, table: Tensor) -> Tensor:
        """For each packed row, the state in `table` that came before it."""
        out = run.scratch("previous states", self.rows, table.cols)
        picks = run.upload(self._state_firsts[self._times] + self._ranks)
        run.kernels.gather_rows(self.rows, table.cols, out, table, picks)
        return out
