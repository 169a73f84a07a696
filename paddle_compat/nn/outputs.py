"""Hands signals to the user. They are copied, so the next batch cannot change them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from paddle_compat._native import Arguments, IVector, Matrix
from paddle_compat.devices.slots import ivector_of, matrix_of
from paddle_compat.nn.signals import Signal, SparseRows

ArrayOutput = dict[str, np.ndarray | None]


def as_arrays(signal: Signal) -> ArrayOutput:
    value = None if signal.value is None else signal.value.read()
    if signal.sparse is not None:
        value = _sparse_matrix(signal.sparse).copyToNumpyMat()
    return {
        "value": value,
        "id": None if signal.ids is None else signal.ids.tensor.read().ravel(),
        "prob": None if signal.probabilities is None else signal.probabilities.read(),
    }


def write_slots(signals: Sequence[Signal], args: Arguments, with_grad: bool = False) -> None:
    """Replace all that `args` holds."""
    args.resize(0)
    args.resize(len(signals))
    for index, signal in enumerate(signals):
        if signal.value is not None:
            args.setSlotValue(index, matrix_of(signal.value.clone()))
        if signal.sparse is not None:
            args.setSlotValue(index, _sparse_matrix(signal.sparse))
        if signal.ids is not None:
            args.setSlotIds(index, ivector_of(signal.ids.tensor.clone()))
        if signal.probabilities is not None:
            args.setSlotIn(index, matrix_of(signal.probabilities.clone()))
        if with_grad and signal.grad is not None:
            args.setSlotGrad(index, matrix_of(signal.grad.clone()))
        if signal.sequences is not None:
            starts, sub_starts = signal.sequences
            args.setSlotSequenceStartPositions(index, IVector.create(starts, False))
            if sub_starts is not None:
                args.setSlotSubSequenceStartPositions(index, IVector.create(sub_starts, False))
        args.setSlotFrameHeight(index, signal.frame[0])
        args.setSlotFrameWidth(index, signal.frame[1])


def _sparse_matrix(rows: SparseRows) -> Matrix:
    starts, columns = rows.starts.host, rows.columns.host
    on_gpu = rows.starts.tensor.device.is_gpu
    matrix = Matrix.createSparse(
        len(starts) - 1, rows.width, len(columns), rows.values is None, False, on_gpu
    )
    values = () if rows.values is None else rows.values.read().ravel()[: len(columns)]
    matrix.sparseCopyFrom(starts, columns, values)
    return matrix
