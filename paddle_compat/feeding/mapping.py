"""Applies a feeder's `map`, here or in a worker, with random numbers that can be repeated."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from time import perf_counter
from typing import Any

import numpy as np

from paddle_compat.feeding.seeding import generator
from paddle_compat.feeding.stages import Entry

_running = threading.local()


def item_rng() -> np.random.Generator:
    """Inside a feeder's `map`: a generator that depends only on the feeder's seed, the pass and
    the item's position in the reader. Calls for the same item give the same object.
    """
    stream: SampleStream | None = getattr(_running, "stream", None)
    if stream is None:
        raise RuntimeError("item_rng() can only be called inside the `map` of a Feeder")
    return stream.rng()


class MapTime:
    seconds = 0.0


class SampleStream:
    """Turns the entries of one pass into samples, and remembers which item it is at."""

    def __init__(
        self,
        function: Callable[[Any], Any] | None,
        sample_name: Callable[[int], str],
        pass_key: tuple[int, int],
        time: MapTime,
        first_samples: dict[tuple[int, int], Any],
    ) -> None:
        self._function = function
        self._sample_name = sample_name
        self._pass_key = pass_key
        self._time = time
        self._first_samples = first_samples
        self.position = 0
        self._rng: np.random.Generator | None = None

    def locate(self, row: int) -> str:
        """The packer never reads ahead, so a bad sample is the latest one."""
        return self._sample_name(self.position)

    def rng(self) -> np.random.Generator:
        if self._rng is None:
            self._rng = generator(*self._pass_key, self.position)
        return self._rng

    def samples(self, entries: Iterable[Entry]) -> Iterator[Any]:
        function = self._function
        for entry in entries:
            self.position = entry[0]
            yield entry[1] if function is None else self._apply(function, entry[1])

    def _apply(self, function: Callable[[Any], Any], item: Any) -> Any:
        if self.position == 0 and self._pass_key in self._first_samples:
            return self._first_samples.pop(self._pass_key)
        self._rng = None
        outer = getattr(_running, "stream", None)
        _running.stream = self
        start = perf_counter()
        try:
            return function(item)
        except Exception as error:
            add_remark(error, f"raised by `map` on item {self.locate(0)} of the reader")
            raise
        finally:
            self._time.seconds += perf_counter() - start
            _running.stream = outer


def add_remark(error: Exception, remark: str) -> None:
    """Keeps the type, which the user may want to catch, and any `args` that hold data."""
    has_plain_message = len(error.args) == 1 and error.args[0].__class__ is str
    if has_plain_message and type(error).__str__ is BaseException.__str__:
        error.args = (f"{error.args[0]} ({remark})",)
    elif sys.version_info >= (3, 11):
        error.add_note(remark)
    elif error.__cause__ is None:
        error.__cause__ = RuntimeError(remark)
