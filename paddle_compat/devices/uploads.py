"""Batches on their way to a GPU: packed in pinned memory, and sent beside the computation."""

from __future__ import annotations

from paddle_compat._native import Storage
from paddle_compat.devices.base import Device
from paddle_compat.devices.driver import Fence
from paddle_compat.devices.gpu import GpuDevice
from paddle_compat.devices.pools import Loan


class PinnedBlock:
    """`nbytes` of pinned host memory at `address`, reused once this object has gone."""

    __slots__ = ("_loan", "address", "nbytes", "uploaded")

    def __init__(self, loan: Loan, uploaded: Fence) -> None:
        self._loan = loan
        self.address = loan.handle
        self.nbytes = loan.nbytes
        self.uploaded = uploaded


class UploadQueue:
    """Sends batches to a GPU, one transfer each. Any thread may use it.

    The blocks belong to the device, so a new queue starts with those that an earlier one left.
    """

    def __init__(self, device: Device) -> None:
        if not isinstance(device, GpuDevice):
            raise TypeError(f"uploads go to a GPU, not to {device.name}")
        self._device = device
        self._driver = device.driver

    def acquire(self, nbytes: int) -> PinnedBlock:
        """At least `nbytes` to pack a batch into. This waits if the host is far ahead."""
        return self._driver.call_aside(self._acquire, nbytes)

    def upload(self, block: PinnedBlock, nbytes: int, order: bool = True) -> Storage:
        """Start sending the first `nbytes` of a block, which becomes the result's `host_copy`.

        Work that is asked of the device afterwards waits for the transfer. A batch that is
        prepared ahead should not hold up the steps before it: pass `order=False`, and call
        `order` when its turn has come.
        """
        if not 0 <= nbytes <= block.nbytes:
            raise ValueError(f"cannot upload {nbytes} bytes from a block of {block.nbytes}")
        target = self._driver.call_aside(self._send, block, nbytes, order)
        host_copy = Storage(None, block.address, 0, nbytes, block)
        return Storage(self._device, target.handle, 0, nbytes, target, host_copy)

    def order(self, storage: Storage) -> None:
        """Make later work wait for the upload that gave this storage."""
        arrived = self._device.upload_pool.blocks[storage.handle].fence
        self._driver.call(self._driver.hold, self._driver.compute, arrived)

    def _acquire(self, nbytes: int) -> PinnedBlock:
        loan, uploaded = self._device.pinned_pool.take(nbytes)
        self._driver.wait(uploaded)
        return PinnedBlock(loan, uploaded)

    def _send(self, block: PinnedBlock, nbytes: int, order: bool) -> Loan:
        driver = self._driver
        target, fence = self._device.upload_pool.take(nbytes)
        # The fence of a spare block stands behind its last reader; from here on, behind the upload.
        driver.hold(driver.copies, fence)
        if nbytes:
            driver.upload(driver.copies, target.handle, 0, block.address, nbytes)
            self._device.counters.uploads += 1
        driver.record(block.uploaded, driver.copies)
        driver.record(fence, driver.copies)
        if order:
            driver.hold(driver.compute, fence)
        return target
