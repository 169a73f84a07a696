"""The options that decide which samples a feeder's batches hold, and a place among them."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

from paddle_compat.base.checks import whole_number
from paddle_compat.feeding.array_type import MAX_EXTENT

LAST_BATCH_CHOICES = ("keep", "drop", "pad")
# Under a budget, items are loaded and mapped this many at a time.
_ITEMS_A_TASK = 64


@dataclass(frozen=True)
class Budget:
    """A `batch_size` that counts steps, such as tokens, and not samples.

    Args:
        steps: A batch's samples times its padded length is at most this.
        by: The name or the number of the slot whose length counts. It may be left out if only
            one slot varies in length.
        window: So many samples are sorted by length at a time, so that little is padding.
    """

    steps: int
    by: Any = None
    window: int = 4096

    def __post_init__(self) -> None:
        for name in ("steps", "window"):
            number = whole_number(f"a Budget's {name}", getattr(self, name), 1, MAX_EXTENT)
            object.__setattr__(self, name, number)


# Under a budget: the number of a window, and the number of batches before it in all the shards.
Mark = tuple[int, int]


class Position(NamedTuple):
    """How much of a pass has been handed out."""

    pass_number: int = 0
    samples: int = 0
    batches: int = 0
    mark: Mark = (0, 0)


class FeedPlan(NamedTuple):
    batch_size: int
    last_batch: str
    shuffle: int  # the size of the buffer
    shard: tuple[int, int]
    seed: int
    seed_was_given: bool
    permutes: bool = False  # the whole pass is shuffled, by index
    budget: Budget | None = None

    @property
    def deals_batches(self) -> bool:
        """Whether every shard cuts all the batches, since only so can all take as many steps."""
        return bool(self.budget) and self.last_batch != "keep" and self.shard[1] > 1

    def batches_per_pass(self, samples: int) -> int:
        if self.budget:
            raise TypeError("the number of batches is not known, since it follows from a Budget")
        index, count = self.shard
        if self.last_batch == "drop":
            return samples // (count * self.batch_size)
        if self.last_batch == "pad":
            index = 0  # every shard takes as many steps as the first
        return len(range(index, samples, count * self.batch_size))


def make_plan(batch_size: Any, last_batch: Any, shuffle: Any, shard: Any, seed: Any) -> FeedPlan:
    if not isinstance(last_batch, str) or last_batch not in LAST_BATCH_CHOICES:
        raise ValueError(f"last_batch must be 'keep', 'drop' or 'pad', not {last_batch!r}")
    budget = batch_size if isinstance(batch_size, Budget) else None
    no_buffer = shuffle is None or isinstance(shuffle, bool)
    plan = FeedPlan(
        batch_size=_ITEMS_A_TASK
        if budget
        else whole_number("batch_size", batch_size, 1, MAX_EXTENT),
        last_batch=last_batch,
        shuffle=0 if no_buffer else min(whole_number("shuffle", shuffle, 0), sys.maxsize),
        shard=(0, 1) if shard is None else checked_shard(shard),
        # 48 bits stay exact wherever JSON is read as doubles.
        seed=int.from_bytes(os.urandom(6), "big") if seed is None else whole_number("seed", seed),
        seed_was_given=seed is not None,
        permutes=shuffle is True,
        budget=budget,
    )
    # Shards that share out the same batches must agree on their order.
    return plan._replace(seed=0) if plan.deals_batches and seed is None else plan


def checked_shard(shard: Any) -> tuple[int, int]:
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise TypeError(f"shard must be a pair (index, count), not {shard!r}")
    count = whole_number("the count of shard=(index, count)", shard[1], 1, MAX_EXTENT)
    return whole_number("the index of shard=(index, count)", shard[0], 0, count - 1), count
