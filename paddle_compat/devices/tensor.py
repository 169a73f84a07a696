"""The two-dimensional view of device memory that kernels and matrix products take."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paddle_compat._compute import address_of

FLOAT = np.dtype(np.float32)
INT = np.dtype(np.int32)
ITEM_SIZE = 4

_Device = Any  # a `base.Device`, whose module imports this one


class Tensor:
    """`rows` x `cols` float32 or int32 values, starting `offset` bytes into a device's memory.

    `owner` keeps that memory alive. Rows lie `stride` values apart. Only `col_slice` makes the
    stride differ from `cols`; such a view is for `gemm`, and for kernels that are given the stride.
    """

    __slots__ = ("cols", "device", "dtype", "handle", "offset", "owner", "rows", "stride")

    def __init__(
        self,
        device: _Device,
        owner: object,
        handle: int,
        offset: int,
        rows: int,
        cols: int,
        dtype: np.dtype = FLOAT,
        stride: int | None = None,
    ) -> None:
        self.device = device
        self.owner = owner
        self.handle = handle
        self.offset = offset
        self.rows = rows
        self.cols = cols
        self.dtype = dtype
        self.stride = cols if stride is None else stride

    def __repr__(self) -> str:
        return f"<Tensor {self.rows}x{self.cols} {self.dtype} on {self.device.name}>"

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.cols

    @property
    def size(self) -> int:
        return self.rows * self.cols

    @property
    def nbytes(self) -> int:
        if self.stride != self.cols and self.rows > 1:
            raise ValueError(f"{self} has gaps between its rows")
        return self.rows * self.cols * ITEM_SIZE

    def view(self, start: int, rows: int, cols: int) -> Tensor:
        """The `rows * cols` values from flat position `start` on."""
        if min(start, rows, cols) < 0 or (start + rows * cols) * ITEM_SIZE > self.nbytes:
            raise ValueError(f"{rows}x{cols} values from position {start} do not fit {self}")
        return self._part(start, rows, cols, cols)

    def reshape(self, rows: int, cols: int) -> Tensor:
        if rows * cols != self.size:
            raise ValueError(f"cannot see {self} as {rows}x{cols}")
        return self.view(0, rows, cols)

    def row_slice(self, start: int, stop: int) -> Tensor:
        if not 0 <= start <= stop <= self.rows:
            raise ValueError(f"rows {start} to {stop} lie outside {self}")
        return self._part(start * self.stride, stop - start, self.cols, self.stride)

    def col_slice(self, start: int, stop: int) -> Tensor:
        if not 0 <= start <= stop <= self.cols:
            raise ValueError(f"columns {start} to {stop} lie outside {self}")
        return self._part(start, self.rows, stop - start, self.stride)

    def _part(self, start: int, rows: int, cols: int, stride: int) -> Tensor:
        offset = self.offset + start * ITEM_SIZE
        return Tensor(self.device, self.owner, self.handle, offset, rows, cols, self.dtype, stride)

    def zero(self) -> None:
        if nbytes := self.nbytes:
            self.device.zero(self.handle, self.offset, nbytes)

    def read(self) -> np.ndarray:
        """A copy on the host. On a GPU this waits for the work that is queued."""
        array = np.empty((self.rows, self.cols), self.dtype)
        if nbytes := self.nbytes:
            self.device.read(self.handle, self.offset, address_of(array), nbytes)
        return array

    def write(self, values: ArrayLike) -> None:
        array = np.ascontiguousarray(values, self.dtype)
        if array.nbytes != self.nbytes:
            raise ValueError(f"cannot write {array.size} values to {self}")
        if array.size:
            self.device.write(self.handle, self.offset, address_of(array), array.nbytes)

    def copy_from(self, source: Tensor) -> None:
        """Take the values of a tensor of the same size, on any device."""
        nbytes = self.nbytes
        if source.nbytes != nbytes or source.dtype != self.dtype:
            raise ValueError(f"cannot copy {source} to {self}")
        if not nbytes:
            return
        if source.device is self.device:
            self.device.copy(self.handle, self.offset, source.handle, source.offset, nbytes)
        elif source.device.is_gpu:
            self.write(source.read())
        else:
            self.device.write(self.handle, self.offset, source.handle + source.offset, nbytes)

    def clone(self, device: _Device | None = None) -> Tensor:
        """A copy on `device`; by default, on this tensor's own."""
        copy = (device or self.device).empty(self.rows, self.cols, self.dtype)
        copy.copy_from(self)
        return copy
