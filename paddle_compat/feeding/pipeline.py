"""Makes the batches of a pass: reader > shuffle > shard > map > pack > device."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import TYPE_CHECKING, Any

from paddle_compat.base.random_state import fingerprint
from paddle_compat.feeding.background import Stop
from paddle_compat.feeding.mapping import MapTime, SampleStream, seeded_globals
from paddle_compat.feeding.packer import Locate, Packer
from paddle_compat.feeding.plan import Plan, Position
from paddle_compat.feeding.sources import ItemSource, ReaderSource
from paddle_compat.feeding.stages import Entry, Shard, skipped
from paddle_compat.feeding.targets import HostTarget, Placed

if TYPE_CHECKING:
    from paddle_compat.feeding.workers.pool import WorkerPool

# The slots, the number of real samples, that number with the padding, and whether the pass ended.
PlacedBatch = tuple[Placed, int, int, bool]
# The entries of a batch, its padded size, and whether the pass ended.
Group = tuple[list[Entry], int, bool]


class PassPlan:
    """One pass from `start` on, and how it ends."""

    def __init__(self, plan: Plan, start: Position, stop: Stop | None) -> None:
        self.plan = plan
        self.start = start
        self.stop = stop
        self.key = (plan.seed, start.pass_number)
        self.shard = Shard(plan)

    def last_sizes(self, rows: int) -> tuple[int, int]:
        """What becomes of the `rows` that are left over: how many stay, and the padded size."""
        plan, start = self.plan, self.start
        if plan.last_batch != "pad":
            return (rows, rows) if plan.last_batch == "keep" else (0, 0)
        was_padded = start.batches * plan.batch_size > start.samples
        others_go_on = self.shard.fell_short and not was_padded
        return rows, plan.batch_size if rows or others_go_on else 0

    def batch_key(self, batches_made: int) -> tuple[int, ...]:
        return (*self.key, self.plan.shard[0], self.start.batches + batches_made)


class Pipeline:
    """Lasts from pass to pass, with its pool of blocks and its workers. One pass runs at a time."""

    def __init__(
        self,
        source: ItemSource,
        target: HostTarget,
        function: Callable[[Any], Any] | None,
        workers: int,
        prefetch: int,
    ) -> None:
        self._source = source
        self._target = target
        self._function = function
        self._worker_count = workers if function else 0
        self._prefetch = prefetch
        spare_blocks = min(prefetch, 64) + 3
        self._packer = Packer(source.schema, source.rules, target.allocate, spare_blocks)
        self._pool: WorkerPool | None = None
        self._map_time = MapTime()
        self._seconds = {"reader": 0.0, "map": 0.0, "packing": 0.0}

    def seconds(self) -> dict[str, float]:
        """The time spent so far in each stage."""
        native, mapping = self._packer.native, self._map_time.seconds
        return {
            "reader": self._seconds["reader"] + max(native.reader_seconds() - mapping, 0.0),
            "map": self._seconds["map"] + mapping,
            "packing": self._seconds["packing"] + native.packing_seconds(),
        }

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def batches(self, run: PassPlan) -> Iterator[PlacedBatch]:
        """Ends with a batch that says so, which may be empty."""
        source, plan = self._source, run.plan
        is_reader = isinstance(source, ReaderSource)
        is_direct = not plan.shuffle and plan.shard[1] == 1 and not self._function
        if isinstance(source, ReaderSource) and is_direct:
            return self._streamed(run, skipped(source.items(run.stop), run.start.samples))

        entries = source.entries(plan, run.start.pass_number, run.stop)
        entries = skipped(run.shard.select(entries), run.start.samples)
        if self._worker_count:
            return self._from_workers(run, self._groups(run, entries))
        stream = SampleStream(self._function, source.sample_name, run.key, self._map_time)
        if is_reader and not self._seeds_globals(plan):
            return self._streamed(run, stream.samples(entries), stream.locate)
        return self._grouped(run, self._groups(run, entries), stream)

    def _seeds_globals(self, plan: Plan) -> bool:
        return self._function is not None and plan.seed_was_given

    def _streamed(
        self, run: PassPlan, samples: Iterator[Any], locate: Locate | None = None
    ) -> Iterator[PlacedBatch]:
        """Each sample goes straight into its batch."""
        packer, place, size = self._packer, self._target.place, run.plan.batch_size
        packed = run.start.samples
        locate = locate or (lambda row: packed + row)
        while (rows := packer.fill(samples, size, size, locate)) == size:
            yield place(packer), size, size, False
            packed += size
        rows, padded_size = run.last_sizes(rows)
        if not rows:
            packer.native.begin(padded_size)
        yield place(packer, padded_size), rows, padded_size, True

    def _groups(self, run: PassPlan, entries: Iterator[Entry]) -> Iterator[Group]:
        start = perf_counter()
        for group, at_end in self._source.cut(entries, run.plan):
            self._seconds["reader"] += perf_counter() - start
            rows, padded_size = run.last_sizes(len(group)) if at_end else (len(group), len(group))
            yield group if rows else [], padded_size, at_end
            start = perf_counter()

    def _grouped(
        self, run: PassPlan, groups: Iterator[Group], stream: SampleStream
    ) -> Iterator[PlacedBatch]:
        """A batch's items are all read before the first is mapped or packed."""
        packer = self._packer
        seeds_globals = self._seeds_globals(run.plan)
        for number, (group, padded_size, at_end) in enumerate(groups):
            rows = len(group)
            samples = stream.samples(run.stop.guard(iter(group)) if run.stop else group)
            if self._function is None:
                start = perf_counter()
                packer.native.thaw([entry[1] for entry in group])
                self._seconds["packing"] += perf_counter() - start
            elif seeds_globals:
                with seeded_globals(*run.batch_key(number)):
                    # After the first batch the consumer runs beside a prefetch thread, and its
                    # own draws must not be disturbed for the sake of a `map` that makes none.
                    before = fingerprint() if self._prefetch and number == 0 else None
                    packer.fill(samples, rows, padded_size, stream.locate)
                    seeds_globals = before is None or before != fingerprint()
            else:
                packer.fill(samples, rows, padded_size, stream.locate)
            yield self._target.place(packer, padded_size), rows, padded_size, at_end

    def _from_workers(self, run: PassPlan, groups: Iterator[Group]) -> Iterator[PlacedBatch]:
        pool = self._ready_pool(run.stop)
        sent: deque[tuple[int, int, bool]] = deque()
        numbered = enumerate(groups)
        failure = None
        try:
            while True:
                try:
                    while len(sent) < pool.capacity and (task := next(numbered, None)):
                        number, (group, padded_size, at_end) = task
                        pool.submit(run.key, run.batch_key(number), group, padded_size)
                        sent.append((len(group), padded_size, at_end))
                except Exception as error:
                    if not pool.is_usable():  # a worker died, and took the queued batches with it
                        raise
                    # The batches that were complete come first.
                    failure, numbered = error, enumerate(())
                if not sent:
                    break
                rows, padded_size, at_end = sent.popleft()
                yield self._collect(pool, run.stop), rows, padded_size, at_end
            if failure:
                raise failure
        finally:
            failure = None
            pool.cancel()

    def _collect(self, pool: WorkerPool, stop: Stop | None) -> Placed:
        result = pool.collect(stop)
        self._seconds["map"] += result.map_seconds
        self._seconds["packing"] += result.packing_seconds
        return self._target.adopt(self._packer, result.block, result.layout, result.may_keep)

    def _ready_pool(self, stop: Stop | None) -> WorkerPool:
        from paddle_compat.feeding.workers.messages import Job
        from paddle_compat.feeding.workers.pool import WorkerPool

        if self._pool is None or not self._pool.is_usable():
            self.close()
            source = self._source
            job = Job(self._function, source.schema, source.rules, source.sample_name)
            self._pool = WorkerPool(job, self._worker_count, held_batches=self._prefetch + 2)
        self._pool.drain(stop)
        return self._pool
