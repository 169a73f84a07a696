"""Caches of GPU and pinned memory, so that a steady loop never asks the driver for any."""

from __future__ import annotations

import functools
import gc
import threading
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from paddle_compat.devices.driver import Driver, Fence, RawMemory
from paddle_compat.errors import DeviceMemoryError

Item = TypeVar("Item")

_SMALLEST_BLOCK = 512
_LARGEST_STEP = 32 << 20
# A pool of batches gives back the spare blocks of one size beyond both of these.
_SPARE_BLOCKS = 32
_SPARE_BYTES = 1 << 30


@functools.lru_cache(maxsize=1024)
def size_class(nbytes: int) -> int:
    """`nbytes` rounded up to one of four sizes per doubling, so that near sizes share blocks."""
    nbytes = int(nbytes)
    if nbytes <= _SMALLEST_BLOCK:
        return _SMALLEST_BLOCK
    step = min(1 << ((nbytes - 1).bit_length() - 3), _LARGEST_STEP)
    return -(-nbytes // step) * step


def _oldest(queue: deque[Item]) -> Item | None:
    """Take an item from a queue that other threads may be emptying too."""
    try:
        return queue.popleft() if queue else None
    except IndexError:
        return None


def drain(queue: deque[Item]) -> Iterator[Item]:
    while (item := _oldest(queue)) is not None:
        yield item


class Block:
    """One allocation of the driver, on loan or waiting in a pool."""

    __slots__ = ("claim", "consumers", "exporter", "fence", "memory", "nbytes")

    def __init__(self, memory: RawMemory, nbytes: int) -> None:
        self.memory = memory
        self.nbytes = nbytes
        self.claim: Claim | None = None
        self.fence: Fence = None
        # The streams of other libraries that the block was exported to during this loan.
        self.consumers: set[int | None] = set()
        self.exporter = 0  # the thread that exported it last


class Loan:
    """The right to use some memory. It ends when the last reference to this object goes."""

    __slots__ = ("__weakref__", "handle", "nbytes")
    handle: int
    nbytes: int


class Claim(weakref.ref):
    """Carries `held` into a queue when a loan ends.

    The callback is the queue's own `append`. No Python code runs, so a loan may end on any thread,
    at any moment of shutdown, and cannot swallow a Ctrl-C as a `__del__` method would.
    """

    __slots__ = ("held",)
    held: Any


class Pool:
    """Blocks by size. `make_room` is asked to empty every cache when memory runs out."""

    _what = "memory"

    def __init__(self, driver: Driver, make_room: Callable[[], None]) -> None:
        self.blocks: dict[int, Block] = {}
        self.driver_allocations = 0
        self._driver = driver
        self._make_room = make_room
        self._allocate = driver.allocate
        self._free = driver.free
        self._spare: defaultdict[int, deque[Claim]] = defaultdict(deque)

    @property
    def loans(self) -> int:
        claims = [block.claim for block in list(self.blocks.values())]
        return sum(claim is not None and claim() is not None for claim in claims)

    def loan_of(self, handle: int) -> Loan | None:
        block = self.blocks.get(handle)
        return block.claim() if block is not None and block.claim is not None else None

    def release_spare(self) -> None:
        """Give the blocks that nobody holds back to the driver."""
        blocks = [claim.held for queue in self._spare_queues() for claim in drain(queue)]
        self._driver.call(self._release, blocks)

    def _spare_queues(self) -> list[deque[Claim]]:
        return list(self._spare.values())

    def _release(self, blocks: list[Block]) -> None:
        for block in blocks:
            self._follow_consumers(block)
        self._driver.finish()
        for block in blocks:
            del self.blocks[block.memory.handle]
            self._free(block.memory)

    def _lend(self, block: Block, returned: deque[Claim]) -> Loan:
        loan = Loan()
        loan.handle = block.memory.handle
        loan.nbytes = block.nbytes
        block.claim = claim = Claim(loan, returned.append)
        claim.held = block
        return loan

    def _follow_consumers(self, block: Block) -> None:
        """Another library may drop its array while its kernels are still queued."""
        for consumer in block.consumers:
            self._driver.follow(consumer)
        block.consumers.clear()

    def _new_block(self, nbytes: int) -> Block:
        try:
            memory = self._driver.call(self._allocate, nbytes)
        except DeviceMemoryError:
            memory = self._allocate_after_making_room(nbytes)
        self.driver_allocations += 1
        block = self.blocks[memory.handle] = Block(memory, nbytes)
        return block

    def _allocate_after_making_room(self, nbytes: int) -> RawMemory:
        gc.collect()
        self._make_room()
        try:
            return self._driver.call(self._allocate, nbytes)
        except DeviceMemoryError as error:
            raise DeviceMemoryError(
                f"{self._driver.name} is out of {self._what}: it has no room for {nbytes:,} more "
                "bytes. Use smaller batches, or hold on to fewer of them"
            ) from error


class ComputePool(Pool):
    """Memory of the compute stream. Work there runs in order, so a block is reused at once."""

    def take(self, nbytes: int) -> Loan:
        size = size_class(nbytes)
        spare = self._spare[size]
        try:
            block = spare.pop().held
        except IndexError:
            block = None
        if block is None:
            block = self._new_block(size)
        elif block.consumers:
            self._driver.call(self._follow_consumers, block)
        return self._lend(block, spare)


class BatchPool(Pool):
    """Memory that the copy stream uses too, so each block has a fence. Use it within `call`.

    A returned block rests for one turn. By then its fence has usually passed, so that packing,
    the upload and the computation each work on a different block.
    """

    def __init__(self, driver: Driver, make_room: Callable[[], None]) -> None:
        super().__init__(driver, make_room)
        self._returned: deque[Claim] = deque()
        self._spare_fences: deque[Fence] = driver.keep(deque())

    def take(self, nbytes: int) -> tuple[Loan, Fence]:
        """A block, and the fence behind its last use."""
        size = size_class(nbytes)
        rested = _oldest(self._spare[size])
        while (claim := _oldest(self._returned)) is not None:
            self._put_to_rest(claim)
        if rested is None:
            block = self._new_block(size)
            block.fence = _oldest(self._spare_fences) or self._driver.new_fence()
        else:
            block = rested.held
        return self._lend(block, self._returned), block.fence

    def _put_to_rest(self, claim: Claim) -> None:
        block = claim.held
        spare = self._spare[block.nbytes]
        if len(spare) >= _SPARE_BLOCKS and len(spare) * block.nbytes >= _SPARE_BYTES:
            self._release([block])
        else:
            spare.append(claim)

    def _spare_queues(self) -> list[deque[Claim]]:
        return [self._returned, *super()._spare_queues()]

    def _release(self, blocks: list[Block]) -> None:
        super()._release(blocks)
        self._spare_fences.extend(block.fence for block in blocks)


class PinnedPool(BatchPool):
    """Host memory that batches are packed into."""

    _what = "pinned host memory"

    def __init__(self, driver: Driver, make_room: Callable[[], None]) -> None:
        super().__init__(driver, make_room)
        self._allocate = driver.allocate_pinned
        self._free = driver.free_pinned


class UploadPool(BatchPool):
    """GPU memory that batches are uploaded to."""

    def __init__(self, driver: Driver, make_room: Callable[[], None]) -> None:
        super().__init__(driver, make_room)
        self._exported: deque[Claim] = deque()

    def settle_exports(self) -> None:
        """Take back the blocks that a prefetching thread has left to one that exports."""
        for claim in drain(self._exported):
            claim.held.exporter = threading.get_ident()
            self._put_to_rest(claim)

    def _put_to_rest(self, claim: Claim) -> None:
        block = claim.held
        # Following a consumer can mean following every stream, which spoils a graph that PyTorch
        # is capturing. A thread that is exporting is not capturing, but any other may run then.
        if block.consumers and block.exporter != threading.get_ident():
            self._exported.append(claim)
            return
        self._follow_consumers(block)
        self._driver.record(block.fence, self._driver.compute)
        super()._put_to_rest(claim)

    def _spare_queues(self) -> list[deque[Claim]]:
        return [self._exported, *super()._spare_queues()]
