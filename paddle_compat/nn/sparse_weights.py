"""Weight matrices that store only some of their cells. Layers see a dense copy."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddle_compat.config import messages
from paddle_compat.devices.base import Device
from paddle_compat.devices.tensor import INT
from paddle_compat.nn import patterns
from paddle_compat.nn.layers import Layer
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal
from paddle_compat.nn.weights import ShapedWeights, Weights


def make_weights(config: Any, index: int, device: Device, trainable: bool) -> Weights:
    return (SparseWeights if config.is_sparse else Weights)(config, index, device, trainable)


class SparseWeights(Weights):
    def __init__(self, config: Any, index: int, device: Device, trainable: bool) -> None:
        pattern = patterns.drawn(config) if patterns.is_stored(config) else None
        super().__init__(config, index, device, trainable)
        if self.is_sparse_update:
            raise ValueError(f"the sparse parameter {self.name!r} cannot have sparse_update")
        count = self.size if pattern is None else config.dims[0] * config.dims[1]
        self._dense = device.zeros(count, 1)
        self._dense_grad = None if self.grad is None else device.zeros(count, 1)
        self._cell_of_value = device.zeros(self.size, 1, INT)
        self._value_of_cell = device.zeros(count, 1, INT)
        self.assign(np.zeros(self.size, np.float32), pattern)

    def assign(self, values: np.ndarray, pattern: np.ndarray | None = None) -> None:
        super().assign(values)
        if pattern is not None:
            self.pattern = pattern
            self._place(np.arange(self.size), patterns.cells(self.config, pattern))
        elif self.config.need_compact:  # Until it has values, every cell counts.
            kept = np.flatnonzero(values) if values.any() else np.arange(self.size)
            self._place(kept, kept)

    def _place(self, values: np.ndarray, cells: np.ndarray) -> None:
        maps = [(self._cell_of_value, values, cells), (self._value_of_cell, cells, values)]
        for tensor, keys, entries in maps:
            table = np.full(tensor.size, -1, np.int32)
            table[keys] = entries
            tensor.write(table)

    def shaped(self, rows: int, cols: int) -> ShapedWeights:
        if rows * cols != self._dense.size:
            raise ValueError(
                f"parameter {self.name!r} has {self._dense.size} cells, expected {rows} x {cols}"
            )
        grad = None if self._dense_grad is None else self._dense_grad.reshape(rows, cols)
        return ShapedWeights(self._dense.reshape(rows, cols), grad, self)

    def spread_values(self, run: Run) -> None:
        values = self.value.reshape(self.size, 1)
        run.kernels.gather_rows(self._dense.size, 1, self._dense, values, self._value_of_cell)

    def collect_gradient(self, run: Run) -> None:
        if self.grad is not None and self._dense_grad is not None:
            grad = self.grad.reshape(self.size, 1)
            picks = self._cell_of_value
            run.kernels.add_gathered_rows(self.size, 1, grad, self._dense_grad, picks, None)
            self._dense_grad.zero()


class DenseCopy(Layer):
    """Comes before all other layers, so it is the first to run forward and the last backward."""

    input_count = (0, 0)
    is_cost = True  # It has no output to get a gradient for.

    def __init__(self, weights: SparseWeights) -> None:
        super().__init__(messages.LayerConfig(name=f"{weights.name}+dense", type="copy"), {}, {})
        self._weights = weights
        self.learned = [] if weights.grad is None else [weights]

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        self._weights.spread_values(run)
        return Signal(run.empty(0, 0))

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        self._weights.collect_gradient(run)
