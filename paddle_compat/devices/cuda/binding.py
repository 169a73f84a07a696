"""What the back end takes from a Python binding of the driver: contexts, memory, streams, kernels.

`with_pycuda` and `with_cuda_bindings` are modules of this shape. The other calls are in `api`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from paddle_compat.devices.driver import RawMemory


class CudaContext(NamedTuple):
    """`push` and `pop` are native callables, so that Ctrl-C cannot fall before their work."""

    handle: int
    push: Callable[[], object]
    pop: Callable[[], object]


class CudaStream(NamedTuple):
    handle: int
    synchronize: Callable[[], object]
    resource: Any


Kernel = Callable[[int, bytes, CudaStream], None]
"""Takes the number of groups, the packed arguments, and the stream."""


class Binding(Protocol):
    NAME: str

    @property
    def Error(self) -> type[Exception]: ...

    def is_out_of_memory(self, error: Exception) -> bool: ...

    def primary_context(self, index: int) -> CudaContext: ...

    def new_stream(self, flags: int) -> CudaStream: ...

    def allocate(self, nbytes: int) -> RawMemory: ...

    def free(self, memory: RawMemory) -> None: ...

    def allocate_pinned(self, nbytes: int) -> RawMemory: ...

    def free_pinned(self, memory: RawMemory) -> None: ...

    def load_module(self, image: bytes) -> Any: ...

    def load_kernel(self, module: Any, name: str) -> Kernel: ...
