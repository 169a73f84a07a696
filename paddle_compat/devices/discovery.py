"""Listing and opening the GPUs of one back end, once per process."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass

from paddle_compat.devices.base import Device
from paddle_compat.errors import DeviceError

USE_SPAWN = (
    "a GPU cannot be used in a process that was forked after its parent had started the driver; "
    'start the process with spawn, as in multiprocessing.get_context("spawn")'
)


@dataclass(frozen=True)
class DeviceInfo:
    """What is known about a device before it is opened."""

    model: str
    memory_bytes: int
    software: str
    is_card: bool


class BackEnd:
    """CUDA or OpenCL. `find` gives at least one device, or raises an error that says why not."""

    def __init__(
        self, kind: str, find: Callable[[], list[DeviceInfo]], create: Callable[[int], Device]
    ) -> None:
        self._kind = kind
        self._find = find
        self._create = create
        self._found: list[DeviceInfo] = []
        self._opened: dict[int, Device] = {}
        self._started_before_fork = False
        self._lock = threading.RLock()
        os.register_at_fork(after_in_child=self._after_fork)

    def devices(self) -> list[DeviceInfo]:
        if self._started_before_fork:
            raise DeviceError(USE_SPAWN)
        with self._lock:
            if not self._found:
                self._found = self._find()
        return self._found

    def open(self, index: int) -> Device:
        found = self.devices()
        if not 0 <= index < len(found):
            known = ", ".join(f"{i} ({info.model})" for i, info in enumerate(found))
            raise DeviceError(
                f"there is no device {self._kind}:{index}; the index, or --gpu_id, can be {known}"
            )
        with self._lock:
            if index not in self._opened:
                self._opened[index] = self._create(index)
        return self._opened[index]

    def opened(self) -> list[Device]:
        """The devices that this process has opened."""
        return [] if self._started_before_fork else list(self._opened.values())

    def _after_fork(self) -> None:
        self._started_before_fork = bool(self._found)
        self._lock = threading.RLock()
