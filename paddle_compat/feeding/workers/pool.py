"""The feeder's side of its workers: tasks go out in turn, and results come back in that order."""

from __future__ import annotations

import os
import pickle
import sys
import weakref
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from paddle_compat._native import Storage
from paddle_compat.feeding.background import Stop
from paddle_compat.feeding.errors import WorkerError
from paddle_compat.feeding.maker import Recipe
from paddle_compat.feeding.schema import Schema
from paddle_compat.feeding.workers.messages import Failed, Task
from paddle_compat.feeding.workers.pickling import dumps
from paddle_compat.feeding.workers.worker import Worker

_TASKS_AHEAD = 2  # for each worker: one to work on, and one to go on with
_CHECK_MILLISECONDS = 100


# What to do ("infer", "pack", "freeze" or "remap"), with what, the keys of the pass and the batch,
# and the padded size.
Call = tuple[str, Any, tuple[int, int], tuple[int, ...], int]
T = TypeVar("T")


class Result(NamedTuple):
    value: Any
    tuple_class: Any
    block: Any  # a Storage, if the call makes one
    may_keep: bool  # otherwise `block` must be copied and dropped, or shared memory grows
    seconds: tuple[float, float, float]


class _Ticket:
    """Stands for a task, and holds its answer from when it arrives until it is collected."""

    answer: tuple[Any, Storage | None] | None = None

    def __init__(self, worker: Worker) -> None:
        self.worker = worker


class WorkerTraceback(Exception):
    """Stands as the cause of an error from a worker, to show where it arose there."""


class WorkerPool:
    """Up to `held_batches` results of each worker may be kept where they were packed.

    The workers end on `close`, when this object is dropped, and at exit.
    """

    def __init__(self, recipe: Recipe, count: int, held_batches: int) -> None:
        pickled_recipe = _pickled_recipe(recipe)
        self._capacity = count * _TASKS_AHEAD
        self._sample_name = recipe.sample_name
        self._schema: bytes | None = None
        self._process = os.getpid()
        self._held_batches = held_batches
        self._waiting: deque[_Ticket] = deque()  # one for each task whose answer is due
        self._turn = 0
        self._workers: list[Worker] = []
        self._is_sound = False
        weakref.finalize(self, _end, self._workers, self._process)
        try:
            self._workers.extend(Worker(number) for number in range(count))
            for worker in self._workers:
                worker.send((sys.argv, count * (_TASKS_AHEAD + held_batches), pickled_recipe))
        except BaseException:
            self.close()
            raise
        self._is_sound = True

    def is_usable(self) -> bool:
        return self._is_sound and bool(self._workers) and os.getpid() == self._process

    def results(
        self, calls: Iterator[tuple[Call, T]], schema: Schema | None, stop: Stop | None
    ) -> Iterator[tuple[Result, T]]:
        """The result of each call in turn, with what came beside the call.

        `calls` may itself draw on another such stream of results.
        """
        self._schema = self._schema or (dumps(schema) if schema else None)
        sent: deque[tuple[_Ticket, T]] = deque()
        failure = None
        try:
            while True:
                try:
                    for call, beside in islice(calls, self._capacity - len(sent)):
                        sent.append((self._submit(call), beside))
                except Exception as error:
                    if not self.is_usable():  # a worker died, and took the queued batches with it
                        raise
                    # The batches that were complete come first.
                    failure, calls = error, iter(())
                if not sent:
                    break
                yield self._collect(sent[0][0], stop), sent.popleft()[1]
            if failure:
                raise failure
        finally:
            failure = None

    def _submit(self, call: Call) -> _Ticket:
        self._check_process()
        pickled = self._pickled(call)
        worker = self._workers[self._turn % len(self._workers)]
        self._is_sound = False  # until the message is out whole; Ctrl-C may cut it short
        try:
            worker.submit(Task(*worker.free_segment(), self._schema, pickled))
        except WorkerError:
            self.close()
            raise
        self._waiting.append(_Ticket(worker))
        self._turn += 1
        self._is_sound = True
        return self._waiting[-1]

    def _collect(self, ticket: _Ticket, stop: Stop | None) -> Result:
        while ticket.answer is None:
            self._receive(stop)
        answer, block = ticket.answer
        if isinstance(answer, Failed):
            raise _error_of(answer, ticket.worker.number)
        may_keep = ticket.worker.segments_lent() <= self._held_batches
        value, tuple_class = pickle.loads(answer.value)
        return Result(value, tuple_class, block, may_keep, answer.seconds)

    def cancel(self) -> None:
        """Let the workers drop what they were asked for. It waits for nothing, and never raises."""
        if not self._workers:  # ended already, perhaps at exit, when little else still works
            return
        if self.is_usable():
            for worker in {ticket.worker for ticket in self._waiting}:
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

    def _receive(self, stop: Stop | None) -> None:
        self._check_process()
        ticket = self._waiting[0]
        worker = ticket.worker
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
            ticket.answer = worker.receive()
        except WorkerError:
            self.close()
            raise
        self._waiting.popleft()
        self._is_sound = True

    def _check_process(self) -> None:
        if os.getpid() != self._process:
            raise WorkerError("the workers of this pass belong to the process that forked this one")
        if not self._workers:
            raise WorkerError("the workers have been stopped")

    def _pickled(self, call: Call) -> bytes:
        try:
            return dumps(call)
        except Exception as failure:
            if call[0] == "remap":
                raise TypeError(f"a batch cannot be sent to a worker: {failure}") from failure
            for position, item, *_ in call[1]:
                try:
                    dumps(item)
                except Exception as error:
                    name = self._sample_name(position)
                    raise TypeError(f"item {name} cannot be sent to a worker: {error}") from error
            raise


def _pickled_recipe(recipe: Recipe) -> bytes:
    try:
        return dumps(recipe)
    except Exception:
        parts = {
            "map": recipe.function,
            "map_batch": recipe.map_batch,
            "the dataset": recipe.dataset,
        }
        for name, part in parts.items():
            try:
                dumps(part)
            except Exception as error:
                raise TypeError(
                    f"{name} cannot be sent to the workers ({error}). Open files, locks and "
                    "devices when they are first used, and not before."
                ) from error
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
