"""CUDA graphs: many launches that the host then starts with one call."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from ctypes import byref, c_int, c_void_p
from functools import partial

from paddle_compat.devices.cuda import api
from paddle_compat.devices.cuda.binding import CudaStream
from paddle_compat.devices.pools import Claim, drain

RELAXED = 2
"""CU_STREAM_CAPTURE_MODE_RELAXED: a capture and the other calls of the driver ignore each other."""


def are_supported() -> bool:
    mode = byref(c_int(RELAXED))
    try:
        api.exchange_capture_mode(mode)
    except api.Error:
        return False
    api.exchange_capture_mode(mode)
    return True


class CurrentStream(threading.local):
    """The stream that this thread's launches, products, copies and fills go to."""

    def __init__(self, stream: CudaStream) -> None:
        self.stream = stream


class Graphs:
    """Captures graphs, and destroys those that were dropped. Use it within `Driver.call`.

    A capture has a stream of its own. On the compute stream it would swallow the work of other
    threads, and keep other libraries from the default stream, which is ordered with that one.
    """

    def __init__(self, current: CurrentStream, capturing: CudaStream) -> None:
        self._current = current
        self._capturing = capturing
        self._claims: dict[int, Claim] = {}
        self._dropped: deque[Claim] = deque()

    def capture(self, issue: Callable[[], object]) -> Callable[[], object]:
        """A function that queues what `issue` asks for. Only one thread may capture at a time."""
        self.sweep()
        graph, executable = c_void_p(), c_void_p()
        try:
            self._take_down(issue, graph)
            api.instantiate_graph(byref(executable), graph, 0)
        finally:
            if graph:
                api.destroy_graph(graph)
        launch = partial(api.launch_graph, executable, self._current.stream.handle)
        claim = Claim(launch, self._dropped.append)
        claim.held = executable
        self._claims[id(claim)] = claim
        return launch

    def _take_down(self, issue: Callable[[], object], graph: c_void_p) -> None:
        usual = self._current.stream
        try:
            api.begin_capture(self._capturing.handle, RELAXED)
            self._current.stream = self._capturing
            issue()
        finally:
            self._current.stream = usual
            api.end_capture(self._capturing.handle, byref(graph))

    def sweep(self) -> None:
        """The driver lets a graph that is still queued finish first."""
        for claim in drain(self._dropped):
            del self._claims[id(claim)]
            api.destroy_executable_graph(claim.held)
