"""Writes from ordinary host memory that do not make the host wait for the GPU."""

from __future__ import annotations

import threading
from collections import deque

from paddle_compat._compute import copy_bytes
from paddle_compat.devices.driver import Driver, Fence

_CHUNK_BYTES = 1 << 20
_CHUNKS = 4
_ALIGNMENT = 64


class StagingRing:
    """A few pinned chunks, filled in turn. The host waits only when it has lapped the GPU."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._lock = threading.RLock()
        start = driver.keep(driver.allocate_pinned(_CHUNKS * _CHUNK_BYTES)).handle
        self._chunks: deque[tuple[int, Fence]] = deque(
            (start + i * _CHUNK_BYTES, driver.new_fence()) for i in range(_CHUNKS)
        )
        self._used = 0

    def write(self, handle: int, offset: int, address: int, nbytes: int) -> None:
        driver = self._driver
        with self._lock:
            for done in range(0, nbytes, _CHUNK_BYTES):
                count = min(nbytes - done, _CHUNK_BYTES)
                pinned = self._reserve(count)
                copy_bytes(pinned, address + done, count)
                driver.upload(driver.compute, handle, offset + done, pinned, count)

    def _reserve(self, nbytes: int) -> int:
        if self._used + nbytes > _CHUNK_BYTES:
            self._driver.record(self._chunks[0][1], self._driver.compute)
            self._driver.wait(self._chunks[1][1])
            self._chunks.rotate(-1)
            self._used = 0
        address = self._chunks[0][0] + self._used
        self._used += -(-nbytes // _ALIGNMENT) * _ALIGNMENT
        return address
