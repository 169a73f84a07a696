"""The `Binding` on NVIDIA's cuda-bindings.

It releases the GIL in every call, so the calls of each launch go through `api` instead.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from ctypes import byref, c_void_p
from functools import partial
from typing import Any

from cuda.bindings import driver as cuda

from paddle_compat._compute import address_of
from paddle_compat.devices.cuda import api
from paddle_compat.devices.cuda.binding import CudaContext, CudaStream, Kernel
from paddle_compat.devices.driver import GROUP_SIZE, RawMemory

NAME = "cuda-bindings"
Error = api.Error

# The keys of `extra`: CU_LAUNCH_PARAM_BUFFER_POINTER, _BUFFER_SIZE and _END
_BUFFER, _BUFFER_SIZE, _END = 1, 2, 0
_pack_extra = struct.Struct("5P").pack
_pack_size = struct.Struct("N").pack


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    status, *results = function(*arguments)
    if status:
        raise Error(function.__name__, int(status))
    return results[0] if results else None


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, Error) and error.status == api.OUT_OF_MEMORY


def primary_context(index: int) -> CudaContext:
    handle = int(_call(cuda.cuDevicePrimaryCtxRetain, _call(cuda.cuDeviceGet, index)))
    pop = partial(api.pop_context, byref(c_void_p()))
    return CudaContext(handle, partial(api.push_context, handle), pop)


def new_stream(flags: int) -> CudaStream:
    stream = _call(cuda.cuStreamCreate, flags)
    return CudaStream(int(stream), partial(_call, cuda.cuStreamSynchronize, stream), stream)


def allocate(nbytes: int) -> RawMemory:
    return RawMemory(int(_call(cuda.cuMemAlloc, nbytes)), None)


def free(memory: RawMemory) -> None:
    _call(cuda.cuMemFree, memory.handle)


def allocate_pinned(nbytes: int) -> RawMemory:
    return RawMemory(int(_call(cuda.cuMemHostAlloc, nbytes, 0)), None)


def free_pinned(memory: RawMemory) -> None:
    _call(cuda.cuMemFreeHost, memory.handle)


def load_module(image: bytes) -> Any:
    return _call(cuda.cuModuleLoadData, image)


def load_kernel(module: Any, name: str) -> Kernel:
    function = int(_call(cuda.cuModuleGetFunction, module, name.encode()))

    def launch(groups: int, arguments: bytes, stream: CudaStream) -> None:
        size = _pack_size(len(arguments))
        extra = _pack_extra(_BUFFER, address_of(arguments), _BUFFER_SIZE, address_of(size), _END)
        api.launch_kernel(function, groups, 1, 1, GROUP_SIZE, 1, 1, 0, stream.handle, None, extra)

    return launch
