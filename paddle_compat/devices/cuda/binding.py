"""What the back end takes from a Python binding of the driver: contexts, memory, streams, kernels.

`with_pycuda` and `with_cuda_bindings` are modules of this shape. The other calls are in `api`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from paddle_compat.devices.driver import Memory


class Context(NamedTuple):
    """`push` and `pop` are native callables, so that Ctrl-C cannot fall before their work."""

    handle: int
    push: Callable[[], object]
    pop: Callable[[], object]


class Stream(NamedTuple):
    handle: int
    synchronize: Callable[[], object]
    resource: Any


Kernel = Callable[[int, bytes, Stream], None]
"""Takes the number of groups, the packed arguments, and the stream."""


class Binding(Protocol):
    NAME: str

    @property
    def Error(self) -> type[Exception]: ...

    def is_out_of_memory(self, error: Exception) -> bool: ...

    def primary_context(self, index: int) -> Context: ...

    def new_stream(self, flags: int) -> Stream: ...

    def allocate(self, nbytes: int) -> Memory: ...

    def free(self, memory: Memory) -> None: ...

    def allocate_pinned(self, nbytes: int) -> Memory: ...

    def free_pinned(self, memory: Memory) -> None: ...

    def load_module(self, image: bytes) -> Any: ...

    def load_kernel(self, module: Any, name: str) -> Kernel: ...
