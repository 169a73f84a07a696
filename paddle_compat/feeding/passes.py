"""One pass as the stages see it: where it starts, and how it ends."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from paddle_compat.feeding.background import Stop
from paddle_compat.feeding.plan import FeedPlan, Position
from paddle_compat.feeding.snapshots import snapshot
from paddle_compat.feeding.stages import Shard, skipped

T = TypeVar("T")


class PassPlan:
    """One pass from `start` on."""

    def __init__(self, plan: FeedPlan, start: Position, stop: Stop | None) -> None:
        self.plan = plan
        self.start = start
        self.stop = stop
        self.guard = stop.guard if stop else None
        self.key = (plan.seed, start.pass_number)
        self.shard = Shard(plan)

    def own(self, entries: Iterator[T], hold: Callable[[T], T] = snapshot) -> Iterator[T]:
        """This shard's entries of the whole pass, without those that were handed out already."""
        return skipped(self.shard.select(entries, hold), self.start.samples)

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
