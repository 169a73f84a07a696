"""Sources that can be read only from start to end."""

from __future__ import annotations

import sys
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sized
from itertools import chain, islice
from types import GeneratorType
from typing import Any

from paddle_compat import _native
from paddle_compat.feeding.background import Stop
from paddle_compat.feeding.columns import ColumnTable
from paddle_compat.feeding.packer import Frozen, SamplePacker
from paddle_compat.feeding.passes import PassPlan
from paddle_compat.feeding.schema import Schema
from paddle_compat.feeding.snapshots import snapshot
from paddle_compat.feeding.sources import ItemSource
from paddle_compat.feeding.stages import Entry, draws, in_groups, lazily, shuffled_entries

Reader = Callable[[], Iterable[Any]] | Iterable[Any]

_SPENT = (
    "the reader is a generator or iterator object, which an earlier pass has used up; pass the "
    "function that makes it, as in Feeder(read, ...) and not Feeder(read(), ...)"
)


class Passes:
    """Starts a reader again and again, and notices one that cannot start again."""

    def __init__(self, reader: Any) -> None:
        is_iterable = hasattr(type(reader), "__iter__")
        self._is_function = callable(reader) and (not is_iterable or hasattr(reader, "_is_reader"))
        is_readable = self._is_function or is_iterable or hasattr(type(reader), "__getitem__")
        if not is_readable or isinstance(reader, str | bytes):
            raise TypeError(
                f"the reader must be an iterable or a function that returns one, not {reader!r}"
            )
        self._reader = reader
        self._has_started = False
        self._has_given_items = False
        self._last_generator: Callable[[], object] = lambda: None

    def start(self) -> Iterator[Any]:
        """One pass. The reader starts when the first item is wanted."""
        return lazily(self._first_and_rest())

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
        is_indexed = hasattr(type(iterable), "__getitem__") and isinstance(iterable, Sized)
        if is_indexed and not hasattr(type(iterable), "__iter__"):
            # Python's own way would take any IndexError for the end, and never look at `len`.
            return (iterable[index] for index in range(len(iterable)))
        iterator = iter(iterable)
        # Only an `__iter__` written in Python might start its iterator over.
        cannot_restart = iterator is self._reader and not hasattr(iterator.__iter__, "__code__")
        if (self._has_started and cannot_restart) or iterator is self._last_generator():
            raise RuntimeError(_SPENT)
        self._has_started = True
        if isinstance(iterator, GeneratorType):
            self._last_generator = weakref.ref(iterator)
        return iterator


class ReaderSource(ItemSource):
    """`sized` has the number of items as its `len`, if it has one."""

    def __init__(self, reader: Reader, schema: Schema | None, sized: object) -> None:
        self.schema = schema
        self._passes = Passes(reader)
        self._sized = sized
        self._begun: Iterator[Any] | None = None  # a pass whose start was only looked at

    def length(self) -> int:
        if not isinstance(self._sized, Sized):
            raise TypeError("the number of batches is not known, since the reader has no len()")
        return len(self._sized)

    def first(self) -> list[Entry]:
        first = self._peek()
        if not first:
            self._begun = None
        return [(0, self._first_item(each)) for each in first]

    def items(self, stop: Stop | None) -> Iterator[Any]:
        """One pass in the reader's own order."""
        return stop.guard(self._take_pass()) if stop else self._take_pass()

    def entries(self, run: PassPlan) -> Iterator[Entry]:
        entries: Iterator[Entry] = enumerate(self.items(run.stop))
        if run.plan.shuffle:
            entries = shuffled_entries(entries, run.plan.shuffle, draws(*run.key))
        return run.own(entries)

    def groups(self, run: PassPlan) -> Iterator[tuple[list[Entry], bool]]:
        entries = self.entries(run)
        held = entries if run.plan.shuffle else map(snapshot, entries)
        return in_groups(held, run.plan.batch_size)

    def frozen_groups(
        self, run: PassPlan, packer: SamplePacker
    ) -> Iterator[tuple[list[Frozen], bool]]:
        samples = run.own(lazily(self._frozen(run, packer)), hold=lambda frozen: frozen)
        return in_groups(samples, run.plan.batch_size)

    def _frozen(self, run: PassPlan, packer: SamplePacker) -> Iterator[list[Frozen]]:
        items, draw, size = self.items(run.stop), draws(*run.key), run.plan.shuffle
        buffer: list[Frozen] = []
        position = 0
        limit = min(size + run.plan.batch_size, sys.maxsize)
        while True:
            chosen: list[Frozen] = []
            try:
                count = packer.native.shuffle(items, position, limit, buffer, size, draw, chosen)
            except Exception:
                yield chosen  # they may complete a batch, which comes before the error
                raise
            yield chosen
            if count < limit:
                break
            position, limit = position + count, run.plan.batch_size
        _native.shuffle_list(buffer, draw)
        yield buffer

    def _first_item(self, first: Any) -> Any:
        return first

    def _start_pass(self) -> Iterator[Any]:
        return self._passes.start()

    def _take_pass(self) -> Iterator[Any]:
        begun, self._begun = self._begun, None
        return begun or self._start_pass()

    def _peek(self) -> list[Any]:
        rest = self._take_pass()
        first = list(islice(rest, 1))
        self._begun = chain(first, rest)
        return first


class BlockSource(ReaderSource):
    """A reader of blocks of columns. Its items are their rows."""

    copies_rows = False

    def items(self, stop: Stop | None) -> Iterator[Any]:
        rows = lazily(map(iter if self.copies_rows else ColumnTable.rows, self.tables(stop)))  # type: ignore[arg-type]
        return stop.guard(rows) if stop else rows

    def pairs_up(self, schema: Schema) -> bool:
        """Whether the next pass has a column for each slot."""
        return all(table.select(schema) for table in self._peek())

    def tables(self, stop: Stop | None) -> Iterator[ColumnTable]:
        return super().items(stop)

    def _first_item(self, first: ColumnTable) -> Any:
        return first[0]

    def _start_pass(self) -> Iterator[ColumnTable]:
        return filter(len, map(ColumnTable, self._passes.start()))
