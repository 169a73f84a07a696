"""Runs an iterator ahead of its consumer, on a thread that never outlives it for long."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")

# Nothing can interrupt a thread inside the user's code. One that stays there for longer than
# this is left to end by itself.
_JOIN_SECONDS = 2.0


class Stopped(BaseException):
    """Unwinds a background thread whose results are no longer wanted."""


class Stop:
    """Lets long work on a background thread notice that it should end."""

    requested = False

    def check(self) -> None:
        if self.requested:
            raise Stopped

    def guard(self, items: Iterator[T]) -> Iterator[T]:
        for item in items:
            yield item
            if self.requested:
                raise Stopped


class Background(Generic[T]):
    """Gives what `items` gives, errors included, having computed up to `depth` items ahead.

    The thread stops on `close`, when this object is dropped, and at exit.
    """

    def __init__(self, items: Iterator[T], depth: int, stop: Stop | None = None) -> None:
        self._process = os.getpid()
        self._channel = _Channel(stop or Stop())
        self._work = _Work(items)
        self._thread = threading.Thread(
            target=self._channel.produce,
            args=(weakref.ref(self._work), depth),
            name="paddle-compat prefetch",
            daemon=True,
        )
        self._finalize = weakref.finalize(
            self, self._channel.shut_down, self._thread, self._process
        )
        self._thread.start()

    def __iter__(self) -> Background[T]:
        return self

    def __next__(self) -> T:
        if os.getpid() != self._process:
            raise RuntimeError(
                "the thread that reads ahead did not survive fork; make the reader in the child "
                "process, or start that process with spawn"
            )
        results = self._channel.results  # before the check, since shutting down swaps the queue
        if self._channel.stop.requested:
            raise StopIteration
        item, error = results.get()
        if error is not None:
            self.close()
            try:
                raise error
            finally:
                del error  # or its traceback would hold this frame in a cycle
        self._channel.permits.put(None)
        return item

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def is_current_thread(self) -> bool:
        return self._thread is threading.current_thread()

    def close(self) -> None:
        self._finalize()


class _Work:
    """The iterator. A waiting thread refers to it only weakly, since it may lead back to the
    consumer, as a reader that is a method of the feeder's owner does, and would keep it alive.
    """

    def __init__(self, items: Iterator[Any]) -> None:
        self.items = items


def _next_item(reference: weakref.ref[_Work]) -> Any:
    work = reference()
    if work is None:
        raise Stopped
    return next(work.items)


class _Channel:
    """What the two threads share. SimpleQueue, unlike a lock, is safe to use in a finaliser."""

    def __init__(self, stop: Stop) -> None:
        self.stop = stop
        self.results: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        self.permits: SimpleQueue[None] = SimpleQueue()

    def produce(self, reference: weakref.ref[_Work], depth: int) -> None:
        try:
            while not self.stop.requested:
                self.results.put((_next_item(reference), None))
                if depth > 1:
                    depth -= 1
                else:
                    self.permits.get()
        except Stopped:
            pass
        except BaseException as error:
            self.results.put((None, error))
        if work := reference():
            work.items = iter(())  # a generator is cleaned up on the thread that ran it

    def shut_down(self, thread: threading.Thread, process: int) -> None:
        self.stop.requested = True
        if os.getpid() != process:
            return
        self.permits.put(None)
        if thread.is_alive() and thread is not threading.current_thread():
            thread.join(_JOIN_SECONDS)
        # Frees what was computed in vain, and wakes a consumer that waits on another thread.
        waiting, self.results = self.results, SimpleQueue()
        for results in (waiting, self.results):
            results.put((None, StopIteration()))
