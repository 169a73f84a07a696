"""Shares memory with other array libraries, through DLPack and the CUDA Array Interface."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_compat._native import Array, IVector, Matrix, Storage, Vector, take_dlpack
from paddle_compat.devices import get_device

Values = Matrix | Vector | IVector

_CPU, _CUDA, _PINNED, _OPENCL, _MANAGED = 1, 2, 3, 4, 13  # DLPack's device types
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_NO_STREAM_ORDER = -1
_ITEM_SIZE = 4


def dlpack_device(device: Any) -> tuple[int, int]:
    return {"cuda": _CUDA, "opencl": _OPENCL}[device.kind], device.index


def prepare_export(storage: Storage, stream: int | None) -> None:
    """Order the consumer's stream after our work on device memory that it may then write."""
    device: Any = storage.device
    device.prepare_export(storage.handle, stream)
    storage.drop_host_copy()


def cuda_array_interface(array: Values | Array) -> dict[str, Any]:
    if not array.device.startswith("cuda") or (isinstance(array, Matrix) and array.isSparse()):
        raise AttributeError("only dense values on a CUDA device have __cuda_array_interface__")
    if isinstance(array, Array) and array._dtype_name == "bfloat16":
        raise AttributeError("__cuda_array_interface__ cannot describe bfloat16, but DLPack can")
    storage = array._storage
    prepare_export(storage, _NO_STREAM_ORDER)
    # PyTorch does not look at "stream", so no work may be pending.
    get_device(storage.device).synchronize()
    return {
        "version": 3,
        "shape": array.shape,
        "typestr": array.dtype.str,
        "data": (storage.handle + storage.offset if storage.nbytes else 0, False),
        "strides": None,
        "stream": None,
    }


@dataclass
class _Foreign:
    """Someone else's array. Strides are in bytes, and None means C order."""

    device: Any
    handle: int
    offset: int
    owner: object
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    read_only: bool


def share(class_name: str, array: Any) -> Values:
    """`from_array` of the class with that name."""
    dtype = "int32" if class_name == "IVector" else "float32"
    shape: tuple[int, ...]
    if isinstance(array, Values):
        _check_type(class_name, array.dtype.name, dtype)
        storage, shape = array._storage, array.shape
    else:
        foreign = _describe(array)
        _check_type(class_name, foreign.dtype, dtype)
        storage, shape = _storage_of(foreign), foreign.shape

    if class_name == "Matrix":
        if len(shape) < 2:
            raise ValueError(f"a Matrix needs at least 2 dimensions, got shape {shape}")
        return Matrix._from_storage(storage, shape[0], math.prod(shape[1:]))
    if len(shape) != 1:
        raise ValueError(f"{class_name} needs 1 dimension, got shape {shape}")
    return (IVector if class_name == "IVector" else Vector)._from_storage(storage, resizable=True)


def _check_type(class_name: str, dtype: str, wanted: str) -> None:
    if dtype != wanted:
        raise TypeError(f"{class_name} can share only {wanted} memory, got {dtype}")


def _storage_of(array: _Foreign) -> Storage:
    size = math.prod(array.shape)
    if array.read_only:
        raise ValueError("a read-only array cannot share its memory")
    if size and not _is_c_contiguous(array):
        raise ValueError(
            f"only a C-contiguous array can share its memory, got shape {array.shape} "
            f"with strides {array.strides}"
        )
    if size and (not array.handle or (array.handle + array.offset) % _ITEM_SIZE):
        raise ValueError("only an array at an aligned address can share its memory")
    return Storage(array.device, array.handle, array.offset, size * _ITEM_SIZE, array.owner)


def _is_c_contiguous(array: _Foreign) -> bool:
    if array.strides is None:
        return True
    step = _ITEM_SIZE
    for size, stride in zip(reversed(array.shape), reversed(array.strides), strict=True):
        if size != 1 and stride != step:
            return False
        step *= size
    return True


def _describe(array: Any) -> _Foreign:
    if isinstance(array, np.ndarray):
        return _from_numpy(array.view(np.ndarray))
    if hasattr(array, "__dlpack__"):
        return _from_dlpack(array)
    if hasattr(array, "__cuda_array_interface__"):
        return _from_cuda_array(array)
    raise TypeError(
        "from_array needs a NumPy array, or an object with __dlpack__ or "
        f"__cuda_array_interface__, got {type(array).__name__}"
    )


def _from_numpy(array: np.ndarray) -> _Foreign:
    address, read_only = array.__array_interface__["data"]
    return _Foreign(
        None, address, 0, array, str(array.dtype), array.shape, array.strides, read_only
    )


def _from_dlpack(array: Any) -> _Foreign:
    device: Any = _device_of(*array.__dlpack_device__())
    stream = device.dlpack_stream if device and device.kind == "cuda" else None
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
    except TypeError:  # a producer from before DLPack 1.0
        capsule = array.__dlpack__(stream=stream)
    tensor = take_dlpack(capsule)

    handle, owner = tensor["handle"], tensor["owner"]
    if device and device.kind == "opencl" and handle and not device.owns(handle):
        raise BufferError("OpenCL memory from another context cannot be shared")
    code, bits, lanes = tensor["dtype"]
    dtype = f"{_DLPACK_KINDS.get(code, 'unknown')}{bits}" + (f"x{lanes}" if lanes != 1 else "")
    strides = tensor["strides"] and tuple(stride * bits // 8 for stride in tensor["strides"])
    owner = device.adopt(owner) if device else owner
    return _Foreign(
        device,
        handle,
        tensor["offset"],
        owner,
        dtype,
        tensor["shape"],
        strides,
        tensor["read_only"],
    )


def _device_of(device_type: int, index: int) -> Any:
    if device_type in (_CPU, _PINNED):
        return None
    if device_type in (_CUDA, _MANAGED):
        return get_device(f"cuda:{index}")
    if device_type == _OPENCL:
        return get_device(f"opencl:{index}")
    raise BufferError(f"memory of DLPack device type {int(device_type)} cannot be shared")


def _from_cuda_array(array: Any) -> _Foreign:
    from paddle_compat.devices.cuda import device_of_pointer

    interface = array.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise BufferError("a masked array cannot be shared")
    address, read_only = interface["data"]
    address = int(address or 0)
    device = device_of_pointer(address, get_device("cuda"))
    owner = device.adopt(array, interface.get("stream"))
    dtype = str(np.dtype(interface["typestr"]))
    shape = tuple(interface["shape"])
    return _Foreign(device, address, 0, owner, dtype, shape, interface.get("strides"), read_only)
