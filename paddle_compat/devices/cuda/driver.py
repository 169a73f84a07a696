"""Memory, streams and launches on one CUDA card."""

from __future__ import annotations

import struct
import threading
from collections.abc import Callable, Sequence
from ctypes import byref, c_int, c_void_p
from typing import Any

from paddle_compat.devices.cuda import api, compiler, graphs
from paddle_compat.devices.cuda.binding import Binding, CudaStream
from paddle_compat.devices.cuda.cublas import Cublas
from paddle_compat.devices.cuda.releases import Card
from paddle_compat.devices.driver import POINTER, Driver, Fence, Gemm, Launch, RawMemory, Result
from paddle_compat.errors import DeviceError, DeviceMemoryError

_BLOCKING = 0  # CU_STREAM_DEFAULT
_NON_BLOCKING = 1  # CU_STREAM_NON_BLOCKING
_NO_TIMING = 2  # CU_EVENT_DISABLE_TIMING
_POINTER_CONTEXT = 1  # CU_POINTER_ATTRIBUTE_CONTEXT
_POINTER_DEVICE = 9  # CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
# Streams as DLPack names them. The default stream's number is also its handle in the driver.
_DEFAULT_STREAM = 1
_UNKNOWN_STREAM = -1
_HOPPER = 90


class CudaDriver(Driver):
    """Works in the card's primary context, which PyTorch and CuPy use too."""

    def __init__(self, index: int, card: Card, binding: Binding) -> None:
        name = f"cuda:{index}"
        self._card = card
        self._binding = binding
        try:
            self._context = binding.primary_context(index)
        except binding.Error as error:
            kind = DeviceMemoryError if self.is_out_of_memory(error) else DeviceError
            raise kind(f"{name} cannot be opened: {error}") from error
        super().__init__(name, card.memory_bytes, binding.Error, api.Error)
        self.enter = self._context.push
        self.leave = self._context.pop
        self._workspace: tuple[int, int] | None = None
        # Also held during a capture, which a wait for the whole context would spoil.
        self._foreign_lock = threading.RLock()
        self.call(self._create_streams)

    def _create_streams(self) -> None:
        # A blocking stream is ordered with the default stream, where other libraries work unless
        # they are told otherwise. Uploads must run beside both.
        self.compute = self._binding.new_stream(_BLOCKING)
        self.copies = self._binding.new_stream(_NON_BLOCKING)
        self._stream = self.dlpack_stream = self.compute.handle
        self._current = graphs.CurrentStream(self.compute)
        self._graphs = graphs.Graphs(self._current, self._binding.new_stream(_NON_BLOCKING))
        self._foreign_event = self.new_fence()
        self.has_graphs = graphs.are_supported()

    def tools(self) -> list[str]:
        found = compiler.find_compiler(self._card.architecture, self._card.releases)
        return [self._binding.NAME, found.name]

    def call_aside(self, action: Callable[..., Result], *arguments: Any) -> Result:
        # While PyTorch captures a graph, a thread that is not relaxed spoils the capture by
        # allocating, or even by asking whether an event has passed.
        def relaxed() -> Result:
            mode = byref(c_int(graphs.RELAXED))
            try:
                api.exchange_capture_mode(mode)
                return action(*arguments)
            finally:
                api.exchange_capture_mode(mode)

        return self.call(relaxed) if self.has_graphs else self.call(action, *arguments)

    def is_out_of_memory(self, error: Exception) -> bool:
        if isinstance(error, api.Error):
            return error.status == api.OUT_OF_MEMORY
        return self._binding.is_out_of_memory(error)

    def allocate(self, nbytes: int) -> RawMemory:
        return self._binding.allocate(nbytes)

    def free(self, memory: RawMemory) -> None:
        self._binding.free(memory)

    def allocate_pinned(self, nbytes: int) -> RawMemory:
        try:
            return self._binding.allocate_pinned(nbytes)
        except self._binding.Error as error:
            # When the system refuses to pin that much, the driver may call the size invalid.
            if "invalid argument" not in str(error):
                raise
            raise DeviceMemoryError(f"{self.name}: {error}") from error

    def free_pinned(self, memory: RawMemory) -> None:
        self._binding.free_pinned(memory)

    def upload(
        self, stream: CudaStream, handle: int, offset: int, pinned: int, nbytes: int
    ) -> None:
        api.copy_to_device(handle + offset, pinned, nbytes, stream.handle)

    def download(self, handle: int, offset: int, address: int, nbytes: int) -> None:
        try:
            api.copy_to_host(address, handle + offset, nbytes, self._stream)
        finally:  # Even after Ctrl-C, nothing may land in memory that the caller has let go.
            self.compute.synchronize()

    def copy(
        self, handle: int, offset: int, source_handle: int, source_offset: int, nbytes: int
    ) -> None:
        stream = self._current.stream.handle
        api.copy_on_device(handle + offset, source_handle + source_offset, nbytes, stream)

    def zero(self, handle: int, offset: int, nbytes: int) -> None:
        api.set_bytes(handle + offset, 0, nbytes, self._current.stream.handle)

    def finish(self) -> None:
        self.copies.synchronize()
        self.compute.synchronize()
        self._graphs.sweep()

    def new_fence(self) -> Fence:
        event = c_void_p()
        api.create_event(byref(event), _NO_TIMING)
        return event

    def record(self, fence: Fence, stream: CudaStream) -> None:
        api.record_stream(fence, stream.handle)

    def has_passed(self, fence: Fence) -> bool:
        return api.query_event(fence) != api.NOT_READY

    def wait(self, fence: Fence) -> None:
        if not self.has_passed(fence):  # Unlike the wait, this keeps the GIL.
            api.synchronize_event(fence)

    def hold(self, stream: CudaStream, fence: Fence) -> None:
        api.wait_for_event(stream.handle, fence, 0)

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
                except api.Error:
                    api.synchronize_context()
                    return
            api.wait_for_event(self._stream, self._foreign_event, 0)

    def locate(self, pointer: int) -> int:
        """The index of the card that holds another library's memory."""
        index, context = c_int(), c_void_p()
        try:
            api.get_pointer_attribute(byref(index), _POINTER_DEVICE, pointer)
            api.get_pointer_attribute(byref(context), _POINTER_CONTEXT, pointer)
        except api.Error as error:
            raise BufferError(f"{pointer:#x} is not the address of CUDA memory") from error
        if context.value not in (None, self._context.handle):
            # No stream orders us with another context, such as that of `pycuda.autoinit`.
            try:
                api.push_context(context)
                api.synchronize_context()
            finally:
                api.pop_context(byref(context))
        return index.value

    def build(self, source: str) -> Any:
        image = compiler.cubin(source, self._card.architecture, self._card.releases)
        return self.keep(self._binding.load_module(image))

    def launcher(self, program: Any, name: str, codes: Sequence[str]) -> Launch:
        kernel = self._binding.load_kernel(program, name)
        pack = struct.Struct("".join(codes)).pack  # Native alignment, which is CUDA's too.
        pointers = [i for i, code in enumerate(codes) if code == POINTER]
        current = self._current

        def launch(groups: int, arguments: list[Any]) -> None:
            for i in pointers:
                tensor = arguments[i]
                arguments[i] = 0 if tensor is None else tensor.handle + tensor.offset
            kernel(groups, pack(*arguments), current.stream)

        return launch

    def capture(self, issue: Callable[[], object]) -> Callable[[], object]:
        with self._foreign_lock:
            return self._graphs.capture(issue)

    def load_gemm(self) -> Gemm:
        def stream() -> int:
            return self._current.stream.handle

        return Cublas(self.name, self._card.releases, stream, self._blas_workspace).gemm

    def _blas_workspace(self) -> tuple[int, int]:
        """The address and size of a block as large as NVIDIA recommends."""
        if self._workspace is None:
            nbytes = (32 if self._card.capability >= _HOPPER else 4) << 20
            self._workspace = self.keep(self.allocate(nbytes)).handle, nbytes
        return self._workspace
