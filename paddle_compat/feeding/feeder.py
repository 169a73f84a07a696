"""Batches of slots from a Python generator."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from time import perf_counter
from typing import Any, Generic, Literal, TypeVar, overload

import numpy as np

from paddle_compat._native import Arguments
from paddle_compat.base.checks import whole_number
from paddle_compat.devices import get_device
from paddle_compat.feeding.array_type import checked_name
from paddle_compat.feeding.background import Background, Stop
from paddle_compat.feeding.budget import budgeted_slot
from paddle_compat.feeding.forms import Form
from paddle_compat.feeding.indexed import IndexedSource
from paddle_compat.feeding.opening import open_source
from paddle_compat.feeding.outputs import PlainOutput
from paddle_compat.feeding.passes import PassPlan
from paddle_compat.feeding.pipeline import Pipeline, PlacedBatch
from paddle_compat.feeding.plan import Budget, FeedPlan, Position, make_plan
from paddle_compat.feeding.remapped_slots import as_slots
from paddle_compat.feeding.schema import InputTypes
from paddle_compat.feeding.sources import ItemSource
from paddle_compat.feeding.state import load_state, save_state
from paddle_compat.feeding.targets import target_for

BatchType = TypeVar("BatchType")
MAX_WORKERS = 256


class Feeder(Generic[BatchType]):
    """Packs the samples of a reader into batches, on the CPU or a GPU.

    A `for` loop gives one pass. `next_batch()` gives the legacy `(args, at_end)` signal.

    Args:
        reader: A list or dataset with random access, the result of `from_columns`, an iterable of
            samples, a function that returns one, or a `@provider` that was given its files.
            A sample is a tuple, list or dict with one field a slot.
        input_types: A list, or a dict by name; for `array` and `object`, also nested or alone, as
            the samples are. Without them, the reader's own attribute `input_types` counts, or
            else the dtypes and shapes of its first sample.
        batch_size: Samples in a batch, or a `Budget` of steps.
        last_batch: "keep", "drop", or "pad". With the last two, all shards take the same number
            of steps.
        shuffle: True permutes the whole pass, which needs random access. A number is the size of
            a shuffle buffer.
        seed: With the number of the pass, it fixes the order. One is drawn if none is given.
        device: "cpu", "cuda", "cuda:1", "opencl" or a `torch.device`. The default follows
            `--use_gpu`.
        prefetch: Batches that a background thread prepares ahead.
        map: Turns each item of the reader into a sample.
        workers: Processes that load a dataset's items, and run `map` and `map_batch`. With 0 all
            of it runs in this one. The order stays the same.
        shard: `(index, count)`: this feeder's part of each pass.
        map_batch: `f(batch, rng)` turns each batch of NumPy arrays into another.
        valid: With `last_batch="pad"`, the name of a bool array to add, true for the real rows.
        output: With "slots" a batch is `Arguments`. With "numpy", "torch" or "jax" it is a tuple
            or dict of that library's arrays.
    """

    @overload
    def __init__(
        self: Feeder[Arguments],
        reader: object,
        input_types: InputTypes | None = None,
        batch_size: int | Budget | None = None,
        *,
        last_batch: Literal["keep", "drop", "pad"] = "keep",
        shuffle: int | bool | None = 0,
        seed: int | None = None,
        device: Any = None,
        prefetch: int = 0,
        map: Callable[[Any], Any] | None = None,
        workers: int = 0,
        shard: tuple[int, int] | None = None,
        map_batch: Callable[[Any, np.random.Generator], Any] | None = None,
        valid: str | None = None,
        output: Literal["slots"] = "slots",
    ) -> None: ...

    @overload
    def __init__(
        self: Feeder[Any],
        reader: object,
        input_types: InputTypes | None = None,
        batch_size: int | Budget | None = None,
        *,
        output: str,
        **options: Any,
    ) -> None: ...

    def __init__(  # type: ignore[misc]
        self,
        reader: object,
        input_types: InputTypes | None = None,
        batch_size: int | Budget | None = None,
        *,
        last_batch: Literal["keep", "drop", "pad"] = "keep",
        shuffle: int | bool | None = 0,
        seed: int | None = None,
        device: Any = None,
        prefetch: int = 0,
        map: Callable[[Any], Any] | None = None,
        workers: int = 0,
        shard: tuple[int, int] | None = None,
        map_batch: Callable[[Any, np.random.Generator], Any] | None = None,
        valid: str | None = None,
        output: str = "slots",
    ) -> None:
        if batch_size is None and isinstance(input_types, int | Budget):
            raise TypeError(f"the second argument is input_types; write batch_size={input_types}")
        if map is not None and not callable(map):
            raise TypeError(f"map must be a function from an item to a sample, not {map!r}")
        if map_batch is not None and not callable(map_batch):
            raise TypeError(f"map_batch must be a function of (batch, rng), not {map_batch!r}")
        self._plan = plan = make_plan(batch_size, last_batch, shuffle, shard, seed)
        self._prefetch = whole_number("prefetch", prefetch, 0, sys.maxsize)
        self._workers = whole_number("workers", workers, 0, MAX_WORKERS)
        self._map, self._map_batch = map, map_batch
        self._device = get_device(device)
        self._output = None if output == "slots" else PlainOutput(output, self._device)
        is_plain = self._output is not None or map_batch is not None
        may_index = is_plain or valid is not None
        self._source = source = open_source(reader, input_types, plan, map is not None, may_index)
        source.rules = source.rules._replace(
            exact_keys=source.schema is None,
            plain=is_plain,
            narrow=self._output is not None and self._output.is_narrow,
            valid=checked_name("valid", valid),
            budgeted=plan.budget is not None,
        )
        _check_together(source, plan)
        self._given_types = source.schema.spellings() if source.schema else None
        self._target = target_for(self._device)

        self._lock = threading.RLock()
        self._pipelines: list[Pipeline] = []
        self._add_pipeline()
        self._is_closed = False
        self._run: _Run | None = None
        self._chosen_pass: int | None = None
        self._move_to(Position())
        self._totals = _Totals()

    def __repr__(self) -> str:
        schema, size = self._source.schema, self._plan.budget or self._plan.batch_size
        slots = len(schema.types) if schema else "inferred"
        return f"<Feeder of {slots} slots, batches of {size}, {self._device.name}>"

    def __len__(self) -> int:
        """The number of batches in a pass; TypeError unless the reader has a `len`."""
        return self._plan.batches_per_pass(self._source.length())

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[BatchType]:
        """One pass: a new one, or after `load_state_dict` the rest of the stored one."""
        with self._turn():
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
                    batch, size, at_end = self._take(run, wants_empty=False)
                if size:
                    yield batch
                del batch
            # Only now: a state taken in the body of the last turn still belongs to this pass.
            with self._lock:
                if run is self._run:
                    self._move_to(Position(self._position[0] + 1))
        finally:
            run.close()

    def repeat(self) -> Iterator[BatchType]:
        """A generator of pass after pass, without end, as Keras's `fit` wants one."""
        while True:
            with self._turn():
                was_resumed = not self._has_begun and self._position[2] > 0
            before = self._totals.batches
            yield from self
            if self._totals.batches == before and not was_resumed:
                raise ValueError("a pass has no batches, so there is nothing to repeat")

    def next_batch(self) -> tuple[BatchType, bool]:
        """A full batch and False; or, once the reader has run out, the rows left over (perhaps
        none) and True. The call after that starts a new pass.
        """
        with self._turn():
            run = self._run if self._run and self._run.is_open else self._start_pass()
            batch, _, at_end = self._take(run, wants_empty=True)
            if at_end:
                self._move_to(Position(self._position[0] + 1))
            return batch, at_end

    def set_epoch(self, number: int) -> None:
        """Make the next loop the pass of this number, counted from 0.

        A loop in progress goes on, and so does a state that was loaded within that very pass.
        """
        number = whole_number("the number of a pass", number, 0, sys.maxsize)
        with self._turn():
            self._chosen_pass = number
            if not (self._run and self._run.is_open):
                self._go_to_next_pass()

    @property
    def sampler(self) -> Feeder[BatchType]:
        """The feeder itself, since Lightning and many loops call `loader.sampler.set_epoch`."""
        return self

    @property
    def batch_sampler(self) -> None:
        """None. Lightning reads this of any loader that has a `sampler`."""

    def state_dict(self) -> dict[str, Any]:
        """The place of the next batch not yet handed out, in a form that JSON can hold."""
        # It takes no lock, since the consumer holds that while it waits for the caller's batch.
        return save_state(self._plan, Position(*self._position), self._source, self._given_types)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go to a stored place. A source with random access seeks it, and a stream is replayed,
        without `map`. The options that decide the order must be those that gave the state.
        """
        with self._turn():
            self._plan, position = load_state(state, self._plan, self._source, self._given_types)
            self._chosen_pass = None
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

    def __enter__(self) -> Feeder[BatchType]:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _turn(self) -> threading.RLock:
        """The lock, for a caller that may wait for it."""
        run = self._run
        if run and run.is_current_thread():
            raise RuntimeError("a feeder cannot be read or moved from inside its own reader or map")
        return self._lock

    def _add_pipeline(self) -> None:
        stages = self._map, self._workers, self._prefetch, self._map_batch
        self._pipelines.append(Pipeline(self._source, self._target, *stages))

    def _move_to(self, position: Position) -> None:
        self._abandon_pass()
        # The fields of a `Position`. It is replaced as a whole, so any thread may read it.
        self._position: tuple[int, int, int, tuple[int, int]] = position
        self._has_begun = False

    def _abandon_pass(self) -> None:
        run, self._run = self._run, None
        if run is None:
            return
        run.close()
        if run.may_still_work():
            self._pipelines[-1].close()
            self._add_pipeline()

    def _go_to_next_pass(self) -> None:
        """Unless the feeder is in that pass already, and no loop has begun to read it."""
        chosen, self._chosen_pass = self._chosen_pass, None
        number = self._position[0] + self._has_begun if chosen is None else chosen
        if self._has_begun or number != self._position[0]:
            self._move_to(Position(number))

    def _start_pass(self) -> _Run:
        if self._is_closed:
            raise ValueError("the feeder is closed")
        self._go_to_next_pass()
        self._has_begun = True
        start = Position(*self._position)
        stop = Stop() if self._prefetch else None
        batches = self._pipelines[-1].batches(PassPlan(self._plan, start, stop))
        self._run = _Run(Background(batches, self._prefetch, stop) if stop else batches)
        if self._is_closed:
            self._run.close()  # another thread's `close` came too early to find this pass
        return self._run

    def _take(self, run: _Run, wants_empty: bool) -> tuple[Any, int, bool]:
        asked = perf_counter()
        try:
            if self._device.is_gpu:
                self._device.check_process()  # type: ignore[attr-defined]
            placed, form, (rows, size, at_end, mark) = next(run.batches)
            batch: Any = self._target.hand_over(placed)
            if form and (size or wants_empty):
                batch = self._present(batch, form, rows, size)
        except StopIteration:
            raise ValueError("the feeder was closed while a batch was awaited") from None
        except BaseException:
            run.close()
            raise
        totals = self._totals
        if size:
            pass_number, samples, batches, _ = self._position
            self._position = pass_number, samples + rows, batches + 1, mark
            totals.samples += rows
            totals.batches += 1
        totals.consumer += asked - (run.handed_out or asked)
        run.handed_out = perf_counter()
        totals.waiting += run.handed_out - asked
        return batch, size, at_end

    def _present(self, slots: Arguments, form: Form, rows: int, size: int) -> Any:
        if self._output:
            return self._output.present(slots, form)
        schema = self._source.schema
        return as_slots(slots, form, schema, rows, size) if schema else slots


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

    def is_current_thread(self) -> bool:
        return self._background is not None and self._background.is_current_thread()

    def may_still_work(self) -> bool:
        """Whether a thread is stuck in the user's code, or was lost in a fork, in mid-batch."""
        if self._background is None:
            return False
        return self._background.running or os.getpid() != self._process


def _check_together(source: ItemSource, plan: FeedPlan) -> None:
    """Refuses options that are fine one by one."""
    shuffles = plan.shuffle or plan.permutes or source.shuffles
    if shuffles and plan.shard[1] > 1 and not plan.seed_was_given:
        raise ValueError("shards that shuffle need a seed, the same for all, or they overlap")
    if source.is_weighted and plan.last_batch != "keep":
        raise ValueError(f"last_batch={plan.last_batch!r} cannot be used with calc_batch_size")
    if source.is_weighted and plan.budget:
        raise ValueError("a Budget cannot be used with calc_batch_size")
    if source.rules.valid is not None and plan.last_batch != "pad":
        raise ValueError("valid needs last_batch='pad', since otherwise every row is real")
    if plan.budget:
        budgeted_slot(plan.budget, source.schema)
    if source.schema:
        source.schema.batch_names(source.rules.valid)
    elif isinstance(source, IndexedSource) and not source.rules.plain and not source.length():
        raise TypeError("input_types is needed, since the reader has no sample to infer them from")
