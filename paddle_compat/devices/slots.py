"""Slots as tensors and tensors as slots, sharing their memory."""

from __future__ import annotations

import numpy as np

from paddle_compat._native import IVector, Matrix, Storage, Vector
from paddle_compat.devices.cpu import CPU
from paddle_compat.devices.tensor import FLOAT, INT, ITEM_SIZE, Tensor


def tensor_on(storage: Storage, rows: int, cols: int, dtype: np.dtype) -> Tensor:
    return Tensor(storage.device or CPU, storage, storage.handle, storage.offset, rows, cols, dtype)


def tensor_of(slot: Matrix | Vector | IVector) -> Tensor:
    """A dense matrix as it is, or a vector as one column."""
    if isinstance(slot, Matrix):
        return tensor_on(slot._storage, slot.getHeight(), slot.getWidth(), FLOAT)
    return tensor_on(slot._storage, len(slot), 1, INT if isinstance(slot, IVector) else FLOAT)


def read_ints(vector: IVector) -> np.ndarray:
    """A flat copy on the host. A GPU is only waited for if the host has no mirror of the vector."""
    return read_stored_ints(vector._storage)


def read_stored_ints(storage: Storage) -> np.ndarray:
    mirror, count = storage.host_copy, storage.nbytes // ITEM_SIZE
    return tensor_on(storage if mirror is None else mirror, count, 1, INT).read().ravel()


def _storage_of(tensor: Tensor) -> Storage:
    device = tensor.device if tensor.device.is_gpu else None
    return Storage(device, tensor.handle, tensor.offset, tensor.nbytes, tensor.owner)


def matrix_of(tensor: Tensor) -> Matrix:
    return Matrix._from_storage(_storage_of(tensor), tensor.rows, tensor.cols)


def vector_of(tensor: Tensor) -> Vector:
    return Vector._from_storage(_storage_of(tensor))


def ivector_of(tensor: Tensor) -> IVector:
    return IVector._from_storage(_storage_of(tensor))
