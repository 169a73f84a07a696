"""Memory, queues and launches on one OpenCL device."""

from __future__ import annotations

import ctypes
import threading
import warnings
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from paddle_compat.devices.driver import (
    GROUP_SIZE,
    POINTER,
    Driver,
    Gemm,
    Launch,
    RawMemory,
    Stream,
)
from paddle_compat.devices.opencl import clblast
from paddle_compat.devices.tensor import ITEM_SIZE
from paddle_compat.errors import DeviceError, DeviceMemoryError

_DTYPES = {"f": np.float32, "i": np.int32, "q": np.int64, "I": np.uint32}
_ZERO_WORD = np.zeros(1, np.uint32)
_ZERO_BYTE = np.zeros(1, np.uint8)
_WRITABLE = 0x200  # PyBUF_WRITE
# NVIDIA's OpenCL can hang when it fills 2 GiB or more at once.
_LONGEST_FILL = 1 << 30

_memory_view = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)


class Marker:
    """A fence. OpenCL events cannot be recorded twice, so this holds the latest."""

    __slots__ = ("event",)

    def __init__(self) -> None:
        self.event: Any = None


def _is_over(event: Any) -> bool:
    return event.command_execution_status <= cl.command_execution_status.COMPLETE


class OpenClDriver(Driver):
    def __init__(self, name: str, device: Any) -> None:
        if device.max_work_group_size < GROUP_SIZE:
            raise DeviceError(
                f"{name} ({device.name}) runs groups of {device.max_work_group_size} work items, "
                f"but the kernels need {GROUP_SIZE}"
            )
        try:
            self._context = cl.Context([device])
            self.compute = cl.CommandQueue(self._context)
            self.copies = cl.CommandQueue(self._context)
        except cl.Error as error:
            raise DeviceError(f"{name} ({device.name}) cannot be opened: {error}") from error
        super().__init__(name, device.global_mem_size, cl.Error)
        # No context is ever current in OpenCL.
        self.enter = self.leave = tuple
        self._largest_buffer = device.max_mem_alloc_size
        self.buffers: dict[int, Any] = {0: None}
        self._lock = threading.RLock()
        self._allocated_bytes = 0
        # PyOpenCL waits when the event of a transfer is dropped, so each is held until it is over.
        self._transfers: deque[Any] = deque()

    def tools(self) -> list[str]:
        return ["PyOpenCL"]

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, cl.MemoryError)

    def allocate(self, nbytes: int) -> RawMemory:
        self._check_room(nbytes, self.memory_bytes - self._allocated_bytes)
        buffer = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, nbytes)
        # Drivers allocate on first use. Use it now, while a failure can still be handled.
        undefined = cl.mem_migration_flags.CONTENT_UNDEFINED
        cl.enqueue_migrate_mem_objects(self.compute, [buffer], undefined)
        self.compute.finish()
        with self._lock:
            self._allocated_bytes += nbytes
        self.buffers[buffer.int_ptr] = buffer
        return RawMemory(buffer.int_ptr, buffer)

    def free(self, memory: RawMemory) -> None:
        buffer = self.buffers.pop(memory.handle)
        with self._lock:
            self._allocated_bytes -= buffer.size
        buffer.release()

    def allocate_pinned(self, nbytes: int) -> RawMemory:
        self._check_room(nbytes, self.memory_bytes)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
        buffer = cl.Buffer(self._context, flags, nbytes)
        access = cl.map_flags.READ | cl.map_flags.WRITE
        array, _ = cl.enqueue_map_buffer(self.copies, buffer, access, 0, (nbytes,), np.uint8)
        return RawMemory(array.ctypes.data, (buffer, array))

    def free_pinned(self, memory: RawMemory) -> None:
        buffer, array = memory.resource
        array.base.release(self.copies).wait()
        buffer.release()

    def _check_room(self, nbytes: int, room: int) -> None:
        if nbytes > min(room, self._largest_buffer):
            raise DeviceMemoryError(
                f"{self.name} has {room:,} bytes free, in buffers of up to {self._largest_buffer:,}"
            )

    def upload(self, stream: Stream, handle: int, offset: int, pinned: int, nbytes: int) -> None:
        source = _memory_view(pinned, nbytes, _WRITABLE)
        target = self.buffers[handle]
        event = cl.enqueue_copy(stream, target, source, dst_offset=offset, is_blocking=False)
        with self._lock:
            self._transfers.append(event)
            while self._transfers and _is_over(self._transfers[0]):
                self._transfers.popleft()

    def download(self, handle: int, offset: int, address: int, nbytes: int) -> None:
        target = _memory_view(address, nbytes, _WRITABLE)
        cl.enqueue_copy(self.compute, target, self.buffers[handle], src_offset=offset)

    def copy(
        self, handle: int, offset: int, source_handle: int, source_offset: int, nbytes: int
    ) -> None:
        cl.enqueue_copy(
            self.compute,
            self.buffers[handle],
            self.buffers[source_handle],
            byte_count=nbytes,
            src_offset=source_offset,
            dst_offset=offset,
        )

    def zero(self, handle: int, offset: int, nbytes: int) -> None:
        pattern = _ZERO_BYTE if (offset | nbytes) % ITEM_SIZE else _ZERO_WORD
        buffer, end = self.buffers[handle], offset + nbytes
        for start in range(offset, end, _LONGEST_FILL):
            length = min(_LONGEST_FILL, end - start)
            cl.enqueue_fill_buffer(self.compute, buffer, pattern, start, length)

    def finish(self) -> None:
        self.copies.finish()
        self.compute.finish()

    def new_fence(self) -> Marker:
        return Marker()

    def record(self, fence: Marker, stream: Stream) -> None:
        fence.event = cl.enqueue_marker(stream)
        # Another queue may wait only for commands that have been submitted.
        stream.flush()

    def has_passed(self, fence: Marker) -> bool:
        return fence.event is None or _is_over(fence.event)

    def wait(self, fence: Marker) -> None:
        if not self.has_passed(fence):
            fence.event.wait()

    def hold(self, stream: Stream, fence: Marker) -> None:
        if not self.has_passed(fence):
            cl.enqueue_barrier(stream, wait_for=[fence.event])

    def lead(self, consumer: int | None) -> None:
        if consumer not in (None, -1):
            raise BufferError(f"an OpenCL export takes stream=None, not {consumer!r}")
        self.compute.finish()

    def follow(self, consumer: int | None) -> None:
        """DLPack names no OpenCL queue, so a consumer finishes its work before it lets go."""

    def build(self, source: str) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            return self.keep(cl.Program(self._context, source).build())

    def launcher(self, program: Any, name: str, codes: Sequence[str]) -> Launch:
        kernel = self.keep(cl.Kernel(program, name))
        dtypes: list[Any] = []
        for code in codes:
            dtypes += [None, np.int64] if code == POINTER else [_DTYPES[code]]
        kernel.set_scalar_arg_dtypes(dtypes)
        # From the back, since each pointer becomes two arguments.
        pointers = [i for i, code in enumerate(codes) if code == POINTER][::-1]
        buffers, queue, lock = self.buffers, self.compute, self._lock

        def launch(groups: int, arguments: list[Any]) -> None:
            for i in pointers:
                tensor = arguments[i]
                if tensor is None:
                    arguments.insert(i + 1, 0)
                else:
                    arguments[i : i + 1] = buffers[tensor.handle], tensor.offset // ITEM_SIZE
            with lock:  # The arguments are state of the kernel, which all threads share.
                kernel(queue, (groups * GROUP_SIZE,), (GROUP_SIZE,), *arguments)

        return launch

    def load_gemm(self) -> Gemm:
        return clblast.load_gemm(self.name, self.compute.int_ptr)
