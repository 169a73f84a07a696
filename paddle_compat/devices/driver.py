"""What CUDA and OpenCL each supply, and the one door through which they are called."""

from __future__ import annotations

import atexit
import ctypes
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from paddle_compat.devices.discovery import USE_SPAWN
from paddle_compat.devices.tensor import Tensor
from paddle_compat.errors import DeviceError, DeviceMemoryError

Result = TypeVar("Result")
Stream = Any
Fence = Any
"""A reusable mark in a stream. One that was never recorded counts as passed."""

Launch = Callable[[int, list[Any]], None]
Gemm = Callable[[Tensor, Tensor, Tensor, bool, bool, float, float], None]
"""Takes the arguments of `Device.gemm`, with no empty dimension."""

GROUP_SIZE = 256
"""Threads in each group of every kernel. One size for all, since PoCL compiles once per size."""

POINTER = "P"
"""Among a kernel's `struct` format codes: a `Tensor` or `None`."""

_EXIT_PATIENCE_SECONDS = 30


class RawMemory(NamedTuple):
    """One allocation of the driver. The handle of pinned memory is its host address."""

    handle: int
    resource: Any


class Driver(ABC):
    """A GPU with two streams: `compute` for all work, and `copies` for uploads beside it.

    The abstract methods may be used only from within `call`.
    """

    compute: Stream
    copies: Stream
    dlpack_stream: int | None = None
    """How `compute` is named to another library's `__dlpack__`."""

    has_graphs = False

    def __init__(self, name: str, memory_bytes: int, *error_types: type[Exception]) -> None:
        self.name = name
        self.memory_bytes = memory_bytes
        self._error_types = error_types
        self._callers: list[None] = []
        self._restricted = False
        self._exiting_thread: int | None = None
        self._kept: list[object] = []
        # Driver objects warn, hang or abort when they are destroyed on the wrong thread, in a
        # forked child or late in shutdown. So they all hang on this object, which never goes.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        os.register_at_fork(after_in_child=self._restrict)
        atexit.register(self._shut_down)

    def call(self, action: Callable[..., Result], *arguments: Any) -> Result:
        """Run `action` with the GPU current on this thread, and raise its errors as ours."""
        # Each undoing call comes first in its `finally`, so that Ctrl-C cannot skip it.
        try:
            self._callers.append(None)
            if self._restricted:
                self.check_process()
            try:
                self.enter()
                return action(*arguments)
            finally:
                self.leave()
        except self._error_types as error:
            kind = DeviceMemoryError if self.is_out_of_memory(error) else DeviceError
            raise kind(f"{self.name}: {error}") from error
        finally:
            self._callers.pop()

    def call_aside(self, action: Callable[..., Result], *arguments: Any) -> Result:
        """Like `call`, for work that runs on a thread beside another library's."""
        return self.call(action, *arguments)

    def check_process(self) -> None:
        """Refuse a forked child, and end a background thread that outlives the program."""
        if not self._restricted:
            return
        if self._exiting_thread is None:
            raise DeviceError(USE_SPAWN)
        if self._exiting_thread != threading.get_ident():
            raise SystemExit

    def keep(self, resource: Result) -> Result:
        """Hold a driver object for as long as the process lives."""
        self._kept.append(resource)
        return resource

    def _restrict(self) -> None:
        self._restricted = True

    def _shut_down(self) -> None:
        """See every other thread out: one that wakes inside the driver during exit aborts."""
        if self._restricted:
            return
        self._exiting_thread = threading.get_ident()
        self._restrict()
        deadline = time.monotonic() + _EXIT_PATIENCE_SECONDS
        while self._callers and time.monotonic() < deadline:
            time.sleep(0.001)
        with suppress(DeviceError):  # A GPU that has failed has no work left to wait for.
            self.call(self.finish)

    enter: Callable[[], object]
    leave: Callable[[], object]
    """Make the GPU current on this thread, and undo that."""

    @abstractmethod
    def tools(self) -> list[str]:
        """The names of the binding and, where there is a choice, of the compiler."""

    @abstractmethod
    def is_out_of_memory(self, error: Exception) -> bool: ...

    @abstractmethod
    def allocate(self, nbytes: int) -> RawMemory: ...

    @abstractmethod
    def free(self, memory: RawMemory) -> None: ...

    @abstractmethod
    def allocate_pinned(self, nbytes: int) -> RawMemory: ...

    @abstractmethod
    def free_pinned(self, memory: RawMemory) -> None: ...

    @abstractmethod
    def upload(self, stream: Stream, handle: int, offset: int, pinned: int, nbytes: int) -> None:
        """Queue a copy from pinned memory, which must stay as it is until the copy has run."""

    @abstractmethod
    def download(self, handle: int, offset: int, address: int, nbytes: int) -> None:
        """Copy to any host memory after the work in `compute`, and wait for it."""

    @abstractmethod
    def copy(
        self, handle: int, offset: int, source_handle: int, source_offset: int, nbytes: int
    ) -> None: ...

    @abstractmethod
    def zero(self, handle: int, offset: int, nbytes: int) -> None: ...

    @abstractmethod
    def finish(self) -> None:
        """Wait for both streams."""

    @abstractmethod
    def new_fence(self) -> Fence: ...

    @abstractmethod
    def record(self, fence: Fence, stream: Stream) -> None:
        """Move the fence to the present end of the stream."""

    @abstractmethod
    def has_passed(self, fence: Fence) -> bool: ...

    @abstractmethod
    def wait(self, fence: Fence) -> None:
        """Make the host wait for the fence."""

    @abstractmethod
    def hold(self, stream: Stream, fence: Fence) -> None:
        """Make later work in the stream wait for the fence."""

    @abstractmethod
    def lead(self, consumer: int | None) -> None:
        """Make another library's stream, as DLPack names it, wait for the work in `compute`."""

    @abstractmethod
    def follow(self, consumer: int | None) -> None:
        """Make later work in `compute` wait for what another library has queued on its stream."""

    @abstractmethod
    def build(self, source: str) -> Any:
        """Compile and load a program."""

    @abstractmethod
    def launcher(self, program: Any, name: str, codes: Sequence[str]) -> Launch:
        """`launch(groups, arguments)` for a kernel whose parameters have these `struct` codes.

        The launcher may change the list of arguments.
        """

    def capture(self, issue: Callable[[], object]) -> Callable[[], object]:
        """If `has_graphs`: one function that queues all the work which `issue` asks for.

        That may be launches, products, `copy` and `zero`. None of it runs now.
        """
        raise DeviceError(f"{self.name} has no graphs")

    @abstractmethod
    def load_gemm(self) -> Gemm:
        """The vendor's matrix product; a `DeviceError` says why there is none."""
