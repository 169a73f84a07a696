"""A GPU as a device, on either driver."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from paddle_compat.devices import tiled_gemm
from paddle_compat.devices.adoption import AdoptedMemory
from paddle_compat.devices.base import Device
from paddle_compat.devices.driver import Driver, Gemm, Result
from paddle_compat.devices.gpu_kernels import KernelLibrary
from paddle_compat.devices.gpu_plans import Call, GpuPlan, Recorder
from paddle_compat.devices.pools import ComputePool, Loan, PinnedPool, UploadPool
from paddle_compat.devices.staging import StagingRing
from paddle_compat.devices.tensor import FLOAT, ITEM_SIZE, Tensor
from paddle_compat.errors import DeviceError, DeviceMemoryError

_LARGEST_ALLOCATION = 1 << 62
_LARGEST_BLAS_SIZE = (1 << 31) - 1
# A convolution unfolds this share of the device's memory at once, up to 1 GiB.
_MEMORY_PER_PANEL = 32
_LARGEST_PANEL_VALUES = 1 << 28


@dataclass
class Counters:
    """How often bytes have crossed between the host and a GPU."""

    uploads: int = 0  # batches, on the copy stream
    writes: int = 0
    reads: int = 0


class GpuDevice(Device):
    """All work goes to one stream, in the order in which the threads of the process ask for it."""

    most_looped_weights = 2**18  # an LSTM of 256 units

    def __init__(self, kind: str, index: int, driver: Driver) -> None:
        super().__init__(kind, index)
        self.driver = driver
        self.counters = Counters()
        self.dlpack_stream = driver.dlpack_stream
        self.check_process = driver.check_process
        affordable = driver.memory_bytes // _MEMORY_PER_PANEL // ITEM_SIZE
        self.block_values = self.most_scratch = min(affordable, _LARGEST_PANEL_VALUES)
        self._call = driver.call
        self._recorder = Recorder()
        self._compute_pool = ComputePool(driver, self.release_spare_memory)
        self.upload_pool = UploadPool(driver, self.release_spare_memory)
        self.pinned_pool = PinnedPool(driver, self.release_spare_memory)
        self._pools = (self._compute_pool, self.upload_pool, self.pinned_pool)
        self._library = KernelLibrary(self, driver, self._recorder, self._call_with_room)
        driver.keep(self)
        self._staging = driver.call(StagingRing, driver)
        self._adopted = driver.call(AdoptedMemory, driver)

    @property
    def live_allocations(self) -> int:
        """The blocks of GPU and pinned memory that the driver has given us, in use or spare."""
        return sum(len(pool.blocks) for pool in self._pools)

    @property
    def allocations_in_use(self) -> int:
        return sum(pool.loans for pool in self._pools)

    @property
    def driver_allocations(self) -> int:
        """How often the driver has been asked for memory."""
        return sum(pool.driver_allocations for pool in self._pools)

    def allocate(self, nbytes: int) -> Loan:
        if not 0 <= nbytes <= _LARGEST_ALLOCATION:
            raise DeviceMemoryError(f"{self.name} cannot allocate {nbytes:,} bytes")
        return self._compute_pool.take(nbytes)

    def release_spare_memory(self) -> None:
        """Give back to the driver all that is kept only for reuse."""
        self.synchronize()
        for pool in self._pools:
            pool.release_spare()

    def _call_with_room(self, action: Callable[..., Result], *arguments: Any) -> Result:
        """For what makes the driver or a library allocate by itself."""
        try:
            return self._call(action, *arguments)
        except DeviceMemoryError:
            self.release_spare_memory()
            return self._call(action, *arguments)

    def record(self, work: Callable[[], object]) -> GpuPlan | None:
        recording = self._recorder.record(work)
        if not recording.can_repeat:
            return None
        return GpuPlan(self, self.driver, self._recorder, recording)

    def _queue(self, handles: tuple[int, ...], action: Callable[..., None], *values: Any) -> None:
        """Queue an action that names its memory by these handles, or else by tensors."""
        recording = self._recorder.recording
        if recording is not None:
            loans = [self._compute_pool.loan_of(h) or self.upload_pool.loan_of(h) for h in handles]
            recording.can_repeat &= None not in loans  # Another library's memory cannot be held.
            recording.owners += loans
            recording.calls.append(Call(action, values))
        self._call(action, *values)

    def write(self, handle: int, offset: int, source_address: int, nbytes: int) -> None:
        if nbytes:
            self._recorder.spoil()
            self._call(self._staging.write, handle, offset, int(source_address), int(nbytes))
            self.counters.writes += 1

    def read(self, handle: int, offset: int, target_address: int, nbytes: int) -> None:
        if nbytes:
            self._recorder.spoil()
            self._call(self.driver.download, handle, offset, int(target_address), nbytes)
            self.counters.reads += 1
            self._call(self._adopted.sweep)

    def copy(
        self, handle: int, offset: int, source_handle: int, source_offset: int, nbytes: int
    ) -> None:
        if nbytes:
            ranges = (handle, offset, source_handle, source_offset, nbytes)
            self._queue((handle, source_handle), self.driver.copy, *ranges)

    def zero(self, handle: int, offset: int, nbytes: int) -> None:
        if nbytes:
            self._queue((handle,), self.driver.zero, handle, offset, nbytes)

    def synchronize(self) -> None:
        self._recorder.spoil()
        self._call(self._adopted.sweep)
        self._call(self.driver.finish)
        self._call(self._adopted.sweep)

    def load_kernel(self, name: str) -> Callable[..., None]:
        return self._library.load(name)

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
        for tensor in (a, b, out):
            if tensor.device is not self or tensor.dtype != FLOAT:
                raise TypeError(f"expected a float32 tensor on {self.name}, got {tensor!r}")
        m, k = (a.cols, a.rows) if trans_a else (a.rows, a.cols)
        inner, n = (b.cols, b.rows) if trans_b else (b.rows, b.cols)
        if k != inner or m != out.rows or n != out.cols:
            raise ValueError(f"cannot multiply {m}x{k} by {inner}x{n} into {out.rows}x{out.cols}")
        if not (m and n):
            return
        fits_blas = k and max(m, n, k, a.stride, b.stride, out.stride) <= _LARGEST_BLAS_SIZE
        product = self._blas_gemm if fits_blas else self._tiled_gemm
        self._queue((), product, a, b, out, trans_a, trans_b, alpha, beta)

    def why_no_blas(self) -> str | None:
        """What keeps matrix products from the vendor's library, if anything does."""
        return self._blas if isinstance(self._blas, str) else None

    @cached_property
    def _blas(self) -> Gemm | str:
        try:
            return self._call(self.driver.load_gemm)
        except DeviceError:  # When memory is short, cuBLAS may only say that it did not start.
            self.release_spare_memory()
        try:
            return self._call(self.driver.load_gemm)
        except DeviceMemoryError:
            raise
        except DeviceError as error:
            return str(error)

    @cached_property
    def _blas_gemm(self) -> Gemm:
        if not isinstance(self._blas, str):
            return self._blas
        warnings.warn(
            f"matrix products on {self.name} use a slower built-in kernel: {self._blas}",
            RuntimeWarning,
            stacklevel=2,
        )
        return self._tiled_gemm

    @cached_property
    def _tiled_gemm(self) -> Gemm:
        return self._call_with_room(tiled_gemm.load, self.driver)

    def owns(self, handle: int) -> bool:
        return handle in self._compute_pool.blocks or handle in self.upload_pool.blocks

    def prepare_export(self, handle: int, stream: int | None) -> None:
        """Let another library use a block on `stream`, which is named as in `__dlpack__`.

        That stream waits for the work queued so far, and the block is reused only behind it.
        """
        self._call(self.driver.lead, stream)
        block = self._compute_pool.blocks.get(handle) or self.upload_pool.blocks.get(handle)
        if block is not None:
            block.consumers.add(stream)
            block.exporter = threading.get_ident()
        self._call(self.upload_pool.settle_exports)

    def adopt(self, owner: object, stream: int | None = None) -> object:
        """An owner for another library's memory, which outlives the kernels queued on it.

        Later work waits for `stream`, which is named as in `__cuda_array_interface__`.
        """
        if stream is not None:
            self._call(self.driver.follow, stream)
        return self._call(self._adopted.adopt, owner)
