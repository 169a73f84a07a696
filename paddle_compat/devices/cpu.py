"""The host as a device."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

import numpy as np

from paddle_compat import _compute
from paddle_compat.devices import plans
from paddle_compat.devices.base import Device, Kernels, Plan, Queue, Variable
from paddle_compat.devices.numpy_blas import find_blas
from paddle_compat.devices.tensor import FLOAT, INT, ITEM_SIZE, Tensor

_ALIGNMENT = 64
_LANES = (0, 8, 16)  # by instruction set


class HostAllocation:
    __slots__ = ("_bytes", "handle")

    def __init__(self, nbytes: int) -> None:
        self._bytes = np.empty(nbytes + _ALIGNMENT, np.uint8)
        start = _compute.address_of(self._bytes)
        self.handle = start + -start % _ALIGNMENT
        _compute.keep_if_recording(self)  # Zeroing and copying name it only by its address.


def host_view(tensor: Tensor) -> np.ndarray:
    """The memory of a CPU tensor as an array, which keeps that memory alive."""
    if tensor.device.is_gpu:
        raise ValueError(f"{tensor} is not in host memory")
    plans.depends_on_data()
    if not tensor.size:
        return np.empty(tensor.shape, tensor.dtype)
    return np.asarray(_ArraySource(tensor))


class _ArraySource:
    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor
        self.__array_interface__ = {
            "version": 3,
            "data": (tensor.handle + tensor.offset, False),
            "shape": tensor.shape,
            "strides": (tensor.stride * ITEM_SIZE, ITEM_SIZE),
            "typestr": tensor.dtype.str,
        }


def _numpy_gemm(
    a: Tensor, b: Tensor, out: Tensor, trans_a: bool, trans_b: bool, alpha: float, beta: float
) -> None:
    """For a NumPy whose BLAS cannot be called directly."""
    left, right, result = host_view(a), host_view(b), host_view(out)
    product = alpha * ((left.T if trans_a else left) @ (right.T if trans_b else right))
    result[...] = product + beta * result if beta else product


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class _Recording:
    """A queue that only notes its calls, for a native thread to make later."""

    def __init__(self, device: Device) -> None:
        calls: list[tuple[Callable[..., None], tuple[object, ...]]] = []

        def noted(function: Callable[..., None]) -> Callable[..., None]:
            return lambda *args: calls.append((function, args))

        self.calls = calls
        self.kernels = Kernels(lambda name: noted(getattr(device.kernels, name)))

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
        self.calls.append((_compute.gemm, (a, b, out, trans_a, trans_b, alpha, beta)))


class _NativePlan:
    def __init__(self, work: Callable[[], object]) -> None:
        self._kept: list[object] = []
        self._tape = _compute.record(work, self._kept)

    def replay(self) -> None:
        _compute.replay(self._tape)


class CpuDevice(Device):
    block_values = 2**16  # 256 KB, which stays in a core's own cache
    most_jobs = 16

    def __init__(self) -> None:
        super().__init__("cpu")
        self._trainer_count = 0
        self._gemm: Callable[..., None] = _numpy_gemm
        if blas := find_blas():
            _compute.bind_blas(*blas)
            self._gemm = _compute.gemm
        _compute.bind(self, FLOAT, INT, Variable)
        self.limit_instruction_set(len(_LANES) - 1)

    def limit_instruction_set(self, highest: int) -> int:
        """Use no more than 0 (baseline), 1 (AVX2) or 2 (AVX-512); returns the one now in use.

        It is for tests, and networks that were made before the call must not be used after it.
        """
        chosen = _compute.limit_instruction_set(highest)
        self.lanes = _LANES[chosen]
        return chosen

    def use_threads(self, trainer_count: int) -> None:
        """Split operations over that many threads, or over `OMP_NUM_THREADS` if that is more.

        There are never more threads than cores that this process may use.
        """
        if trainer_count != self._trainer_count:
            self._trainer_count = trainer_count
            asked = os.environ.get("OMP_NUM_THREADS", "")
            threads = max(trainer_count, int(asked) if asked.isdecimal() else 1)
            self.threads = min(threads, _usable_cores())
            _compute.set_threads(self.threads)

    def allocate(self, nbytes: int) -> HostAllocation:
        return HostAllocation(nbytes)

    def write(self, handle: int, offset: int, source_address: int, nbytes: int) -> None:
        plans.depends_on_data()
        _compute.copy_bytes(handle + offset, source_address, nbytes)

    def read(self, handle: int, offset: int, target_address: int, nbytes: int) -> None:
        plans.depends_on_data()
        _compute.copy_bytes(target_address, handle + offset, nbytes)

    def copy(
        self, handle: int, offset: int, source_handle: int, source_offset: int, nbytes: int
    ) -> None:
        _compute.copy_bytes(handle + offset, source_handle + source_offset, nbytes)

    def zero(self, handle: int, offset: int, nbytes: int) -> None:
        _compute.zero_bytes(handle + offset, nbytes)

    def synchronize(self) -> None:
        """Host work is complete when its call returns."""

    def load_kernel(self, name: str) -> Callable[..., None]:
        return _compute.load_kernel(name)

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
        self._gemm(a, b, out, trans_a, trans_b, alpha, beta)

    def record(self, work: Callable[[], object]) -> Plan:
        return _NativePlan(work)

    def refill(self, pairs: Sequence[tuple[Tensor, Tensor]]) -> None:
        for target, source in pairs:
            if source.device is self:  # The usual case, and a microsecond counts here.
                address = source.handle + source.offset
                _compute.copy_bytes(target.handle + target.offset, address, target.nbytes)
            else:
                target.copy_from(source)

    def side_by_side(self, jobs: Sequence[Callable[[Queue], None]]) -> None:
        # Native threads cannot call NumPy. And a single job would leave the other threads idle,
        # so it runs directly, where each of its operations is split over them.
        if self._gemm is _numpy_gemm or (len(jobs) == 1 and self.threads > 1):
            super().side_by_side(jobs)
            return
        recordings = [_Recording(self) for _ in jobs]
        for job, recording in zip(jobs, recordings, strict=True):
            job(recording)
        _compute.run_side_by_side(*(recording.calls for recording in recordings))


CPU = CpuDevice()
