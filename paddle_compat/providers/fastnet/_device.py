"""What fastnet did on the GPU: holding arrays, copying blocks, and scoring ten views."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from paddle_compat.devices import get_device
from paddle_compat.devices.tensor import FLOAT, INT, Tensor
from paddle_compat.providers._checks import class_ids, real_array, whole
from paddle_compat.providers._slots import DeviceName


class DeviceArray:
    """Row-major float32 values on the CPU or a GPU, where fastnet had a PyCUDA `GPUArray`."""

    dtype = FLOAT

    def __init__(self, tensor: Tensor, shape: tuple[int, ...]) -> None:
        self._tensor = tensor
        self._shape = shape

    def __repr__(self) -> str:
        return f"<DeviceArray {self.shape} on {self.device}>"

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a DeviceArray becomes a NumPy array only by copying")
        return self.get().astype(dtype or FLOAT, copy=False)

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each dimension."""
        return self._shape

    @property
    def size(self) -> int:
        """The number of values."""
        return self._tensor.size

    @property
    def device(self) -> str:
        """Where the values are: 'cpu', 'cuda:0', 'opencl:0' and so on."""
        return self._tensor.device.name

    def get(self) -> np.ndarray:
        """A copy on the host."""
        return self._tensor.read().reshape(self.shape)

    def reshape(self, *shape: Any) -> DeviceArray:
        """The same memory under another shape."""
        sides = np.broadcast_to(False, self.shape).reshape(*shape).shape
        return DeviceArray(self._tensor.reshape(*_rows_and_columns(sides)), sides)


def _rows_and_columns(shape: tuple[int, ...]) -> tuple[int, int]:
    """A vector is one row."""
    return math.prod(shape[:-1]), math.prod(shape[-1:])


def copy_to_gpu(data: ArrayLike, *, device: DeviceName = None) -> DeviceArray:
    """A float32 copy on `device`, which by default follows `--use_gpu`."""
    array = real_array("data", data)
    tensor = get_device(device).empty(*_rows_and_columns(array.shape))
    tensor.write(array)
    return DeviceArray(tensor, array.shape)


def gpu_partial_copy_to(
    x: DeviceArray | np.ndarray,
    y: DeviceArray | np.ndarray,
    row_from: int,
    row_to: int,
    col_from: int,
    col_to: int,
) -> None:
    """Copy `x[row_from:row_to, col_from:col_to]` into the top left of `y`.

    Both are on one device, or both are NumPy arrays. The block is clipped to `x`.
    """
    (x_rows, x_cols), (y_rows, y_cols) = _matrix_shape("x", x), _matrix_shape("y", y)
    row_from, col_from = whole("row_from", row_from, 0), whole("col_from", col_from, 0)
    rows = min(whole("row_to", row_to), x_rows) - row_from
    cols = min(whole("col_to", col_to), x_cols) - col_from
    if rows <= 0 or cols <= 0:
        return
    if rows > y_rows or cols > y_cols:
        raise ValueError(f"a block of {rows} x {cols} does not fit y, which has shape {y.shape}")

    if isinstance(x, np.ndarray) and isinstance(y, np.ndarray):
        np.atleast_2d(y)[:rows, :cols] = np.atleast_2d(x)[row_from:, col_from:][:rows, :cols]
    elif isinstance(x, DeviceArray) and isinstance(y, DeviceArray) and x.device == y.device:
        source = x._tensor.clone() if x._tensor.owner is y._tensor.owner else x._tensor
        block = source.row_slice(row_from, row_from + rows).col_slice(col_from, col_from + cols)
        source.device.kernels.copy_columns(rows, cols, y._tensor, y_cols, block, x_cols)
    else:
        raise ValueError("x and y must be on the same device; use copy_to_gpu() for both")


def _matrix_shape(name: str, array: Any) -> tuple[int, int]:
    if not isinstance(array, DeviceArray | np.ndarray):
        raise TypeError(f"{name} must come from copy_to_gpu(), but is a {type(array).__name__}")
    if array.dtype != FLOAT or len(array.shape) not in (1, 2):
        raise ValueError(f"{name} must be a float32 matrix, not {array.dtype} {array.shape}")
    return _rows_and_columns(array.shape)


def logreg_cost_multiview(
    label: ArrayLike, output: ArrayLike | DeviceArray, num_view: int
) -> tuple[np.ndarray, int]:
    """Score `(classes, cases * num_view)` probabilities, view by view in blocks of columns.

    Returns the `(cases, 1)` cost of view 0 alone, and how many cases the views' majority vote
    gets right. A tied vote goes to the class that was voted for first.
    """
    num_view = whole("num_view", num_view, 1)
    output = output if isinstance(output, DeviceArray) else copy_to_gpu(output)
    if len(output.shape) != 2 or not output.shape[0]:
        raise ValueError(f"output must be (classes, cases * num_view), not {output.shape}")
    classes, width = output.shape
    labels = class_ids("label", label, classes)
    cases = len(labels)
    if width != cases * num_view:
        raise ValueError(
            f"{cases} labels in {num_view} views need {cases * num_view} columns, not {width}"
        )
    probabilities = output._tensor
    device = probabilities.device
    truth = device.from_host(labels)
    votes = device.empty(1, width, INT)
    scores = device.empty(2, cases)
    cost, hits = scores.row_slice(0, 1), scores.row_slice(1, 2)
    device.kernels.view_votes(1, width, votes, probabilities, classes)
    device.kernels.majority_hits(1, cases, hits, votes, truth, num_view)
    device.kernels.first_view_cost(1, cases, cost, probabilities, width, truth)
    costs, is_hit = scores.read()
    return costs.reshape(cases, 1), int(np.count_nonzero(is_hit))
