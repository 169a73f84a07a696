"""Where a feeder's items come from, pass after pass."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sized
from itertools import islice
from types import GeneratorType
from typing import Any, Protocol

from paddle_compat.feeding.background import Stop
from paddle_compat.feeding.plan import Plan
from paddle_compat.feeding.schema import InputTypes, Rules, Schema
from paddle_compat.feeding.snapshots import snapshot
from paddle_compat.feeding.stages import Entry, draws, lazily, shuffled_entries

Reader = Callable[[], Iterable[Any]] | Iterable[Any]

_SPENT = (
    "the reader is a generator or iterator object, which an earlier pass has used up; pass the "
    "function that makes it, as in Feeder(read, ...) and not Feeder(read(), ...)"
)


class ItemSource(Protocol):
    """A reader or a provider."""

    schema: Schema
    rules: Rules
    shuffles: bool  # even if the feeder has no `shuffle`
    is_weighted: bool  # a batch's size is not its number of samples
    sample_name: Callable[[int], str]  # of a position; it travels to the workers

    def length(self) -> int:
        """The number of items in a pass; TypeError if that is not known."""

    def entries(self, plan: Plan, pass_number: int, stop: Stop | None) -> Iterator[Entry]:
        """One pass, shuffled as the plan says."""

    def cut(self, entries: Iterator[Entry], plan: Plan) -> Iterator[tuple[list[Entry], bool]]:
        """The entries of each batch, safe to hold, and whether the pass has ended."""


class ReaderSource:
    rules = Rules(frames=True)
    shuffles = False
    is_weighted = False

    def __init__(self, reader: Reader, input_types: InputTypes | None) -> None:
        is_iterable = hasattr(type(reader), "__iter__")
        self._is_function = callable(reader) and (not is_iterable or hasattr(reader, "_is_reader"))
        is_readable = self._is_function or is_iterable or hasattr(type(reader), "__getitem__")
        if not is_readable or isinstance(reader, str | bytes):
            raise TypeError(
                f"the reader must be an iterable or a function that returns one, not {reader!r}"
            )
        if input_types is None:
            input_types = getattr(reader, "input_types", None)
        if input_types is None:
            raise TypeError("input_types is needed, since the reader has no attribute of that name")
        self.schema = Schema(input_types)
        self.sample_name: Callable[[int], str] = str
        self._reader: Any = reader
        self._has_started = False
        self._has_given_items = False
        self._last_generator: Callable[[], object] = lambda: None

    def length(self) -> int:
        if not isinstance(self._reader, Sized):
            raise TypeError("the number of batches is not known, since the reader has no len()")
        return len(self._reader)

    def items(self, stop: Stop | None) -> Iterator[Any]:
        """One pass in the reader's own order. The reader starts when the first item is wanted."""
        items = lazily(self._first_and_rest())
        return stop.guard(items) if stop else items

    def entries(self, plan: Plan, pass_number: int, stop: Stop | None) -> Iterator[Entry]:
        entries = enumerate(self.items(stop))
        if not plan.shuffle:
            return entries
        return shuffled_entries(entries, plan.shuffle, draws(plan.seed, pass_number))

    def cut(self, entries: Iterator[Entry], plan: Plan) -> Iterator[tuple[list[Entry], bool]]:
        held = entries if plan.shuffle else map(snapshot, entries)
        at_end = False
        while not at_end:
            group = list(islice(held, plan.batch_size))
            at_end = len(group) < plan.batch_size
            yield group, at_end

    def _first_and_rest(self) -> Iterator[Iterable[Any]]:
        iterator = self._open()
        first = list(islice(iterator, 1))
        if first:
            self._has_given_items = True
            yield first
            del first
            yield iterator
        elif self._has_given_items and iterator is self._reader:
            raise RuntimeError(_SPENT)
        elif self._has_given_items:
            warnings.warn(
                "this pass is empty, though an earlier one was not. If the reader draws on a "
                "generator object that is used up, let it call the generator function instead.",
                stacklevel=2,
            )

    def _open(self) -> Iterator[Any]:
        iterable = self._reader() if self._is_function else self._reader
        if iterable is None:
            raise TypeError("the reader returned None; it must yield samples or return an iterable")
        iterator = iter(iterable)
        # Only an `__iter__` written in Python might start its iterator over.
        cannot_restart = iterator is self._reader and not hasattr(iterator.__iter__, "__code__")
        if (self._has_started and cannot_restart) or iterator is self._last_generator():
            raise RuntimeError(_SPENT)
        self._has_started = True
        if isinstance(iterator, GeneratorType):
            self._last_generator = weakref.ref(iterator)
        return iterator
