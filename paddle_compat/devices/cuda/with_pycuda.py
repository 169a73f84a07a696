"""The `Binding` on PyCUDA."""

from __future__ import annotations

from typing import Any

import numpy as np
import pycuda.driver as cuda

from paddle_compat.devices.cuda.binding import CudaContext, CudaStream, Kernel
from paddle_compat.devices.driver import GROUP_SIZE, RawMemory

NAME = "PyCUDA"
Error = cuda.Error


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, cuda.MemoryError)


def primary_context(index: int) -> CudaContext:
    context = cuda.Device(index).retain_primary_context()
    return CudaContext(context.handle, context.push, cuda.Context.pop)


def new_stream(flags: int) -> CudaStream:
    stream = cuda.Stream(flags)
    return CudaStream(stream.handle, stream.synchronize, stream)


def allocate(nbytes: int) -> RawMemory:
    allocation = cuda.mem_alloc(nbytes)
    return RawMemory(int(allocation), allocation)


def free(memory: RawMemory) -> None:
    memory.resource.free()


def allocate_pinned(nbytes: int) -> RawMemory:
    array = cuda.pagelocked_empty((nbytes,), np.uint8)
    return RawMemory(array.ctypes.data, array)


def free_pinned(memory: RawMemory) -> None:
    memory.resource.base.free()


def load_module(image: bytes) -> Any:
    return cuda.module_from_buffer(image)


def load_kernel(module: Any, name: str) -> Kernel:
    # What `prepared_async_call` ends in, without its work in Python.
    launch_kernel, block = module.get_function(name)._launch_kernel, (GROUP_SIZE,)

    def launch(groups: int, arguments: bytes, stream: CudaStream) -> None:
        launch_kernel((groups,), block, arguments, 0, stream.resource)

    return launch
