"""The interface that every device implements.

Memory is named by a handle and a byte offset. A handle is an address on the CPU and on CUDA, and
a `cl_mem` on OpenCL. All work on one device runs in the order in which it was asked for.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from paddle_compat.devices.tensor import FLOAT, INT, ITEM_SIZE, Tensor


class Allocation(Protocol):
    """Device memory, which is given back when the last reference to this object goes."""

    @property
    def handle(self) -> int: ...


class Plan(Protocol):
    """Device calls that were recorded once. It keeps the memory that they use alive."""

    def replay(self) -> None: ...


class Variable:
    """A number for a kernel, which a plan finds anew in each replay as `function(*args)`."""

    __slots__ = ("_args", "_function")

    def __init__(self, function: Callable[..., float], *args: object) -> None:
        self._function = function
        self._args = args

    def __float__(self) -> float:
        return float(self._function(*self._args))

    def __index__(self) -> int:
        return int(self._function(*self._args))


class Kernels:
    """A device's kernels by name: `kernels.add_bias(rows, cols, values, bias)`."""

    def __init__(self, load: Callable[[str], Callable[..., None]]) -> None:
        self._load = load

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("_"):
            raise AttributeError(name)
        kernel = self._load(name)
        setattr(self, name, kernel)
        return kernel


class Queue(Protocol):
    """Takes kernel launches and matrix products, and runs them in order. A device is one."""

    @property
    def kernels(self) -> Kernels: ...

    @property
    def gemm(self) -> Callable[..., None]: ...


class Device(ABC):
    """Memory, kernels and matrix products on the CPU or on one GPU."""

    # For work that is cut into blocks: how many values a block should hold, how many jobs
    # `side_by_side` runs at once now, and how many it is worth planning for.
    block_values = 2**24
    threads = 1
    most_jobs = 1
    # The most values of scratch memory that one block may take.
    most_scratch = 2**24
    # The floats in a vector, if the device has the routines of `swig/compute/wide`; else 0.
    lanes = 0
    # A recurrent layer with up to this many weights runs its whole time loop in one kernel.
    most_looped_weights = 0

    def __init__(self, kind: str, index: int = 0) -> None:
        self.kind = kind
        self.index = index
        self.is_gpu = kind != "cpu"
        self.name = f"{kind}:{index}" if self.is_gpu else kind
        self.kernels = Kernels(self.load_kernel)

    def __repr__(self) -> str:
        return f"<device {self.name}>"

    @abstractmethod
    def allocate(self, nbytes: int) -> Allocation:
        """Uninitialised memory; `nbytes` may be 0."""

    @abstractmethod
    def write(self, handle: int, offset: int, source_address: int, nbytes: int) -> None:
        """Copy from the host. The source may be reused as soon as this returns."""

    @abstractmethod
    def read(self, handle: int, offset: int, target_address: int, nbytes: int) -> None:
        """Copy to the host, and wait until the bytes are there."""

    @abstractmethod
    def copy(
        self, handle: int, offset: int, source_handle: int, source_offset: int, nbytes: int
    ) -> None:
        """Copy within the device. The two ranges must not overlap."""

    @abstractmethod
    def zero(self, handle: int, offset: int, nbytes: int) -> None:
        """Fill with zero bytes."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for all the work asked for so far."""

    @abstractmethod
    def load_kernel(self, name: str) -> Callable[..., None]:
        """The launcher of a kernel in `swig/kernels`; `kernel_source` describes its arguments."""

    @abstractmethod
    def gemm(
        self,
        a: Tensor,
        b: Tensor,
        out: Tensor,
        trans_a: bool = False,
        trans_b: bool = False,
        alpha: float = 1.0,
        beta: float = 0.0,
    ) -> None:
        """`out = alpha * op(a) @ op(b) + beta * out`, row-major, honouring each `stride`.

        Any dimension may be 0. With `beta == 0`, `out` is not read.
        """

    def side_by_side(self, jobs: Sequence[Callable[[Queue], None]]) -> None:
        """Run what each job asks of its queue. No job may write what another reads or writes."""
        for job in jobs:
            job(self)

    def record(self, work: Callable[[], object]) -> Plan | None:
        """Do `work`, and return a plan of this thread's kernels, products, copies and zeroing.

        A replay makes the same calls on the same memory. There is no plan if the device cannot make
        one, or if `work` exchanged values with the host. Call this through `plans.record`.
        """
        work()
        return None

    def refill(self, pairs: Sequence[tuple[Tensor, Tensor]]) -> None:
        """Give each of a plan's input tensors the values of a tensor that may be on any device."""
        for target, source in pairs:
            target.copy_from(source)

    def empty(self, rows: int, cols: int, dtype: np.dtype = FLOAT) -> Tensor:
        allocation = self.allocate(rows * cols * ITEM_SIZE)
        return Tensor(self, allocation, allocation.handle, 0, rows, cols, dtype)

    def zeros(self, rows: int, cols: int, dtype: np.dtype = FLOAT) -> Tensor:
        tensor = self.empty(rows, cols, dtype)
        tensor.zero()
        return tensor

    def from_host(self, values: ArrayLike) -> Tensor:
        """A copy of `values`: int32 if they are integers, else float32. A vector is a column."""
        array = np.atleast_1d(np.asarray(values))
        dtype = INT if array.dtype.kind in "iu" else FLOAT
        tensor = self.empty(len(array), math.prod(array.shape[1:]), dtype)
        tensor.write(array)
        return tensor
