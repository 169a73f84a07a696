"""Finds each data layer's slot in a batch, and casts typed arrays to what layers read."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from paddle_compat._native import Arguments, Array, IVector
from paddle_compat.devices.base import Device
from paddle_compat.devices.slots import matrix_of
from paddle_compat.devices.tensor import FLOAT, INT, ITEM_SIZE, Tensor

_EXPONENT_BITS = {"float16": 5, "bfloat16": 8, "float64": 11}


class DataLayers:
    """A network's inputs: the size of each, by name."""

    def __init__(self, sizes: Mapping[str, int], device: Device) -> None:
        self._sizes = sizes
        self._names = tuple(sizes)
        self._device = device

    def matched(self, args: Arguments) -> Arguments:
        """The batch with a legacy slot for each layer, in their order."""
        if not isinstance(args, Arguments):
            raise TypeError(f"expected Arguments, got {type(args).__name__}")
        if (names := args.names) and names != self._names:
            args = _ordered(args, self._names)
        if args._is_legacy or len(args) != len(self._names):
            return args
        args = args._selected(list(range(len(args))))
        for index, (name, size) in enumerate(self._sizes.items()):
            try:
                _cast_slot(args, index, size, self._device)
            except ValueError as error:
                raise ValueError(f"slot {index}, for data layer {name!r}: {error}") from None
        return args


def _ordered(args: Arguments, inputs: tuple[str, ...]) -> Arguments:
    """By name, if the batch has the layers' names. Masks, offsets and text may be left over."""
    names = args.names
    if len(names) != len(args) or not set(inputs) <= set(names):
        return args
    if not all(isinstance(args[name], Array | list) for name in set(names) - set(inputs)):
        return args
    return args._selected([names.index(name) for name in inputs])


def _cast_slot(args: Arguments, index: int, size: int, device: Device) -> None:
    array: object = args[index]
    if isinstance(array, list):
        raise ValueError("it holds objects, and a network reads only numbers")
    if not isinstance(array, Array):
        return
    rows, width = len(array), math.prod(array.shape[1:])
    # One integer a row is an id. A layer of size 1 may also mean it as a value, and gets both.
    is_ids = width == 1 and "int" in array._dtype_name
    if is_ids or (width == 1 and array._dtype_name == "bool"):
        ids = np.asarray(array.to("cpu")).ravel()
        fit = ids.astype(np.int32)
        if np.array_equal(fit, ids):
            args.setSlotIds(index, IVector.createCpuVectorFromNumpy(fit, copy=False))
        elif size > 1:
            raise ValueError(f"it has the id {ids[fit != ids][0]}, which does not fit int32")
        if size > 1:
            return
    args.setSlotValue(index, matrix_of(_floats(array.to(device), rows, width, device)))
    if len(array.shape) >= 3:
        args.setSlotFrameHeight(index, array.shape[-2])
        args.setSlotFrameWidth(index, array.shape[-1])


def _floats(array: Array, rows: int, width: int, device: Device) -> Tensor:
    storage, dtype = array._storage, array._dtype_name
    place = device, storage, storage.handle, storage.offset
    if dtype == "float32":
        return Tensor(*place, rows, width, FLOAT)
    floats = device.empty(rows, width)
    if floats.size:
        words = Tensor(*place, 1, -(-storage.nbytes // ITEM_SIZE), INT)
        arguments = 1, floats.size, floats, words, storage.nbytes // floats.size
        if dtype in _EXPONENT_BITS:
            device.kernels.cast_float(*arguments, _EXPONENT_BITS[dtype])
        elif dtype.startswith("int"):
            device.kernels.cast_signed(*arguments)
        else:
            device.kernels.cast_unsigned(*arguments)
    return floats
