"""Where batches end up: in pooled host memory, or through pinned memory on a GPU."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from time import perf_counter
from typing import TYPE_CHECKING, Any

from paddle_compat._native import Arguments, Storage
from paddle_compat.feeding.packer import SamplePacker

if TYPE_CHECKING:
    from paddle_compat.devices.base import Device

# A batch, and the upload that `hand_over` must order before anything reads it.
Placed = tuple[Arguments, Storage | None]


class HostTarget:
    """Leaves a batch on the host, where it was packed."""

    allocate: Callable[[int], Storage] | None = None
    upload_seconds = 0.0

    def place(self, packer: SamplePacker, padded_size: int = 0) -> Placed:
        """End the packer's batch, and send it on its way."""
        return packer.native.take(padded_size), None

    def place_block(self, packer: SamplePacker, block: Storage, layout: Any) -> Placed:
        """The same for a batch that has been ended, in a block from `allocate`."""
        return packer.assemble(layout, block, block), None

    def adopt(self, packer: SamplePacker, block: Storage, layout: Any, borrow: bool) -> Placed:
        """The same for a batch that another process packed. Only with `borrow` is `block` kept."""
        if not borrow:
            block = _copy(block, packer.native.acquire(block.nbytes))
        return packer.assemble(layout, block, block), None

    def hand_over(self, placed: Placed) -> Arguments:
        """Called on the consumer's thread, when it is about to use the batch."""
        return placed[0]


class GpuTarget(HostTarget):
    """Packs into pinned memory, and sends each batch in one transfer on the copy stream."""

    def __init__(self, device: Device) -> None:
        from paddle_compat.devices.uploads import UploadQueue

        queue = self._queue = UploadQueue(device)

        def allocate(nbytes: int) -> Storage:
            pinned = queue.acquire(nbytes)
            return Storage(None, pinned.address, 0, nbytes, pinned)

        self.allocate = allocate

    def place(self, packer: SamplePacker, padded_size: int = 0) -> Placed:
        return self.place_block(packer, *packer.native.seal(padded_size))

    def place_block(self, packer: SamplePacker, block: Storage, layout: Any) -> Placed:
        return self._upload(packer, block, layout, perf_counter())

    def adopt(self, packer: SamplePacker, block: Storage, layout: Any, borrow: bool) -> Placed:
        start = perf_counter()
        pinned = _copy(block, packer.native.acquire(block.nbytes))
        return self._upload(packer, pinned, layout, start)

    def _upload(self, packer: SamplePacker, block: Storage, layout: Any, start: float) -> Placed:
        # Compute waits for a transfer only from `hand_over` on, so not for those that run ahead.
        pinned: Any = block.owner
        uploaded = self._queue.upload(pinned, block.nbytes, order=False)
        self.upload_seconds += perf_counter() - start
        return packer.assemble(layout, block, uploaded), uploaded

    def hand_over(self, placed: Placed) -> Arguments:
        arguments, uploaded = placed
        if uploaded is not None:
            self._queue.order(uploaded)
        return arguments


def target_for(device: Device) -> HostTarget:
    return GpuTarget(device) if device.is_gpu else HostTarget()


def _copy(source: Storage, target: Storage) -> Storage:
    ctypes.memmove(target.handle + target.offset, source.handle + source.offset, source.nbytes)
    return target
