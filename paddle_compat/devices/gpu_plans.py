"""Work that a GPU repeats: noted once, and then replayed, on CUDA as one graph."""

from __future__ import annotations

import struct
import threading
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from paddle_compat._flag_table import VALUES
from paddle_compat.devices.base import Device, Variable
from paddle_compat.devices.driver import Driver
from paddle_compat.devices.tensor import INT
from paddle_compat.errors import DeviceError

# Another thread spoils a capture if it waits for the whole card just then, so one may fail.
_CAPTURE_ATTEMPTS = 3
_CELL_WORDS = 2  # Each variable has eight bytes, which hold and align every kind of number.

Indirect = Callable[[tuple[int, ...]], tuple[Callable[..., None], list[str]]]
"""Takes the positions of some of a kernel's numbers. Gives a form of the kernel that takes their
addresses instead, and their `struct` codes."""


class Call(NamedTuple):
    """Something to do within `Driver.call`. Its arguments keep the memory of its tensors alive."""

    function: Callable[..., None]
    arguments: tuple[Any, ...]
    indirect: Indirect | None = None


class Recording:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.owners: list[object] = []  # of the memory that calls name by its handle alone
        self.can_repeat = True

    def extend(self, other: Recording) -> None:
        self.calls += other.calls
        self.owners += other.owners
        self.can_repeat &= other.can_repeat


class Recorder(threading.local):
    """Where this thread's calls to one GPU are being noted, if anywhere."""

    recording: Recording | None = None

    def record(self, work: Callable[[], object]) -> Recording:
        outer, own = self.recording, Recording()
        try:
            self.recording = own
            work()
        finally:
            self.recording = outer
            if outer is not None:
                outer.extend(own)
        return own

    def spoil(self) -> None:
        """The work involves the host, which a replay would leave out."""
        if self.recording is not None:
            self.recording.can_repeat = False


def _issue(calls: list[Call]) -> None:
    for function, arguments, _ in calls:
        function(*arguments)


class _Graph:
    """A graph fixes every argument, so its kernels read their variables from device memory."""

    def __init__(self, device: Device, driver: Driver, calls: list[Call]) -> None:
        self.allows_tf32 = VALUES["allow_tf32"]
        self._call = driver.call
        self._variables: list[Variable] = []
        self._codes: list[str] = []
        count = sum(isinstance(value, Variable) for call in calls for value in call.arguments)
        self._cells = device.empty(count, _CELL_WORDS, INT)
        fixed = [self._with_cells(call) for call in calls]
        self._pack = struct.Struct("".join(f"{code}0q" for code in self._codes)).pack
        self._in_cells = b""
        self._launch = driver.call(driver.capture, lambda: _issue(fixed))

    def _with_cells(self, call: Call) -> Call:
        arguments = list(call.arguments)
        positions = tuple(i for i, value in enumerate(arguments) if isinstance(value, Variable))
        if not positions or call.indirect is None:
            return call
        function, codes = call.indirect(positions)
        self._codes += codes
        for position in positions:
            cell = len(self._variables)
            self._variables.append(arguments[position])
            arguments[position] = self._cells.row_slice(cell, cell + 1)
        return Call(function, tuple(arguments))

    def launch(self) -> None:
        values = self._pack(*self._variables)
        if values != self._in_cells:
            self._in_cells = b""  # It stays so if the write is interrupted.
            self._cells.write(np.frombuffer(values, INT))
            self._in_cells = values
        self._call(self._launch)


class GpuPlan:
    """A `Plan`. Without a graph it makes its calls one by one, with no checks in between."""

    def __init__(
        self, device: Device, driver: Driver, recorder: Recorder, recording: Recording
    ) -> None:
        self._device = device
        self._driver = driver
        self._recorder = recorder
        self._recording = recording
        self._graph: _Graph | None = None
        self._attempts = _CAPTURE_ATTEMPTS if driver.has_graphs and recording.calls else 0

    def replay(self) -> None:
        outer = self._recorder.recording
        if outer is not None:
            outer.extend(self._recording)
        elif graph := self._current_graph():
            graph.launch()
            return
        self._driver.call(_issue, self._recording.calls)

    def _current_graph(self) -> _Graph | None:
        if self._graph is not None and self._graph.allows_tf32 != VALUES["allow_tf32"]:
            self._graph = None
        if self._graph is None and self._attempts:
            try:
                self._graph = _Graph(self._device, self._driver, self._recording.calls)
            except DeviceError as error:
                self._attempts -= 1
                if not self._attempts:
                    message = f"a step is replayed launch by launch, not as a graph: {error}"
                    warnings.warn(message, RuntimeWarning, stacklevel=2)
        return self._graph
