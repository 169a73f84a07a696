"""Cuts batches by their number of steps, from samples that are sorted by length in windows.

The order that a seed gives is public behaviour: change nothing here that would alter it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count, islice

from paddle_compat.feeding.array_type import ArrayType
from paddle_compat.feeding.errors import SampleError
from paddle_compat.feeding.packer import Frozen, SamplePacker, position_of
from paddle_compat.feeding.passes import PassPlan
from paddle_compat.feeding.plan import Budget, Mark, Position
from paddle_compat.feeding.schema import Schema
from paddle_compat.feeding.stages import draws, emptied, skipped


def budgeted_slot(budget: Budget, schema: Schema | None) -> int:
    types = schema.types if schema else ()
    varying = [
        slot
        for slot, each in enumerate(types)
        if getattr(each, "varies", False) or getattr(each, "seq_type", 0)
    ]
    if schema is None or not varying:
        raise ValueError("a Budget needs an input type that varies, as in array((None,), 'int64')")
    names = schema.names or ()
    slot = names.index(budget.by) if budget.by in names else budget.by
    if slot is None and len(varying) == 1:
        return varying[0]
    if type(slot) is not int or slot not in varying:
        choices = ", ".join(repr(names[each] if names else each) for each in varying)
        raise ValueError(
            f"a Budget's `by` must be a slot that varies ({choices}), not {budget.by!r}"
        )
    return slot


class BudgetPass:
    """The caller freezes the samples of the pass `items`, and `batches` cuts them."""

    def __init__(self, run: PassPlan, packer: SamplePacker, name: Callable[[int], str]) -> None:
        plan = run.plan
        self._run = run
        self._packer = packer
        self._name = name
        self._budget: Budget = plan.budget  # type: ignore[assignment]
        self._slot = budgeted_slot(self._budget, packer.schema)
        field = packer.schema.types[self._slot]
        self._multiple = field.multiple if isinstance(field, ArrayType) else 1
        # Resuming starts with a whole task, so that `map` draws what it drew before.
        tasks, self._surplus = divmod(run.start.mark[0] * self._budget.window, plan.batch_size)
        if plan.deals_batches:  # all must find the same lengths, whatever `map` draws
            plan = plan._replace(shard=(0, 1), seed_was_given=True)
        self.items = PassPlan(
            plan._replace(last_batch="keep"),
            Position(run.start.pass_number, tasks * plan.batch_size, tasks),
            run.stop,
        )

    def batches(self, samples: Iterator[Frozen]) -> Iterator[tuple[list[Frozen], Mark]]:
        """This shard's batches, each with the mark of its window. An empty one is padding."""
        plan, start = self._run.plan, self._run.start
        index, shards = plan.shard if plan.deals_batches else (0, 1)
        mark, number = start.mark, start.mark[1]
        held = None
        for batch, mark in self._all_batches(skipped(samples, self._surplus)):
            turn, owner = divmod(number, shards)
            number += 1
            if owner == index and turn >= start.batches:
                held = batch, mark
            # A step that is dropped unless every shard has one waits for the last shard's.
            if held and (plan.last_batch != "drop" or owner == shards - 1):
                yield held
                held = None
        turn, served = divmod(number, shards)
        if plan.last_batch == "pad" and 0 < served <= index and turn >= start.batches:
            yield [], mark

    def _all_batches(self, samples: Iterator[Frozen]) -> Iterator[tuple[list[Frozen], Mark]]:
        first, before = self._run.start.mark
        for number in count(first):
            window = list(islice(samples, self._budget.window))
            batches = self._cut(window)
            mark, before = (number, before), before + len(batches)
            draw = draws(*self._run.key, self.items.plan.shard[0], "window", number)
            yield from ((batch, mark) for batch in emptied(batches, draw))
            if len(window) < self._budget.window:
                return

    def _cut(self, window: list[Frozen]) -> list[list[Frozen]]:
        steps, multiple = self._budget.steps, self._multiple
        lengths = self._packer.lengths(window, self._slot, self._name)
        # An empty sample counts as one step, or a batch could hold any number of them.
        padded = [-(-length // multiple) * multiple or 1 for length in lengths]
        if max(padded, default=0) > steps:
            row = next(row for row, length in enumerate(padded) if length > steps)
            rounded = f", padded to {padded[row]}" if padded[row] != lengths[row] else ""
            raise SampleError(
                f"sample {self._name(position_of(window[row]))}, "
                f"{self._packer.schema.label(self._slot)}: expected at most {steps} steps, which "
                f"is the whole budget, got {lengths[row]}{rounded}"
            )
        # From the longest down, so that the batch that is left over holds the cheapest samples.
        order = sorted(range(len(window)), key=lengths.__getitem__)
        batches, end = [], len(order)
        while end:
            first = max(end - steps // padded[order[end - 1]], 0)
            batches.append([window[row] for row in order[first:end]])
            end = first
        return batches
