"""Turns SIGTERM and Ctrl-C into a stop at a point where training can be saved."""

from __future__ import annotations

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from types import FrameType
from typing import TypeVar

from paddle_compat.training.step import Step

T = TypeVar("T")

# Launchers deliver one signal twice, to the process and to its group.
_SAME_SIGNAL_SECONDS = 0.5


class _Interrupted(BaseException):
    """Breaks out of a provider, which may take a long time to give its next batch."""


class Stopper:
    def __init__(self, step: Step) -> None:
        self._step = step
        self._alone = step.mpi is None
        self._reading = False
        self._asked_at = 0.0
        self.signal_number: int = signal.SIGTERM  # A rank may learn of the signal from the others.

    @property
    def should_stop(self) -> bool:
        return self._step.stop_requested if self._alone else self._step.stop_agreed

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if not self._step.stop_requested:
            self._step.stop_requested = True
            self.signal_number = number
            self._asked_at = time.monotonic()
            if self._reading and self._alone:
                raise _Interrupted
        elif number == signal.SIGINT and time.monotonic() - self._asked_at > _SAME_SIGNAL_SECONDS:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        in_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
        previous = {number: signal.signal(number, self._on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def until_stopped(self, batches: Iterator[T]) -> Iterator[T]:
        while True:
            try:
                try:
                    self._reading = True
                    batch = None if self.should_stop else next(batches, None)
                finally:
                    self._reading = False
            except _Interrupted:
                return
            if batch is None or self.should_stop:
                return
            yield batch
