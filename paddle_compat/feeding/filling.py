"""The ways in which the samples of a pass get into the packer, in this process."""

from __future__ import annotations

from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np

from paddle_compat.feeding.budget import BudgetPass
from paddle_compat.feeding.indexed import IndexedSource
from paddle_compat.feeding.maker import Maker
from paddle_compat.feeding.packer import Frozen, Locate
from paddle_compat.feeding.passes import PassPlan
from paddle_compat.feeding.plan import Mark
from paddle_compat.feeding.seeding import GlobalSeeding
from paddle_compat.feeding.sources import ItemSource
from paddle_compat.feeding.stages import refuse_resuming, skipped
from paddle_compat.feeding.streams import BlockSource, ReaderSource
from paddle_compat.feeding.torch_datasets import table_behind

# A batch's real samples, its size with the padding, whether the pass has ended, and its mark.
Cut = tuple[int, int, bool, Mark]
_NO_MARK = (0, 0)


class Filler:
    """Each of its generators leaves a batch in the maker's packer, and then yields its `Cut`.

    A pass ends with a batch that says so, which may be empty.
    """

    def __init__(self, source: ItemSource, maker: Maker, prefetches: bool) -> None:
        self.reader_seconds = self.packing_seconds = 0.0
        self._source = source
        self._maker = maker
        self._is_mapped = maker.recipe.function is not None
        self._prefetches = prefetches

    def cuts(self, run: PassPlan) -> Iterator[Cut]:
        source, plan = self._source, run.plan
        if isinstance(source, IndexedSource):
            table, rows = (None, None) if self._is_mapped else table_behind(source.dataset)
            columns = None if table is None else table.select(self._maker.schema)
            return self._gathered(run, columns, rows) if columns else self._grouped(run)
        if self._comes_frozen(run):
            return self._thawed(run)
        if not isinstance(source, ReaderSource) or (self._is_mapped and plan.seed_was_given):
            return self._grouped(run)
        if self._is_mapped or plan.shard[1] > 1:
            stream = self._maker.stream(run.key)
            return self._streamed(run, stream.samples(source.entries(run)), stream.locate)
        if isinstance(source, BlockSource) and source.pairs_up(self._maker.schema):
            return self._from_blocks(run, source)
        return self._streamed(run, skipped(source.items(run.stop), run.start.samples))

    def budgeted(self, cutter: BudgetPass, samples: Iterator[Frozen]) -> Iterator[Cut]:
        for batch, mark in cutter.batches(samples):
            self._thaw(batch)
            yield len(batch), max(len(batch), 1), False, mark
        self._maker.packer.native.begin(0)
        yield 0, 0, True, _NO_MARK

    def frozen(self, run: PassPlan) -> Iterator[list[Frozen]]:
        """The samples of a pass, packed apart."""
        seeding, guard = self._seeding(run), run.guard
        for number, (items, _) in enumerate(self.groups(run)):
            if not self._comes_frozen(run):
                key = run.batch_key(number)
                items = seeding.call(key, self._maker.freeze, items, run.key, guard)
            yield items

    def groups(self, run: PassPlan) -> Iterator[tuple[Any, Cut]]:
        """The items of each batch: entries, indices, or frozen samples."""
        source = self._source
        groups: Iterator[tuple[Any, bool]]
        if self._comes_frozen(run):
            groups = source.frozen_groups(run, self._maker.freezer)
        else:
            groups = source.groups(run)
        start = perf_counter()
        for items, at_end in groups:
            self.reader_seconds += perf_counter() - start
            rows, size = run.last_sizes(len(items)) if at_end else (len(items), len(items))
            yield items if rows else items[:0], (rows, size, at_end, _NO_MARK)
            start = perf_counter()

    def _comes_frozen(self, run: PassPlan) -> bool:
        if self._is_mapped or isinstance(self._source, IndexedSource):
            return False
        return not isinstance(self._source, ReaderSource) or bool(
            run.plan.shuffle or run.plan.budget
        )

    def _seeding(self, run: PassPlan) -> GlobalSeeding:
        # Beside a prefetch thread, the consumer's own draws must not be disturbed for the sake
        # of a `map` that makes none. And seeding costs more than loading a small batch does, but
        # a dataset, unlike a `map` that may work in place, can be asked for an item again.
        runs_user_code = self._is_mapped or self._source.loads_items
        is_on = run.plan.seed_was_given and runs_user_code
        only_if_used = self._prefetches or not self._is_mapped
        return GlobalSeeding(is_on, only_if_used, may_repeat=not self._prefetches)

    def _streamed(
        self, run: PassPlan, samples: Iterator[Any], locate: Locate | None = None
    ) -> Iterator[Cut]:
        """Each sample goes straight into its batch."""
        packer, size = self._maker.packer, run.plan.batch_size
        packed = run.start.samples
        locate = locate or (lambda row: packed + row)
        full = (size, size, False, _NO_MARK)
        while (rows := packer.fill(samples, size, size, locate)) == size:
            yield full
            packed += size
        yield self._last(run, rows)

    def _last(self, run: PassPlan, rows: int) -> Cut:
        rows, size = run.last_sizes(rows)
        if not rows:
            self._maker.packer.native.begin(size)
        return rows, size, True, _NO_MARK

    def _grouped(self, run: PassPlan) -> Iterator[Cut]:
        """A batch's entries are all read before the first is mapped or packed."""
        fill, seeding, guard = self._maker.fill, self._seeding(run), run.guard
        for number, (items, cut) in enumerate(self.groups(run)):
            seeding.call(run.batch_key(number), fill, items, run.key, cut[1], guard)
            yield cut

    def _thawed(self, run: PassPlan) -> Iterator[Cut]:
        for samples, cut in self.groups(run):
            self._thaw(samples)
            yield cut

    def _thaw(self, samples: list[Frozen]) -> None:
        start = perf_counter()
        self._maker.packer.thaw(samples, self._source.sample_name)
        self.packing_seconds += perf_counter() - start

    def _gathered(
        self, run: PassPlan, columns: list[Any], rows: np.ndarray | None
    ) -> Iterator[Cut]:
        """`rows` has the columns' row for each index of the source, unless they are the same."""
        packer = self._maker.packer
        for indices, cut in self.groups(run):
            start = perf_counter()
            packer.native.begin(cut[1])
            packer.gather(columns, indices if rows is None else rows[indices], indices)
            self.packing_seconds += perf_counter() - start
            yield cut

    def _from_blocks(self, run: PassPlan, source: BlockSource) -> Iterator[Cut]:
        """A batch may take its rows from several blocks."""
        packer, size = self._maker.packer, run.plan.batch_size
        packer.native.begin(size)
        position, start = 0, perf_counter()
        for table in source.tables(run.stop):
            self.reader_seconds += perf_counter() - start
            rows = np.arange(max(run.start.samples - position, 0), len(table))
            columns = table.select(self._maker.schema)
            if not columns or (source.rules.exact_keys and len(table.form.parts) > len(columns)):
                raise ValueError(
                    f"the block that starts at sample {position} has other columns than the first"
                )
            while len(rows):
                start, room = perf_counter(), size - packer.native.samples()
                packer.gather(columns, rows[:room], position + rows[:room])
                self.packing_seconds += perf_counter() - start
                rows = rows[room:]
                if packer.native.samples() == size:
                    yield size, size, False, _NO_MARK
                    packer.native.begin(size)
            position, start = position + len(table), perf_counter()
        if position < run.start.samples:
            refuse_resuming(run.start.samples, position)
        yield self._last(run, packer.native.samples())
