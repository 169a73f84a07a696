"""A parameter's values, gradient and optimizer state on a device."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from paddle_compat.constants import PARAMETER_GRADIENT, PARAMETER_VALUE
from paddle_compat.devices.base import Device
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn import randomness

_UNIFORM = 1  # the other `initial_strategy`, 0, is the normal distribution
_NO_ROWS = np.empty(0, np.int32)


class Weights:
    """Its tensors never move, so views of them stay good. Backward passes add to `grad`."""

    def __init__(self, config: Any, index: int, device: Device, trainable: bool = True) -> None:
        self.config = config
        self.index = index
        self.device = device
        self.name: str = config.name
        self.size: int = config.size
        self.is_static: bool = config.is_static
        self.is_sparse_update: bool = not self.is_static and (
            config.sparse_update or config.sparse_remote_update
        )
        dims = tuple(config.dims)
        fits = len(dims) == 2 and dims[0] * dims[1] == self.size
        self.shape: tuple[int, int] = (dims[0], dims[1]) if fits else (1, self.size)
        self.buffers: dict[int, Tensor] = {}
        self.value = self.buffer(PARAMETER_VALUE)
        self.grad = self.buffer(PARAMETER_GRADIENT) if trainable and not self.is_static else None
        self.pattern: np.ndarray | None = None  # of a matrix that is stored sparsely
        self.was_touched = False  # `touch` sets it; a graph clears it before each layer
        self._touched = _NO_ROWS

    def buffer(self, kind: int) -> Tensor:
        """The buffer of a `PARAMETER_...` type, made as zeros on first use."""
        if kind not in self.buffers:
            self.buffers[kind] = self.device.zeros(*self.shape)
        return self.buffers[kind]

    def random_values(self) -> np.ndarray:
        config, generator = self.config, randomness.generator()
        if config.initial_strategy == _UNIFORM:
            unit = 2 * generator.random(self.size, np.float32) - 1
        else:
            unit = generator.standard_normal(self.size, np.float32)
        return unit * np.float32(config.initial_std) + np.float32(config.initial_mean)

    def assign(self, values: np.ndarray, pattern: np.ndarray | None = None) -> None:
        """Take the content of a parameter file."""
        self.value.write(values)

    def randomize(self) -> None:
        self.assign(self.random_values())

    def touch(self, rows: np.ndarray) -> None:
        """Note that only these rows, sorted and distinct, of `grad` were added to."""
        if self.is_sparse_update:
            self.was_touched = True
            self._touched = np.union1d(self._touched, rows) if len(self._touched) else rows

    def take_touched_rows(self) -> np.ndarray | None:
        """The sorted rows touched since the last call; None without `sparse_update`."""
        if not self.is_sparse_update:
            return None
        rows = self._touched
        self._touched = _NO_ROWS
        return rows.astype(np.int32, copy=False)

    def shaped(self, rows: int, cols: int) -> ShapedWeights:
        if rows * cols != self.size:
            raise ValueError(
                f"parameter {self.name!r} has {self.size} values, expected {rows} x {cols}"
            )
        grad = None if self.grad is None else self.grad.reshape(rows, cols)
        return ShapedWeights(self.value.reshape(rows, cols), grad, self)


class ShapedWeights(NamedTuple):
    """A parameter in the shape that one layer sees it in. `grad` is None if it does not learn."""

    value: Tensor
    grad: Tensor | None
    source: Weights
