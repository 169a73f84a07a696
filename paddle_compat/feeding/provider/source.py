"""The passes of a provider: its files mixed, cached and shuffled, and cut into batches."""

from __future__ import annotations

import copy
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice

from paddle_compat.base.checks import whole_number
from paddle_compat.feeding.background import Stop
from paddle_compat.feeding.errors import SampleError
from paddle_compat.feeding.packer import POSITION_BYTES, Frozen, SamplePacker
from paddle_compat.feeding.passes import PassPlan
from paddle_compat.feeding.plan import FeedPlan
from paddle_compat.feeding.provider.declaration import CacheType, Provider
from paddle_compat.feeding.provider.reading import FileReader, bytes_held, rules_of, sample_name
from paddle_compat.feeding.schema import InputTypes, Schema
from paddle_compat.feeding.snapshots import snapshot
from paddle_compat.feeding.sources import ItemSource
from paddle_compat.feeding.stages import Draw, Entry, draws, emptied, exchanged, shuffled

# Without a `pool_size`, the shuffle buffer stops growing at either of these.
POOL_BYTES = 1 << 30
POOL_SAMPLES = 2_000_000
# Shuffling reads from this many files in turn; each may hold a descriptor and its whole content.
_OPEN_FILES = 32
_ENTRY_BYTES = 140  # what Python needs for an entry, besides the sample's own bytes


class ProviderSource(ItemSource):
    """The order depends only on the seed and the pass, and not on a warm cache."""

    def __init__(
        self, provider: Provider, input_types: InputTypes | None = None, keeps_objects: bool = False
    ) -> None:
        # A copy, since a schema learns from the samples.
        self.schema: Schema = (
            copy.copy(provider._schema) if input_types is None else Schema(input_types)
        )
        self.rules = self.frozen_rules = rules_of(provider)
        should_shuffle = provider.should_shuffle
        self.shuffles = bool(provider._is_train if should_shuffle is None else should_shuffle)
        self.is_weighted = provider.calc_batch_size is not None
        if self.is_weighted and not callable(provider.calc_batch_size):
            raise TypeError(f"calc_batch_size must be a function, not {provider.calc_batch_size!r}")
        if provider.cache not in (CacheType.NO_CACHE, CacheType.CACHE_PASS_IN_MEM):
            raise ValueError(f"cache must be one of CacheType's values, not {provider.cache!r}")
        self.caches = provider.cache == CacheType.CACHE_PASS_IN_MEM

        self._reader = FileReader(provider, self.schema, keeps_objects)
        self.sample_name: Callable[[int], str] = partial(sample_name, self._reader.file_names)
        self._pool_size = _optional_size("pool_size", provider.pool_size)
        self._min_pool_size = _optional_size("min_pool_size", provider.min_pool_size)
        self.starts_at_once = provider.min_pool_size == 0 and not self._pool_size
        # A pass that was begun when a `min_pool_size` of 0 still meant the whole pass.
        self.old_pool_pass: int | None = None
        self._may_exceed = bool(provider.can_over_batch_size)
        self._keeps_objects = keeps_objects
        self._cache: dict[int, list[Entry]] = {}
        self._has_warned = False

    def length(self) -> int:
        raise TypeError("the number of batches is not known, since a provider has no len()")

    def entries(self, run: PassPlan) -> Iterator[Entry]:
        """A feeder's own `shuffle` stands in for the provider's `pool_size`."""
        plan, pass_number = run.plan, run.start.pass_number
        open_file = partial(
            self._file_entries, self._reader.new_packer(self.frozen_rules), run.stop
        )
        file_numbers = list(range(len(self._reader.files)))
        if not (self.shuffles or plan.shuffle):
            return chain.from_iterable(map(open_file, file_numbers))
        draw = draws(plan.seed, pass_number)
        entries = _mixed(map(open_file, emptied(file_numbers, draw)), draw)
        return self._shuffled(entries, plan, pass_number, draw)

    def groups(self, run: PassPlan) -> Iterator[tuple[list[Entry], bool]]:
        cutter = self.cutter(run.own(self.entries(run)))
        while not cutter.at_end:
            yield cutter.take(run.plan.batch_size), cutter.at_end

    def frozen_groups(
        self, run: PassPlan, packer: SamplePacker
    ) -> Iterator[tuple[list[Frozen], bool]]:
        """Unless objects are kept, the samples were frozen as they were read, by its rules."""
        self.frozen_rules = packer.rules
        return (([entry[1] for entry in group], at_end) for group, at_end in self.groups(run))

    def cutter(self, entries: Iterator[Entry]) -> BatchCutter:
        return BatchCutter(entries, self.is_weighted, self._may_exceed, self.sample_name)

    def _file_entries(
        self, packer: SamplePacker, stop: Stop | None, number: int
    ) -> Iterator[Entry]:
        if number in self._cache:
            entries = iter(self._cache[number])
        else:
            entries = self._reader.entries(number, packer)
            if self.caches:
                entries = self._remembered(number, entries)
        if self.caches and self._keeps_objects:
            entries = map(snapshot, entries)  # `map` may change its item
        return stop.guard(entries) if stop else entries

    def _remembered(self, number: int, entries: Iterator[Entry]) -> Iterator[Entry]:
        seen = []
        for entry in entries:
            seen.append(entry)
            yield entry
        self._cache[number] = seen  # only a file that was read to its end

    def _shuffled(
        self, entries: Iterator[Entry], plan: FeedPlan, pass_number: int, draw: Draw
    ) -> Iterator[Entry]:
        size = plan.shuffle
        if self.caches and pass_number > 0 and not size:
            buffer = list(entries)  # it is all in memory anyway
        elif size or self._pool_size:
            buffer = list(islice(entries, size or self._pool_size))
        elif self.starts_at_once and pass_number != self.old_pool_pass:
            first = BatchCutter(entries, self.is_weighted, True, self.sample_name).take(
                plan.batch_size
            )
            yield from emptied(first, draw)
            buffer = []
            yield from self._while_growing(entries, buffer, draw)
        else:
            buffer = self._bounded_buffer(entries)
        yield from shuffled(entries, buffer, draw)

    def _while_growing(
        self, entries: Iterator[Entry], buffer: list[Entry], draw: Draw
    ) -> Iterator[Entry]:
        """Reads two entries for each that it gives, so that the pool fills without a wait."""
        nbytes = 0
        for entry in entries:
            buffer.append(entry)
            nbytes += self._bytes_of(entry)
            if nbytes >= POOL_BYTES or len(buffer) >= POOL_SAMPLES:
                return
            yield from exchanged(islice(entries, 1), buffer, draw)

    def _bounded_buffer(self, entries: Iterator[Entry]) -> list[Entry]:
        buffer = []
        nbytes = 0
        for entry in entries:
            buffer.append(entry)
            nbytes += self._bytes_of(entry)
            is_full = nbytes >= POOL_BYTES or len(buffer) >= POOL_SAMPLES
            if is_full and len(buffer) >= self._min_pool_size:
                self._warn_of_bound(len(buffer), nbytes)
                break
        return buffer

    def _bytes_of(self, entry: Entry) -> int:
        if self._keeps_objects or type(entry[1]) is not bytes:
            return bytes_held(entry[1]) + _ENTRY_BYTES
        return len(entry[1]) - POSITION_BYTES + _ENTRY_BYTES

    def _warn_of_bound(self, samples: int, nbytes: int) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"the provider's shuffle pool has reached its memory bound, at {samples} samples "
                f"and {nbytes >> 20} MiB, so the pass is not shuffled as a whole. Set pool_size "
                "to choose the size of the pool.",
                stacklevel=1,
            )


class BatchCutter:
    """Takes one batch after another from the entries of a pass."""

    def __init__(
        self,
        entries: Iterator[Entry],
        is_weighted: bool,
        may_exceed: bool,
        name: Callable[[int], str],
    ) -> None:
        self.at_end = False
        self._entries = entries
        self._is_weighted = is_weighted
        self._may_exceed = may_exceed
        self._name = name
        self._put_back: list[Entry] = []

    def take(self, batch_size: int) -> list[Entry]:
        if not self._is_weighted:
            group = list(islice(self._entries, batch_size))
            self.at_end = len(group) < batch_size
            return group
        group = []
        room = batch_size
        put_back, self._put_back = self._put_back, []
        for entry in chain(put_back, self._entries):
            position, _, weight = entry
            if weight > room and not self._may_exceed:
                if not group:
                    raise SampleError(
                        f"sample {self._name(position)}: expected a calc_batch_size of at most "
                        f"{batch_size}, since can_over_batch_size is off, got {weight}"
                    )
                self._put_back = [entry]
                return group
            group.append(entry)
            room -= weight
            if room <= 0:
                return group
        self.at_end = True
        return group


def _mixed(files: Iterator[Iterator[Entry]], draw: Draw) -> Iterator[Entry]:
    """Each entry comes from a random one of the open files."""
    current = list(islice(files, _OPEN_FILES))
    while len(current) > 1:
        place = int(draw() * len(current))
        entry = next(current[place], None)
        if entry is None:
            current[place : place + 1] = islice(files, 1)
        else:
            yield entry
    for last in current:
        yield from last


def _optional_size(name: str, size: object) -> int:
    """0 where none is set, which old programs say with -1."""
    return 0 if size is None else min(max(whole_number(name, size, floats=True), 0), sys.maxsize)
