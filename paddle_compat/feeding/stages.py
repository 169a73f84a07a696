"""The steps between a reader and the packer. They pass on entries, which start with the item's
position in the reader and the item itself.

The order that a seed gives is public behaviour: change nothing here that would alter it.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, NoReturn, TypeVar

from paddle_compat.feeding.plan import FeedPlan
from paddle_compat.feeding.snapshots import snapshot

T = TypeVar("T")
Entry = tuple[Any, ...]
Draw = Callable[[], float]


def draws(*key: object) -> Draw:
    """Numbers in [0, 1). Python promises that these never change for a seed, unlike `shuffle`."""
    return random.Random(" ".join(map(str, key))).random


def exchanged(items: Iterator[T], buffer: list[T], draw: Draw) -> Iterator[T]:
    """Each item that arrives takes the place of a random one in `buffer`."""
    size = len(buffer)
    for item in items:
        place = int(draw() * size)
        chosen, buffer[place] = buffer[place], item
        yield chosen


def shuffled(items: Iterator[T], buffer: list[T], draw: Draw) -> Iterator[T]:
    """All the items, through the full `buffer`."""
    return chain(exchanged(items, buffer, draw), emptied(buffer, draw))


def emptied(buffer: list[T], draw: Draw) -> Iterator[T]:
    """Takes all the items out of `buffer`, in a uniformly random order."""
    for size in range(len(buffer), 0, -1):
        place = int(draw() * size)
        buffer[place], buffer[-1] = buffer[-1], buffer[place]
        yield buffer.pop()


def shuffled_entries(entries: Iterator[Entry], size: int, draw: Draw) -> Iterator[Entry]:
    held = map(snapshot, entries)
    buffer = list(islice(held, size))
    yield from shuffled(held, buffer, draw) if len(buffer) == size else emptied(buffer, draw)


def lazily(parts: Iterator[Iterable[T]]) -> Iterator[T]:
    """The items of the parts that a generator yields, at the speed of C once it has done so."""
    return chain.from_iterable(parts)


def skipped(items: Iterator[T], count: int) -> Iterator[T]:
    """What follows the `count` items that a resumed pass has handed out already."""

    def parts() -> Iterator[Iterator[T]]:
        seen = sum(1 for _ in islice(items, count))
        if seen < count:
            refuse_resuming(count, seen)
        yield items

    return lazily(parts()) if count else items


def refuse_resuming(count: int, present: int) -> NoReturn:
    raise ValueError(
        f"cannot resume after {count} samples, because the pass now has only {present}; "
        "the reader must repeat itself"
    )


def in_groups(items: Iterator[T], size: int) -> Iterator[tuple[list[T], bool]]:
    """Lists of `size` items, and whether the items have ended, which only a shorter one shows."""
    at_end = False
    while not at_end:
        group = list(islice(items, size))
        at_end = len(group) < size
        yield group, at_end


class Shard:
    """Deals the entries of one pass out in turn, and keeps one shard's.

    With `last_batch="drop"` or `"pad"` all the shards take the same number of steps.
    """

    def __init__(self, plan: FeedPlan) -> None:
        self._plan = plan
        # Whether the pass ended with an entry less for this shard than for the first.
        self.fell_short = False

    def select(self, entries: Iterator[T], hold: Callable[[T], T]) -> Iterator[T]:
        """`hold` makes an entry safe to keep while later ones are read."""
        index, count = self._plan.shard
        if count == 1:
            return entries
        if self._plan.last_batch == "keep":
            return islice(entries, index, None, count)
        return self._select_in_step(entries, hold)

    def _select_in_step(self, entries: Iterator[T], hold: Callable[[T], T]) -> Iterator[T]:
        index, count = self._plan.shard
        drops = self._plan.last_batch == "drop"
        held = None
        turn = -1
        for turn, entry in enumerate(entries):
            row, owner = divmod(turn, count)
            if owner == index:
                # A batch is complete only once the last shard's is too.
                if drops and (row + 1) % self._plan.batch_size == 0:
                    held = hold(entry)
                else:
                    yield entry
            if held is not None and owner == count - 1:
                yield held
                held = None
        self.fell_short = turn % count < index
