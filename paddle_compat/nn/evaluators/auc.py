"""The area under the ROC curve."""

from __future__ import annotations

import numpy as np

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.evaluators.base import Metric
from paddle_compat.nn.labels import numbers, row_weights
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal

# Scores in one bin count as ties. This bounds the memory, and is the legacy's resolution.
_LAST_BIN = 2**24 - 1
# Rows wait on the device until there are this many, or a value is asked for.
_WAITING_ROWS = 2**20


class Auc(Metric, types=["last-column-auc"]):
    """The scores are the input's last column. Any label but 0 is positive."""

    def reset(self) -> None:
        self._bins = np.empty((0, 3))  # bin, weight of its positives, weight of its negatives
        self._waiting: Tensor | None = None
        self._count = 0

    def add(self, run: Run, inputs: list[Signal]) -> None:
        scores = inputs[0].dense()
        rows = scores.rows
        last = scores.col_slice(scores.cols - 1, scores.cols)
        labels, weights = numbers(run, inputs[1], rows), row_weights(inputs, 2, rows)
        if self._waiting is None or self._count + rows > self._waiting.rows:
            self._collect()
            if self._waiting is None or rows > self._waiting.rows:
                self._waiting = self.device.empty(max(rows, _WAITING_ROWS), 3)
        records = self._waiting.row_slice(self._count, self._count + rows)
        run.kernels.record_scores(rows, 1, records, last, last.stride, labels, weights)
        self._count += rows

    def _collect(self) -> None:
        if self._waiting is None or not self._count:
            return
        records = self._waiting.row_slice(0, self._count).read()
        self._count = 0
        scores = records[:, 0]
        # Rounding can put a probability a hair outside its range.
        if len(outside := scores[~((scores > -1e-6) & (scores < 1 + 1e-6))]):
            raise ValueError(f"evaluator {self.name!r}: the score {outside[0]} is not in 0 to 1")
        records[:, 0] = np.floor(scores.clip(0, 1) * np.float32(_LAST_BIN))
        self.add_state(records)

    def state(self) -> np.ndarray:
        self._collect()
        return self._bins

    def add_state(self, state: np.ndarray) -> None:
        merged = np.concatenate([self._bins, state.reshape(-1, 3)])
        bins, index = np.unique(merged[:, 0], return_inverse=True)
        sums = [np.bincount(index, merged[:, column], len(bins)) for column in (1, 2)]
        self._bins = np.column_stack([bins, *sums])

    def values(self) -> dict[str, float]:
        _, positive, negative = self.state().T
        pairs = positive.sum() * negative.sum()
        ordered_pairs = positive @ (np.cumsum(negative) - negative / 2)
        return {self.name: float(ordered_pairs / pairs) if pairs > 0 else 0.0}
