"""The memory that one run of a network works in, kept so that a steady loop allocates nothing."""

from __future__ import annotations

import numpy as np

from paddle_compat.devices.base import Device
from paddle_compat.devices.tensor import FLOAT, INT, Tensor


class _Buffer:
    """A block that grows to the largest size asked of it."""

    __slots__ = ("capacity", "tensor")

    def __init__(self, device: Device, rows: int, cols: int, dtype: np.dtype) -> None:
        self.tensor = device.empty(rows, cols, dtype)
        self.capacity = rows * cols

    def shaped(self, rows: int, cols: int, dtype: np.dtype) -> Tensor:
        block = self.tensor
        if block.rows != rows or block.cols != cols or block.dtype is not dtype:
            if rows * cols > self.capacity:
                # Sizes that vary, as with sequences, would otherwise creep up for a long time.
                capacity = rows * cols * 9 // 8
                block, self.capacity = block.device.empty(1, capacity), capacity
            self.tensor = Tensor(
                block.device, block.owner, block.handle, block.offset, rows, cols, dtype
            )
        return self.tensor


class Workspace:
    """Hands out the same buffers, in the same order, after each `rewind`."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._buffers: list[_Buffer] = []
        self._scratch: dict[str, _Buffer] = {}
        self.growths = 0  # How often a buffer has moved to a larger block.
        self.step = 0  # Of the current run, where a plan's dropout finds it.
        self.rewind()

    def rewind(self) -> None:
        self.position = 0  # How many buffers are in use.
        # The run's signals belong to a plan, so they must not cache what the plan does not compute.
        self.is_replayed = False
        # The run's tensors have memory of their own, which goes when they are dropped.
        self.is_lean = False

    def resume(self, position: int) -> None:
        """Go on after the buffers that a plan uses."""
        self.position, self.is_replayed = position, True

    def _shaped(self, buffer: _Buffer, rows: int, cols: int, dtype: np.dtype) -> Tensor:
        self.growths += rows * cols > buffer.capacity
        return buffer.shaped(rows, cols, dtype)

    def empty(self, rows: int, cols: int, dtype: np.dtype = FLOAT) -> Tensor:
        """Uninitialised values that last for the rest of the run."""
        if self.is_lean:
            return self.device.empty(rows, cols, dtype)
        if self.position == len(self._buffers):
            self._buffers.append(_Buffer(self.device, rows, cols, dtype))
        self.position += 1
        return self._shaped(self._buffers[self.position - 1], rows, cols, dtype)

    def zeros(self, rows: int, cols: int) -> Tensor:
        tensor = self.empty(rows, cols)
        tensor.zero()
        return tensor

    def copy_of(self, source: Tensor) -> Tensor:
        """`source` may be on any device."""
        tensor = self.empty(source.rows, source.cols, source.dtype)
        tensor.copy_from(source)
        return tensor

    def upload(self, values: np.ndarray) -> Tensor:
        """Host values as one column: int32 if they are integers, else float32."""
        tensor = self.empty(values.size, 1, FLOAT if values.dtype.kind == "f" else INT)
        tensor.write(values)
        return tensor

    def scratch(self, name: str, rows: int, cols: int, dtype: np.dtype = FLOAT) -> Tensor:
        """Uninitialised values that last until any layer asks for the same name."""
        if name not in self._scratch:
            self._scratch[name] = _Buffer(self.device, rows, cols, dtype)
        return self._shaped(self._scratch[name], rows, cols, dtype)


class Lease:
    """Takes a workspace from `spares`, or makes one, and puts it there when it is dropped."""

    def __init__(self, spares: list[Workspace], device: Device) -> None:
        self._spares = spares
        try:
            self.workspace = spares.pop()
        except IndexError:
            self.workspace = Workspace(device)
        self.workspace.rewind()

    def __del__(self) -> None:
        self._spares.append(self.workspace)
