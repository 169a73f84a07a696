"""The feeder's side of its workers: tasks go out in turn, and results come back in that order."""

from __future__ import annotations

import os
import pickle
import sys
import weakref
from collections import deque
from typing import Any, NamedTuple

from paddle_compat._native import Storage
from paddle_compat.feeding.background import Stop
from paddle_compat.feeding.errors import WorkerError
from paddle_compat.feeding.stages import Entry
from paddle_compat.feeding.workers.messages import Failed, Job, Task
from paddle_compat.feeding.workers.pickling import dumps
from paddle_compat.feeding.workers.worker import Worker

_TASKS_AHEAD = 2  # for each worker: one to work on, and one to go on with
_CHECK_MILLISECONDS = 100


class Result(NamedTuple):
    block: Storage
    layout: bytes
    may_keep: bool  # otherwise `block` must be copied and dropped before the next `submit`
    map_seconds: float
    packing_seconds: float


class WorkerTraceback(Exception):
    """Stands as the cause of an error from a worker, to show where it arose there."""


class WorkerPool:
    """Up to `held_batches` results of each worker may be kept where they were packed.

    The workers end on `close`, when this object is dropped, and at exit.
    """

    def __init__(self, job: Job, count: int, held_batches: int) -> None:
        try:
            pickled_job = dumps(job)
        except Exception as error:
            raise TypeError(
                f"map cannot be sent to the workers ({error}). Open files, locks and devices "
                "inside map, not in what it closes over."
            ) from error
        self.capacity = count * _TASKS_AHEAD
        self._sample_name = job.sample_name
        self._process = os.getpid()
        self._held_batches = held_batches
        self._waiting: deque[Worker] = deque()  # one for each task whose answer is due
        self._turn = 0
        self._workers: list[Worker] = []
        self._is_sound = False
        weakref.finalize(self, _end, self._workers, self._process)
        try:
            self._workers.extend(Worker(number) for number in range(count))
            for worker in self._workers:
                worker.send((sys.argv, count * (_TASKS_AHEAD + held_batches), pickled_job))
        except BaseException:
            self.close()
            raise
        self._is_sound = True

    def is_usable(self) -> bool:
        return self._is_sound and bool(self._workers) and os.getpid() == self._process

    def submit(
        self, pass_key: tuple[int, int], batch_key: tuple[int, ...], group: list[Entry], size: int
    ) -> None:
        self._check_process()
        entries = self._pickled(group)
        worker = self._workers[self._turn % len(self._workers)]
        self._is_sound = False  # until the message is out whole; Ctrl-C may cut it short
        try:
            worker.submit(Task(worker.free_segment(), pass_key, batch_key, entries, size))
        except WorkerError:
            self.close()
            raise
        self._waiting.append(worker)
        self._turn += 1
        self._is_sound = True

    def collect(self, stop: Stop | None) -> Result:
        """The result of the oldest task."""
        worker, answer, block = self._receive(stop)
        if block is None:
            raise _error_of(answer, worker.number)
        may_keep = worker.segments_lent() <= self._held_batches
        return Result(block, answer.layout, may_keep, answer.map_seconds, answer.packing_seconds)

    def cancel(self) -> None:
        """Let the workers drop what they were asked for. It waits for nothing, and never raises."""
        if not self._workers:  # ended already, perhaps at exit, when little else still works
            return
        if self.is_usable():
            for worker in set(self._waiting):
                worker.cancel()
        else:
            self.close()

    def drain(self, stop: Stop | None) -> None:
        """Discard the answers to an abandoned pass."""
        while self._waiting:
            self._receive(stop)

    def close(self) -> None:
        self._is_sound = False
        self._waiting.clear()
        _end(self._workers, self._process)

    def _receive(self, stop: Stop | None) -> tuple[Worker, Any, Storage | None]:
        self._check_process()
        worker = self._waiting[0]
        try:
            while True:
                # Checked each time, so that one death shows even while other workers deliver.
                for each in self._workers:
                    each.check_alive()
                if worker.has_answer(_CHECK_MILLISECONDS):
                    break
                if stop:
                    stop.check()
            self._is_sound = False
            answer, block = worker.receive()
        except WorkerError:
            self.close()
            raise
        self._waiting.popleft()
        self._is_sound = True
        return worker, answer, block

    def _check_process(self) -> None:
        if os.getpid() != self._process:
            raise WorkerError("the workers of this pass belong to the process that forked this one")
        if not self._workers:
            raise WorkerError("the workers have been stopped")

    def _pickled(self, group: list[Entry]) -> bytes:
        try:
            return dumps(group)
        except Exception:
            for position, item, *_ in group:
                try:
                    dumps(item)
                except Exception as error:
                    name = self._sample_name(position)
                    raise TypeError(f"item {name} cannot be sent to a worker: {error}") from error
            raise


def _end(workers: list[Worker], parent: int) -> None:
    while workers:
        workers.pop().close(kill=os.getpid() == parent)


def _error_of(failure: Failed, worker: int) -> BaseException:
    cause = WorkerTraceback(f"in worker {worker}:\n\n{failure.traceback.rstrip()}")
    try:
        error = pickle.loads(failure.error or b"")
    except Exception:  # it could not be pickled, or not be loaded here
        error = WorkerError(f"map failed: {failure.summary}")
    error.__cause__ = cause
    return error
