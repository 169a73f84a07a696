"""The options that decide which samples a feeder's batches hold, and a place among them."""

from __future__ import annotations

import os
import sys
from typing import Any, NamedTuple

from paddle_compat.base.checks import whole_number
from paddle_compat.feeding.schema import MAX_EXTENT

LAST_BATCH_CHOICES = ("keep", "drop", "pad")


class Position(NamedTuple):
    """How much of a pass has been handed out."""

    pass_number: int = 0
    samples: int = 0
    batches: int = 0


class Plan(NamedTuple):
    batch_size: int
    last_batch: str
    shuffle: int
    shard: tuple[int, int]
    seed: int
    seed_was_given: bool

    def batches_per_pass(self, samples: int) -> int:
        index, count = self.shard
        if self.last_batch == "drop":
            return samples // (count * self.batch_size)
        if self.last_batch == "pad":
            index = 0  # every shard takes as many steps as the first
        return len(range(index, samples, count * self.batch_size))


def make_plan(batch_size: Any, last_batch: Any, shuffle: Any, shard: Any, seed: Any) -> Plan:
    if not isinstance(last_batch, str) or last_batch not in LAST_BATCH_CHOICES:
        raise ValueError(f"last_batch must be 'keep', 'drop' or 'pad', not {last_batch!r}")
    if shuffle is True:
        raise TypeError("shuffle is the size of the shuffle buffer, as in shuffle=10_000, not True")
    no_shuffle = shuffle is None or shuffle is False
    return Plan(
        batch_size=whole_number("batch_size", batch_size, 1, MAX_EXTENT),
        last_batch=last_batch,
        shuffle=0 if no_shuffle else min(whole_number("shuffle", shuffle, 0), sys.maxsize),
        shard=(0, 1) if shard is None else checked_shard(shard),
        # 48 bits stay exact wherever JSON is read as doubles.
        seed=int.from_bytes(os.urandom(6), "big") if seed is None else whole_number("seed", seed),
        seed_was_given=seed is not None,
    )


def checked_shard(shard: Any) -> tuple[int, int]:
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise TypeError(f"shard must be a pair (index, count), not {shard!r}")
    count = whole_number("the count of shard=(index, count)", shard[1], 1, MAX_EXTENT)
    return whole_number("the index of shard=(index, count)", shard[0], 0, count - 1), count
