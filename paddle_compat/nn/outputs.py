"""Hands signals to the user. They are copied, so the next batch cannot change them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from paddle_compat._native import Arguments, IVector, Matrix
from paddle_compat.devices.slots import ivector_of, matrix_of
from paddle_compat.nn.signals import Signal, SparseRows

ArrayOutput = dict[str, np.ndarray | None]


class LayerArrays(ArrayOutput, NDArrayOperatorsMixin):  # type: ignore[misc]
    """A dict of a layer's fields that also acts as the array under "value".

    Up to release 0.9, programs got that array alone.
    """

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self["value"] is None:
            raise ValueError("this layer gives no values; take its field 'id'")
        return np.array(self["value"], dtype) if copy else np.asarray(self["value"], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options:
            options["out"] = tuple(map(np.asarray, options["out"]))
        arrays = (np.asarray(each) if isinstance(each, LayerArrays) else each for each in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(key) if isinstance(key, str) else self.__array__()[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or self["value"] is None:
            raise AttributeError(f"a layer's output has no attribute {name!r}")
        return getattr(self["value"], name)


def as_arrays(signal: Signal) -> ArrayOutput:
    value = None if (values := signal.value) is None else values.read()
    if signal.sparse is not None:
        value = _sparse_matrix(signal.sparse).to_dense().copyToNumpyMat()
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
        if (values := signal.value) is not None:
            args.setSlotValue(index, matrix_of(values.clone()))
        if signal.sparse is not None:
            args.setSlotValue(index, _sparse_matrix(signal.sparse))
        if signal.ids is not None:
            args.setSlotIds(index, ivector_of(signal.ids.tensor.clone()))
        if signal.probabilities is not None:
            args.setSlotIn(index, matrix_of(signal.probabilities.clone()))
        if with_grad and (grad := signal.grad) is not None:
            args.setSlotGrad(index, matrix_of(grad.clone()))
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
