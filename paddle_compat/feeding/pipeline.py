"""The batches of a pass: source > shuffle > shard > load > map > pack > map_batch > device."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_compat._native import Arguments
from paddle_compat.feeding.budget import BudgetPass
from paddle_compat.feeding.filling import Cut, Filler
from paddle_compat.feeding.forms import Form
from paddle_compat.feeding.indexed import IndexedSource
from paddle_compat.feeding.maker import Items, Maker, Recipe
from paddle_compat.feeding.packer import Frozen
from paddle_compat.feeding.passes import PassPlan
from paddle_compat.feeding.seeding import GlobalSeeding
from paddle_compat.feeding.snapshots import snapshot
from paddle_compat.feeding.sources import ItemSource
from paddle_compat.feeding.stages import lazily
from paddle_compat.feeding.targets import HostTarget, Placed

if TYPE_CHECKING:
    from paddle_compat.feeding.workers.pool import Result, WorkerPool

# The slots, how a plain batch arranges them, and their sizes.
PlacedBatch = tuple[Placed, Form | None, Cut]


class Pipeline:
    """Lasts from pass to pass, with its pool of blocks and its workers. One pass runs at a time."""

    def __init__(
        self,
        source: ItemSource,
        target: HostTarget,
        function: Callable[[Any], Any] | None,
        workers: int,
        prefetch: int,
        map_batch: Callable[[Any, np.random.Generator], Any] | None = None,
    ) -> None:
        self._source = source
        self._target = target
        self._worker_count = workers
        self._prefetch = prefetch
        dataset = source.dataset if isinstance(source, IndexedSource) else None
        self._sends_dataset = source.loads_items
        self._loads_in_workers = bool(workers and (function or self._sends_dataset))
        self._recipe = Recipe(dataset, function, map_batch, source.rules, source.sample_name)
        self._maker = Maker(self._recipe, target.allocate, spare_blocks=min(prefetch, 64) + 3)
        self._filler = Filler(source, self._maker, prefetches=prefetch > 0)
        self._pool: WorkerPool | None = None
        self._length_sent: int | None = None
        self._worker_seconds = {"reader": 0.0, "map": 0.0, "packing": 0.0}

    def seconds(self) -> dict[str, float]:
        """The time spent so far in each stage."""
        reading, packing = self._maker.native_seconds()
        return {
            "reader": self._worker_seconds["reader"] + self._filler.reader_seconds + reading,
            "map": self._worker_seconds["map"] + self._maker.map_seconds(),
            "packing": self._worker_seconds["packing"] + self._filler.packing_seconds + packing,
        }

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def batches(self, run: PassPlan) -> Iterator[PlacedBatch]:
        """Ends with a batch that says so, which may be empty."""
        pool = None
        try:
            if self._loads_in_workers or (self._worker_count and self._recipe.map_batch):
                pool = self._ready_pool(run)
            schema = self._source.schema or self._infer(run, pool)
            if schema is None:
                yield (
                    (Arguments.createArguments(0), None),
                    Form(tuple, None, ()),
                    (0, 0, True, (0, 0)),
                )
                return
            self._maker.schema = self._source.schema = schema
            yield from self._route(run, pool)
        finally:
            if pool:
                pool.cancel()

    def _route(self, run: PassPlan, pool: WorkerPool | None) -> Iterator[PlacedBatch]:
        if run.plan.budget:
            cutter = BudgetPass(run, self._maker.freezer, self._source.sample_name)
            cuts = self._filler.budgeted(cutter, lazily(self._frozen(cutter.items, pool)))
        elif pool and self._loads_in_workers:
            tasks = (
                (("pack", self._sendable(items), run.key, run.batch_key(number), cut[1]), cut)
                for number, (items, cut) in enumerate(self._filler.groups(run))
            )
            return self._adopted(pool.results(tasks, self._maker.schema, run.stop))
        else:
            cuts = self._filler.cuts(run)
        if not self._recipe.map_batch:
            return self._placed(cuts)
        return self._remapped_by(pool, run, cuts) if pool else self._remapped(run, cuts)

    def _infer(self, run: PassPlan, pool: WorkerPool | None) -> Any:
        """The schema of the source's first sample, whatever the order and the shard; or None."""
        items = self._source.first()
        if not len(items):
            return None
        if pool and self._loads_in_workers:
            task = ("infer", self._sendable(items), run.key, run.key, 0)
            [(result, _)] = pool.results(iter([(task, None)]), None, run.stop)
            return result.value
        seeding = GlobalSeeding(is_on=True, only_if_used=True)
        copy = None if isinstance(self._source, IndexedSource) else snapshot
        schema = seeding.call(run.key, self._maker.infer, items, run.key, copy)
        if seeding.is_on and run.plan.seed_was_given:  # it must draw from its batch's seed
            self._maker.first_samples.clear()
        return schema

    def _frozen(self, run: PassPlan, pool: WorkerPool | None) -> Iterator[list[Frozen]]:
        if not (pool and self._loads_in_workers):
            return self._filler.frozen(run)
        tasks = (
            (("freeze", self._sendable(items), run.key, run.batch_key(number), 0), None)
            for number, (items, _) in enumerate(self._filler.groups(run))
        )
        results = pool.results(tasks, self._maker.schema, run.stop)
        return (self._noted(result).value for result, _ in results)

    def _placed(self, cuts: Iterator[Cut]) -> Iterator[PlacedBatch]:
        packer, form, place = self._maker.packer, self._maker.form, self._target.place
        for cut in cuts:
            yield place(packer, cut[1]), form(), cut

    def _remapped(self, run: PassPlan, cuts: Iterator[Cut]) -> Iterator[PlacedBatch]:
        maker = self._maker
        seeding = GlobalSeeding(run.plan.seed_was_given, only_if_used=True)
        for number, cut in enumerate(cuts):
            key = run.batch_key(number)
            block, layout, form = seeding.call((*key, "batch"), maker.remap, None, key, cut[1])
            yield self._target.place_block(maker.outlet, block, layout), form, cut
            del block, layout

    def _remapped_by(
        self, pool: WorkerPool, run: PassPlan, cuts: Iterator[Cut]
    ) -> Iterator[PlacedBatch]:
        take = self._maker.take_for_map_batch
        tasks = (
            (("remap", take(cut[1]), run.key, run.batch_key(number), cut[1]), cut)
            for number, cut in enumerate(cuts)
        )
        return self._adopted(pool.results(tasks, self._maker.schema, run.stop))

    def _adopted(self, results: Iterator[tuple[Result, Cut]]) -> Iterator[PlacedBatch]:
        for result, cut in results:
            layout, form = self._noted(result).value
            batch = [self._target.adopt(self._maker.outlet, result.block, layout, result.may_keep)]
            del result  # so that its shared memory is free as soon as the consumer lets go
            yield batch.pop(), form or self._maker.form(), cut

    def _noted(self, result: Result) -> Result:
        for stage, seconds in zip(self._worker_seconds, result.seconds, strict=True):
            self._worker_seconds[stage] += seconds
        self._maker.schema.tuple_class = self._maker.schema.tuple_class or result.tuple_class
        return result

    def _sendable(self, items: Items) -> Items:
        if self._sends_dataset or not isinstance(items, np.ndarray):
            return items
        return [(index, self._recipe.dataset[index]) for index in items.tolist()]

    def _ready_pool(self, run: PassPlan) -> WorkerPool:
        from paddle_compat.feeding.workers.pool import WorkerPool  # it is slow to import

        # A dataset that has grown or shrunk is no longer the one that the workers have.
        length = self._source.length() if self._sends_dataset else None
        if self._pool is None or not self._pool.is_usable() or length != self._length_sent:
            self.close()
            self._length_sent = length
            recipe = self._recipe if self._sends_dataset else self._recipe._replace(dataset=None)
            self._pool = WorkerPool(recipe, self._worker_count, held_batches=self._prefetch + 2)
        self._pool.drain(run.stop)
        return self._pool
