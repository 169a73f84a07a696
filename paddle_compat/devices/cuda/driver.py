"""Memory, streams and launches on one CUDA card."""

from __future__ import annotations

import struct
import threading
from collections.abc import Sequence
from ctypes import byref, c_int, c_void_p
from typing import Any

import numpy as np
import pycuda.driver as cuda

from paddle_compat.devices.cuda import api, compiler, cublas
from paddle_compat.devices.driver import (
    GROUP_SIZE,
    POINTER,
    Driver,
    Fence,
    Gemm,
    Launch,
    Memory,
    Stream,
)
from paddle_compat.errors import DeviceError, DeviceMemoryError

_NON_BLOCKING = 1  # CU_STREAM_NON_BLOCKING
_NO_TIMING = 2  # CU_EVENT_DISABLE_TIMING
_POINTER_CONTEXT = 1  # CU_POINTER_ATTRIBUTE_CONTEXT
_POINTER_DEVICE = 9  # CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
# Streams as DLPack names them. The default stream's number is also its handle in the driver.
_DEFAULT_STREAM = 1
_UNKNOWN_STREAM = -1


class CudaDriver(Driver):
    """Works in the card's primary context, which PyTorch and CuPy use too."""

    def __init__(self, index: int) -> None:
        name = f"cuda:{index}"
        try:
            card = cuda.Device(index)
            self._architecture = "sm_{}{}".format(*card.compute_capability())
            self._context = card.retain_primary_context()
        except cuda.Error as error:
            kind = DeviceMemoryError if self.is_out_of_memory(error) else DeviceError
            raise kind(f"{name} cannot be opened: {error}") from error
        super().__init__(name, cuda.Error)
        self.enter = self._context.push
        self.leave = cuda.Context.pop
        self._foreign_event = c_void_p()
        self._foreign_lock = threading.RLock()
        self.call(self._create_streams)

    def _create_streams(self) -> None:
        # A blocking stream is ordered with the default stream, where other libraries work unless
        # they are told otherwise. Uploads must run beside both.
        self.compute = cuda.Stream()
        self.copies = cuda.Stream(_NON_BLOCKING)
        self._stream = self.dlpack_stream = self.compute.handle
        api.create_event(byref(self._foreign_event), _NO_TIMING)

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, cuda.MemoryError)

    def allocate(self, nbytes: int) -> Memory:
        allocation = cuda.mem_alloc(nbytes)
        return Memory(int(allocation), allocation)

    def free(self, memory: Memory) -> None:
        memory.resource.free()

    def allocate_pinned(self, nbytes: int) -> Memory:
        array = cuda.pagelocked_empty((nbytes,), np.uint8)
        return Memory(array.ctypes.data, array)

    def free_pinned(self, memory: Memory) -> None:
        memory.resource.base.free()

    def upload(self, stream: Stream, handle: int, offset: int, pinned: int, nbytes: int) -> None:
        api.copy_to_device(handle + offset, pinned, nbytes, stream.handle)

    def download(self, handle: int, offset: int, address: int, nbytes: int) -> None:
        try:
            api.copy_to_host(address, handle + offset, nbytes, self._stream)
        finally:  # Even after Ctrl-C, nothing may land in memory that the caller has let go.
            self.compute.synchronize()

    def copy(
        self, handle: int, offset: int, source_handle: int, source_offset: int, nbytes: int
    ) -> None:
        api.copy_on_device(handle + offset, source_handle + source_offset, nbytes, self._stream)

    def zero(self, handle: int, offset: int, nbytes: int) -> None:
        api.set_bytes(handle + offset, 0, nbytes, self._stream)

    def finish(self) -> None:
        self.copies.synchronize()
        self.compute.synchronize()

    def new_fence(self) -> Fence:
        return self.keep(cuda.Event(_NO_TIMING))

    def record(self, fence: Fence, stream: Stream) -> None:
        fence.record(stream)

    def has_passed(self, fence: Fence) -> bool:
        return fence.query()

    def wait(self, fence: Fence) -> None:
        if not fence.query():  # Unlike the wait, this keeps the GIL.
            fence.synchronize()

    def hold(self, stream: Stream, fence: Fence) -> None:
        stream.wait_for_event(fence)

    def lead(self, consumer: int | None) -> None:
        if consumer is None:
            consumer = _DEFAULT_STREAM
        if not isinstance(consumer, int) or (consumer < 1 and consumer != _UNKNOWN_STREAM):
            raise BufferError(
                f"stream must be None, -1, 1, 2 or the handle of a CUDA stream, not {consumer!r}"
            )
        if consumer not in (_UNKNOWN_STREAM, self._stream):
            with self._foreign_lock:
                api.record_stream(self._foreign_event, self._stream)
                api.wait_for_event(consumer, self._foreign_event, 0)

    def follow(self, consumer: int | None) -> None:
        if consumer == self._stream:
            return
        with self._foreign_lock:
            if consumer in (None, _DEFAULT_STREAM):
                api.record_stream(self._foreign_event, _DEFAULT_STREAM)
            else:
                # Any other stream may have been destroyed by now, and its handle with it, while
                # its work still runs. So wait for all streams: on the card, if the driver can.
                try:
                    api.record_context(self._context.handle, self._foreign_event)
                except cuda.Error:
                    cuda.Context.synchronize()
                    return
            api.wait_for_event(self._stream, self._foreign_event, 0)

    def locate(self, pointer: int) -> int:
        """The index of the card that holds another library's memory."""
        index, context = c_int(), c_void_p()
        try:
            api.get_pointer_attribute(byref(index), _POINTER_DEVICE, pointer)
            api.get_pointer_attribute(byref(context), _POINTER_CONTEXT, pointer)
        except cuda.Error as error:
            raise BufferError(f"{pointer:#x} is not the address of CUDA memory") from error
        if context.value not in (None, self._context.handle):
            # No stream orders us with another context, such as that of `pycuda.autoinit`.
            try:
                api.push_context(context)
                cuda.Context.synchronize()
            finally:
                api.pop_context(byref(context))
        return index.value

    def build(self, source: str) -> Any:
        return self.keep(cuda.module_from_buffer(compiler.cubin(source, self._architecture)))

    def launcher(self, program: Any, name: str, codes: Sequence[str]) -> Launch:
        # What `prepared_async_call` ends in, without its work in Python.
        launch_kernel = program.get_function(name)._launch_kernel
        pack = struct.Struct("".join(codes)).pack  # Native alignment, which is CUDA's too.
        pointers = [i for i, code in enumerate(codes) if code == POINTER]
        stream, block = self.compute, (GROUP_SIZE,)

        def launch(groups: int, arguments: list[Any]) -> None:
            for i in pointers:
                tensor = arguments[i]
                arguments[i] = 0 if tensor is None else tensor.handle + tensor.offset
            launch_kernel((groups,), block, pack(*arguments), 0, stream)

        return launch

    def load_gemm(self) -> Gemm:
        return cublas.load_gemm(self.name, self._stream)
