"""Batches of slots from a Python generator."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from time import perf_counter
from typing import TYPE_CHECKING, Any, Literal

from paddle_compat._native import Arguments
from paddle_compat.base.checks import whole_number
from paddle_compat.devices import get_device
from paddle_compat.feeding.background import Background, Stop
from paddle_compat.feeding.pipeline import PassPlan, Pipeline, PlacedBatch
from paddle_compat.feeding.plan import Position, make_plan
from paddle_compat.feeding.provider.declaration import Provider
from paddle_compat.feeding.provider.source import ProviderSource
from paddle_compat.feeding.schema import InputTypes
from paddle_compat.feeding.sources import ItemSource, Reader, ReaderSource
from paddle_compat.feeding.state import load_state, save_state
from paddle_compat.feeding.targets import target_for

if TYPE_CHECKING:
    from paddle_compat.devices.base import Device

MAX_WORKERS = 256


class Feeder:
    """Packs the samples of a reader into `Arguments`, on the CPU or a GPU.

    A `for` loop gives one pass. `next_batch()` gives the legacy `(args, at_end)` signal.

    Args:
        reader: An iterable of samples, a function that returns one, or a `@provider` that was
            given its files. A sample is a tuple, list or dict with one field a slot.
        input_types: A list, or a dict by name. A provider, or a reader that has the attribute
            `input_types`, needs none.
        batch_size: Samples in a batch.
        last_batch: "keep", "drop", or "pad" with zeros. With the last two, all shards take the
            same number of steps.
        shuffle: The size of a shuffle buffer.
        seed: With the number of the pass, it fixes the order. One is drawn if none is given.
        device: "cpu", "cuda", "cuda:1" or "opencl". The default follows `--use_gpu`.
        prefetch: Batches that a background thread prepares ahead.
        map: Turns each item of the reader into a sample.
        workers: Processes that run `map`; with 0 it runs in this one. The order stays the same.
        shard: `(index, count)`: this feeder's part of each pass.
    """

    def __init__(
        self,
        reader: Reader | Provider,
        input_types: InputTypes | None = None,
        batch_size: int | None = None,
        *,
        last_batch: Literal["keep", "drop", "pad"] = "keep",
        shuffle: int | None = 0,
        seed: int | None = None,
        device: str | Device | None = None,
        prefetch: int = 0,
        map: Callable[[Any], Any] | None = None,
        workers: int = 0,
        shard: tuple[int, int] | None = None,
    ) -> None:
        if map is not None and not callable(map):
            raise TypeError(f"map must be a function from an item to a sample, not {map!r}")
        self._source = source = _source_of(reader, input_types, is_mapped=map is not None)
        self._plan = plan = make_plan(batch_size, last_batch, shuffle, shard, seed)
        if (plan.shuffle or source.shuffles) and plan.shard[1] > 1 and seed is None:
            raise ValueError("shards that shuffle need a seed, the same for all, or they overlap")
        if source.is_weighted and last_batch != "keep":
            raise ValueError(f"last_batch={last_batch!r} cannot be used with calc_batch_size")
        self._prefetch = whole_number("prefetch", prefetch, 0, sys.maxsize)
        self._workers = whole_number("workers", workers, 0, MAX_WORKERS)
        self._map = map
        self._device = get_device(device)
        self._target = target_for(self._device)

        self._lock = threading.RLock()
        self._pipelines: list[Pipeline] = []
        self._add_pipeline()
        self._is_closed = False
        self._run: _Run | None = None
        self._move_to(Position())
        self._totals = _Totals()

    def __repr__(self) -> str:
        slots = len(self._source.schema.types)
        return f"<Feeder of {slots} slots, batches of {self._plan.batch_size}, {self._device.name}>"

    def __len__(self) -> int:
        """The number of batches in a pass; TypeError unless the reader has a `len`."""
        return self._plan.batches_per_pass(self._source.length())

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Arguments]:
        """One pass: a new one, or after `load_state_dict` the rest of the stored one."""
        with self._lock:
            run = self._start_pass()
        try:
            at_end = False
            while not at_end:
                with self._lock:
                    if run is not self._run:
                        raise RuntimeError(
                            "this loop's pass was abandoned: the feeder has since been closed, "
                            "given a state, or used by another loop"
                        )
                    arguments, size, at_end = self._take(run)
                if size:
                    yield arguments
                del arguments
            # Only now: a state taken in the body of the last turn still belongs to this pass.
            with self._lock:
                if run is self._run:
                    self._move_to(Position(self._pass_number + 1))
        finally:
            run.close()

    def next_batch(self) -> tuple[Arguments, bool]:
        """A full batch and False; or, once the reader has run out, the rows left over (perhaps
        none) and True. The call after that starts a new pass.
        """
        with self._lock:
            run = self._run if self._run and self._run.is_open else self._start_pass()
            arguments, _, at_end = self._take(run)
            if at_end:
                self._move_to(Position(self._pass_number + 1))
            return arguments, at_end

    def state_dict(self) -> dict[str, Any]:
        """The place of the next batch not yet handed out, in a form that JSON can hold."""
        with self._lock:
            position = Position(self._pass_number, self._samples, self._batches)
            return save_state(self._plan, self._source.schema, position)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go to a stored place, by replaying the reader but not `map`. The feeder must have the
        options of the one that gave the state, apart from `device`, `prefetch` and `workers`.
        """
        with self._lock:
            self._plan, position = load_state(state, self._plan, self._source.schema)
            self._move_to(position)

    def stats(self) -> dict[str, float]:
        """The `batches` and `samples` handed out so far, and seconds spent on each of these:

        `reader` (with shuffling), `map` and `packing` (summed over the workers), `upload`,
        `waiting` (the consumer, for a batch) and `consumer` (the consumer, between batches).
        """
        stages = [pipeline.seconds() for pipeline in self._pipelines]
        return {
            "batches": self._totals.batches,
            "samples": self._totals.samples,
            **{stage: sum(each[stage] for each in stages) for stage in stages[0]},
            "upload": self._target.upload_seconds,
            "waiting": self._totals.waiting,
            "consumer": self._totals.consumer,
        }

    def close(self) -> None:
        """Stop the thread and the workers. Batches that were handed out stay valid."""
        self._is_closed = True
        run = self._run
        if run and self._prefetch:
            run.close()  # wakes a consumer that holds the lock while it waits
        with self._lock:
            self._abandon_pass()
            self._pipelines[-1].close()

    def __enter__(self) -> Feeder:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _add_pipeline(self) -> None:
        pipeline = Pipeline(self._source, self._target, self._map, self._workers, self._prefetch)
        self._pipelines.append(pipeline)

    def _move_to(self, position: Position) -> None:
        self._abandon_pass()
        self._pass_number, self._samples, self._batches = position
        self._has_begun = False

    def _abandon_pass(self) -> None:
        run, self._run = self._run, None
        if run is None:
            return
        run.close()
        if run.may_still_work():
            self._pipelines[-1].close()
            self._add_pipeline()

    def _start_pass(self) -> _Run:
        if self._is_closed:
            raise ValueError("the feeder is closed")
        if self._has_begun:
            self._move_to(Position(self._pass_number + 1))
        self._has_begun = True
        start = Position(self._pass_number, self._samples, self._batches)
        stop = Stop() if self._prefetch else None
        batches = self._pipelines[-1].batches(PassPlan(self._plan, start, stop))
        self._run = _Run(Background(batches, self._prefetch, stop) if stop else batches)
        if self._is_closed:
            self._run.close()  # another thread's `close` came too early to find this pass
        return self._run

    def _take(self, run: _Run) -> tuple[Arguments, int, bool]:
        asked = perf_counter()
        try:
            if self._device.is_gpu:
                self._device.check_process()  # type: ignore[attr-defined]
            placed, rows, size, at_end = next(run.batches)
            arguments = self._target.hand_over(placed)
        except StopIteration:
            raise ValueError("the feeder was closed while a batch was awaited") from None
        except BaseException:
            run.close()
            raise
        totals = self._totals
        if size:
            self._samples += rows
            self._batches += 1
            totals.samples += rows
            totals.batches += 1
        totals.consumer += asked - (run.handed_out or asked)
        run.handed_out = perf_counter()
        totals.waiting += run.handed_out - asked
        return arguments, size, at_end


class _Totals:
    batches = samples = 0
    waiting = consumer = 0.0


class _Run:
    """A pass in progress. Closing needs no lock, so the garbage collector may do it anywhere."""

    def __init__(self, batches: Iterator[PlacedBatch]) -> None:
        self.batches = batches
        self.is_open = True
        self.handed_out = 0.0
        self._background = batches if isinstance(batches, Background) else None
        self._process = os.getpid()

    def close(self) -> None:
        self.is_open = False
        self.batches = iter(())
        if self._background:
            self._background.close()

    def may_still_work(self) -> bool:
        """Whether a thread is stuck in the user's code, or was lost in a fork, in mid-batch."""
        if self._background is None:
            return False
        return self._background.running or os.getpid() != self._process


def _source_of(reader: Any, input_types: InputTypes | None, is_mapped: bool) -> ItemSource:
    if isinstance(reader, type) and issubclass(reader, Provider):
        name = reader.__name__
        raise TypeError(f"give the provider its files first, as in Feeder({name}(['a.txt']), ...)")
    if isinstance(reader, Provider):
        return ProviderSource(reader, input_types, keeps_objects=is_mapped)
    return ReaderSource(reader, input_types)
