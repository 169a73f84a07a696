"""One worker process as the feeder sees it, with the shared memory that it fills."""

from __future__ import annotations

import os
import select
import signal
import socket
import subprocess
import sys
from collections import deque
from contextlib import suppress
from typing import Any

from paddle_compat._native import Storage
from paddle_compat.feeding.errors import WorkerError
from paddle_compat.feeding.workers.messages import Cancel, Channel, Failed, Task
from paddle_compat.feeding.workers.segments import Segment

# A fresh interpreter is safe after a device is in use. It does not run the user's script again.
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[4:]; from paddle_compat.feeding.workers.child import main; "
    "main(*map(int, sys.argv[1:4]))"
)
# The workers are the parallelism; a pool of threads in each would only fight over the cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Left to itself, glibc gives a sample's temporary arrays back to the system, and the next sample
# pays a fault for every page of them. For photos that takes as long as decoding.
_KEEP_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}


class _Forks:
    """A forked child shares the mappings of the batches that were alive, and may read them."""

    count = 0

    @classmethod
    def add(cls) -> None:
        cls.count += 1


os.register_at_fork(before=_Forks.add)


class SegmentLease:
    """Keeps a segment mapped, and keeps its worker from writing to it again."""

    def __init__(self, segment: Segment, number: int, free: list[tuple[int, bool]]) -> None:
        self._segment = segment
        self._number = number
        self._free = free
        self._forks = _Forks  # at exit, the module's names may be gone before this object
        self._forks_before = _Forks.count

    def __del__(self) -> None:
        self._free.append((self._number, self._forks.count != self._forks_before))


class Worker:
    """Answers its tasks in order. A call raises WorkerError if the process has died."""

    def __init__(self, number: int) -> None:
        self.number = number
        own_end, other_end = socket.socketpair()
        self._channel = Channel(own_end)
        self._lifeline, other_lifeline = socket.socketpair()  # only its closing is ever heard
        with other_end, other_lifeline:
            descriptors = [other_end.fileno(), other_lifeline.fileno()]
            arguments = [*descriptors, os.getpid(), *sys.path]
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                env={**_ONE_THREAD, **_KEEP_HEAP, **os.environ},
                pass_fds=descriptors,
                start_new_session=True,  # Ctrl-C is for the parent, which then ends the workers
            )
        self._poller = select.poll()
        self._poller.register(own_end, select.POLLIN)
        self._segments: list[Segment | None] = []
        self._free: list[tuple[int, bool]] = []  # numbers, and whether the segment is lost
        self._filling: deque[tuple[int, bool]] = deque()

    def free_segment(self) -> tuple[int, bool]:
        if self._free:
            return self._free.pop()
        self._segments.append(None)
        return len(self._segments) - 1, False

    def segments_lent(self) -> int:
        return len(self._segments) - len(self._free) - len(self._filling)

    def submit(self, task: Task) -> None:
        self.send(task)
        self._filling.append((task.segment, task.is_segment_lost))

    def send(self, message: object) -> None:
        try:
            self._channel.send(message)
        except OSError as error:
            raise self._death(error) from None

    def cancel(self) -> None:
        with suppress(OSError):  # the next pass reports a death
            self._channel.send(Cancel())

    def has_answer(self, milliseconds: int) -> bool:
        return bool(self._poller.poll(milliseconds))

    def receive(self) -> tuple[Any, Storage | None]:
        """`Done` or `Failed`, and the block if there is one."""
        try:
            answer, descriptor = self._channel.receive()
        except (EOFError, OSError) as error:
            raise self._death(error) from None
        number, is_lost = self._filling.popleft()
        if descriptor is not None:
            try:
                self._segments[number] = Segment(descriptor)
            finally:
                os.close(descriptor)
        segment = self._segments[number]
        if segment is None or isinstance(answer, Failed) or answer.nbytes is None:
            self._free.append((number, is_lost))
            return answer, None
        return answer, segment.storage(answer.nbytes, SegmentLease(segment, number, self._free))

    def check_alive(self) -> None:
        if self._process.poll() is not None:
            raise self._death(None)

    def close(self, kill: bool) -> None:
        if kill:
            self._process.kill()
            self._process.wait()
        self._channel.socket.close()
        self._lifeline.close()
        self._segments.clear()

    def _death(self, error: Exception | None) -> WorkerError:
        worker = f"worker {self.number} (process {self._process.pid})"
        try:
            status = self._process.wait(1)
        except subprocess.TimeoutExpired:
            return WorkerError(f"{worker} cannot be reached: {error}")
        if status >= 0:
            return WorkerError(f"{worker} died: it exited with status {status}")
        name = next((known.name for known in signal.Signals if known == -status), -status)
        hint = "; the system does that when memory runs out" if name == "SIGKILL" else ""
        return WorkerError(f"{worker} died: it was killed by signal {name}{hint}")
