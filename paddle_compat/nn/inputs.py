"""Turns the slots of `Arguments` into signals, moving them to the network's device."""

from __future__ import annotations

import numpy as np

from paddle_compat._native import Arguments, IVector, Matrix, Vector
from paddle_compat.devices.slots import read_ints, tensor_of
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.grids import Grids
from paddle_compat.nn.signals import Ids, Sequences, Signal, SparseRows
from paddle_compat.nn.workspace import Workspace


def read_slot(args: Arguments, index: int, workspace: Workspace) -> Signal:
    matrix, vector = args.getSlotValue(index), args.getSlotIds(index)
    ids = None if vector is None else _ids(vector, workspace)
    if matrix is not None:
        read = _sparse_rows if matrix.isSparse() else _floats
        signal = Signal(read(matrix, workspace))
        if ids is not None and ids.tensor.rows == signal.rows:
            signal.ids = ids
    elif ids is not None:
        signal = Signal(ids)
    else:
        raise ValueError("it holds neither values nor ids")
    signal.sequences = _sequences(args, index, signal.rows)
    if signal.sequences is not None and (sides := args.getSlotSequenceDim(index)) is not None:
        signal.sequences = Grids.of(signal.sequences, read_ints(sides))
    signal.frame = (args.getSlotFrameHeight(index), args.getSlotFrameWidth(index))
    if (grad := args.getSlotGrad(index)) is not None:
        signal.grad, signal.needs_grad = _input_gradient(grad, signal, workspace), True
    return signal


def _floats(slot: Matrix | Vector, workspace: Workspace) -> Tensor:
    tensor = tensor_of(slot)
    return tensor if tensor.device is workspace.device else workspace.copy_of(tensor)


def _ids(vector: IVector, workspace: Workspace) -> Ids:
    # A copy, so that ids which passed their check cannot be changed before a kernel follows them.
    host, tensor = read_ints(vector), tensor_of(vector)
    on_our_gpu = tensor.device is workspace.device and tensor.device.is_gpu
    return Ids(workspace.copy_of(tensor) if on_our_gpu else workspace.upload(host), host)


def _input_gradient(grad: Matrix, signal: Signal, workspace: Workspace) -> Tensor:
    if grad.isSparse() or signal.value is None or grad.shape != signal.value.shape:
        raise ValueError("its gradient must be a dense matrix of the same shape as its value")
    tensor = tensor_of(grad)
    if tensor.device is not workspace.device:
        raise ValueError(
            f"its gradient is on {tensor.device.name}, the network on {workspace.device.name}"
        )
    return tensor


def _check_starts(starts: np.ndarray, total: int, what: str) -> None:
    if not len(starts) or starts[0] != 0 or starts[-1] != total or (starts[1:] < starts[:-1]).any():
        shown = np.array2string(starts, threshold=12, separator=", ")
        raise ValueError(f"its {what} must rise from 0 to {total}, got {shown}")


def _sequences(args: Arguments, index: int, rows: int) -> Sequences | None:
    outer = args.getSlotSequenceStartPositions(index)
    inner = args.getSlotSubSequenceStartPositions(index)
    if outer is None:
        if inner is not None:
            raise ValueError("it has sub-sequence start positions but no sequence start positions")
        return None
    starts = read_ints(outer)
    _check_starts(starts, rows, "sequence start positions")
    if inner is None:
        return Sequences(starts)
    sub_starts = read_ints(inner)
    _check_starts(sub_starts, rows, "sub-sequence start positions")
    if not np.isin(starts, sub_starts).all():
        raise ValueError("each of its sequences must start where a sub-sequence starts")
    return Sequences(starts, sub_starts)


def _sparse_rows(matrix: Matrix, workspace: Workspace) -> SparseRows:
    start_vector, column_vector, value_vector = matrix._sparse_parts()
    starts, columns = _ids(start_vector, workspace), _ids(column_vector, workspace)
    values = None if value_vector is None else _floats(value_vector, workspace)
    width = matrix.getWidth()
    # The matrix may have room for more entries than it holds.
    count = min(int(starts.host[-1]), columns.tensor.rows)
    _check_starts(starts.host, count, "sparse row start positions")
    columns = Ids(columns.tensor.row_slice(0, count), columns.host[:count])
    if (entry := columns.first_outside(width)) is not None:
        raise ValueError(
            f"it has sparse column {columns.host[entry]}, "
            f"outside the range 0 to {width - 1} (size {width})"
        )
    return SparseRows(starts, columns, values, width)
