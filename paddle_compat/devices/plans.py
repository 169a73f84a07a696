"""Recording the device calls of some Python code, so that they can be repeated without it.

A replay repeats only the calls. So the code must make the same calls whatever the data is, and must
have no other effect that is needed each time. Reading values back and uploading new ones are
noticed, and prevent a plan. Code that depends on the data otherwise calls `depends_on_data`.
"""

from __future__ import annotations

import threading
from collections.abc import Callable

from paddle_compat.devices.base import Device, Plan, Variable

# The first time, work compiles kernels and fills caches. A later try may still fill one.
_RECORDED_TURNS = range(2, 5)


class _ThreadState(threading.local):
    is_recording = False
    depends_on_data = False


_state = _ThreadState()


def depends_on_data() -> None:
    """Prevent a plan of the work that this thread is recording, if it is."""
    _state.depends_on_data = True


def varying(function: Callable[..., float], *args: object) -> float | Variable:
    """`function(*args)` as a kernel's argument, which a plan finds anew in each replay."""
    return Variable(function, *args) if _state.is_recording else function(*args)


def record(device: Device, work: Callable[[], object]) -> Plan | None:
    """Do `work`, and return its plan if it can have one."""
    _state.is_recording, _state.depends_on_data = True, False
    try:
        plan = device.record(work)
    finally:
        _state.is_recording = False
    return None if _state.depends_on_data else plan


def should_record(turn: int) -> bool:
    """Whether to record work that is being done for this time, counting from 1."""
    return turn in _RECORDED_TURNS and not _state.is_recording


class Repeated:
    """Work that is the same each time. It runs as Python at first, and then as a plan."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._turns = 0
        self._plan: Plan | None = None

    def __call__(self, work: Callable[[], object]) -> None:
        if self._plan is not None and not _state.is_recording:
            self._plan.replay()
            return
        self._turns += 1
        if should_record(self._turns):
            self._plan = record(self._device, work)
        else:
            work()
