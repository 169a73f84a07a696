"""The memory that one run of a network works in, kept so that a steady loop allocates nothing."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable

import numpy as np

from paddle_compat.devices.base import Device
from paddle_compat.devices.tensor import FLOAT, INT, ITEM_SIZE, Tensor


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
        self._arenas: dict[str, Arena] = {}
        self._counting: Tensor | None = None
        self.growths = 0  # How often a buffer has moved to a larger block.
        self.step = 0  # Of the current run, where a plan's dropout finds it.
        self.rewind()

    def rewind(self) -> None:
        self.position = 0  # How many buffers are in use.
        # The run's signals belong to a plan, so they must not cache what the plan does not compute.
        self.is_replayed = False
        # The run's tensors have memory of their own, which goes when they are dropped.
        self.is_lean = False
        for arena in self._arenas.values():
            arena.rewind()

    def resume(self, position: int) -> None:
        """Go on after the buffers that a plan uses."""
        self.position, self.is_replayed = position, True

    def for_late_use(self) -> Workspace:
        """Where to put a value that is only computed when someone asks for it."""
        if not self.is_replayed:
            return self
        apart = Workspace(self.device)
        apart.is_lean = True
        return apart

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

    def counting(self, count: int) -> Tensor:
        """A column that starts with the numbers from 0 to `count - 1`."""
        if self._counting is None or self._counting.rows < count:
            self.growths += 1
            self._counting = self.device.from_host(np.arange(2 * count))
        return self._counting

    def arena(self, name: str = "") -> Workspace:
        """A workspace inside this one. Whoever asks for it by a name may rewind it."""
        if name not in self._arenas:
            self._arenas[name] = Arena(self.device)
        return self._arenas[name]


class Arena(Workspace):
    """Cuts its tensors from large blocks, for work whose number of tensors changes with the batch.

    Among the buffers of a plain workspace, a large tensor would fall on another buffer every time,
    until all of them were large.
    """

    _ALIGNMENT = 16  # values
    _SMALLEST_BLOCK = 2**14

    def __init__(self, device: Device) -> None:
        self._blocks = [device.empty(1, self._SMALLEST_BLOCK)]
        self._used = self._used_before = 0  # of the last block, and of all others
        super().__init__(device)

    def rewind(self) -> None:
        super().rewind()
        if len(self._blocks) > 1:
            self._blocks = [self.device.empty(1, 0)]  # so that old and new are not held at once
            self._blocks = [self.device.empty(1, (self._used_before + self._used) * 9 // 8)]
        self._used = self._used_before = 0

    def empty(self, rows: int, cols: int, dtype: np.dtype = FLOAT) -> Tensor:
        size, block = rows * cols + -(rows * cols) % self._ALIGNMENT, self._blocks[-1]
        if self._used + size > block.cols:
            self._used_before, self._used = self._used_before + self._used, 0
            block = self.device.empty(1, max(size, self._used_before // 2, self._SMALLEST_BLOCK))
            self._blocks.append(block)
        offset = block.offset + self._used * ITEM_SIZE
        self._used += size
        return Tensor(self.device, block.owner, block.handle, offset, rows, cols, dtype)

    def arena(self, name: str = "") -> Workspace:
        return super().arena(name) if name else self


class Lease:
    """Takes a workspace from `spares`, or makes one, and puts it there when it is dropped."""

    def __init__(self, spares: list[Workspace], device: Device) -> None:
        try:
            self.workspace = spares.pop()
        except IndexError:
            self.workspace = Workspace(device)
        self._give_back = functools.partial(spares.append, self.workspace)
        self.workspace.rewind()

    # Built-in calls only: Python would drop a Ctrl-C that came while a method ran here.
    _give_back: Callable[[], object] = object
    __del__ = property(operator.attrgetter("_give_back"))
