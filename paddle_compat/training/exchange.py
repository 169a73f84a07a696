"""Adds up the ranks' gradients: through shared memory if they are few, and else by messages."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from paddle_compat.devices.cpu import host_view
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.weights import Weights
from paddle_compat.training.optim.methods import Grid
from paddle_compat.training.optim.rule import Rule
from paddle_compat.training.ranks import MpiRanks, SharedMemory

# A bucket is sent once it has about this share of the values, within these bounds.
_BUCKETS, _SMALLEST_BUCKET, _LARGEST_BUCKET = 16, 1 << 13, 1 << 20


def exchange_for(ranks: MpiRanks, rules: list[Rule]) -> SharedSum | MessageSum:
    """Every rank must call it, and all get the same kind."""
    is_plain = not any(rule.sparse or rule.target.device.is_gpu for rule in rules)
    fits = sum(rule.target.size for rule in rules) <= SharedMemory.VALUES
    if all(ranks.gather(is_plain and fits)) and (memory := ranks.shared_memory):
        return SharedSum(memory, rules)
    return MessageSum(ranks, rules)


class SharedSum:
    """Each rank writes its gradients where the others can read them, and then sums them all.

    The ranks' own cores do all of this work, so starting it earlier would gain nothing.
    """

    def __init__(self, memory: SharedMemory, rules: list[Rule]) -> None:
        self._memory = memory
        self._gradients = [host_view(rule.target.grad).reshape(-1) for rule in rules]
        ends = np.cumsum([rule.target.size for rule in rules], dtype=int)
        # By turn, and then by rank: that rank's copy of each gradient.
        self._copies = [[np.split(own, ends)[:-1] for own in turn] for turn in memory.turns]
        # A rank reads its own gradient where it is, unless a partial sum has replaced that by then.
        self._terms = [list(turn) for turn in self._copies]
        for terms in self._terms if memory.rank < 2 else ():
            terms[memory.rank] = self._gradients

    def before_meeting(self) -> None:
        memory = self._memory
        for copy, own in zip(self._copies[memory.turn][memory.rank], self._gradients, strict=True):
            copy[:] = own
        memory.synchronize()

    def finish(self) -> dict[Rule, Grid]:
        """Every rank adds in the same order, and so gets the same bits."""
        self._memory.synchronize()
        terms = self._terms[self._memory.turn]
        with np.errstate(all="ignore"):
            for total, first, second, *others in zip(self._gradients, *terms, strict=True):
                np.add(first, second, total)
                for other in others:
                    total += other
        self._memory.turn ^= 1
        return {}


class _Bucket:
    """The gradients of some parameters, which travel as one message."""

    def __init__(self, ranks: MpiRanks, rules: list[Rule]) -> None:
        self.rules = rules
        self._ranks = ranks
        self._room: Tensor | None = None
        self._parts: list[tuple[Rule, Grid, Tensor]] = []
        self.requests: list[Any] = []

    def start(self, grids: list[Grid]) -> None:
        device, size = self.rules[0].target.device, sum(grid.rows * grid.cols for grid in grids)
        if self._room is None or self._room.size < size:
            self._room = device.empty(1, size)
        self._fused, self._parts, start = self._room.view(0, 1, size), [], 0
        for rule, grid in zip(self.rules, grids, strict=True):
            part = self._fused.view(start, grid.rows, grid.cols)
            device.kernels.pack_touched_rows(*grid[:3], part, rule.target.grad)
            self._parts.append((rule, grid, part))
            start += part.size
        self._values = (self._fused.read() if device.is_gpu else host_view(self._fused)).ravel()
        self.requests = self._ranks.start_adding_up(self._values)

    def finish(self) -> None:
        for request in self.requests:
            request.Wait()
        if self._fused.device.is_gpu:
            self._fused.write(self._values)
        for rule, grid, part in self._parts:
            rule.target.kernels.unpack_touched_rows(*grid[:3], part, rule.target.grad)


def _in_buckets(rules: list[Rule]) -> Iterator[list[Rule]]:
    """Last parameters first, since the backward pass completes theirs first."""
    share = sum(rule.target.size for rule in rules) // _BUCKETS
    enough, bucket, size = min(max(share, _SMALLEST_BUCKET), _LARGEST_BUCKET), [], 0
    for rule in reversed(rules):
        bucket.append(rule)
        size += rule.target.size
        if size >= enough or rule is rules[0]:
            yield bucket
            bucket, size = [], 0


class MessageSum:
    """All-reduces in buckets, each of which can start while the backward pass goes on.

    Every rank starts the buckets in the same order. Of a sparse gradient, only the rows that some
    rank touched travel, after all the others.
    """

    def __init__(self, ranks: MpiRanks, rules: list[Rule]) -> None:
        self._ranks = ranks
        dense = [rule for rule in rules if not rule.sparse]
        self._buckets = [_Bucket(ranks, each) for each in _in_buckets(dense)]
        self._sparse = _Bucket(ranks, [rule for rule in rules if rule.sparse])
        self.overlaps = len(self._buckets) > 1
        self._complete: set[Weights] = set()
        self._started = 0

    def before_backward(self) -> None:
        if self._started:
            raise RuntimeError("a step failed after some of its gradients had gone to other ranks")
        self._complete.clear()

    def on_gradient(self, weights: Weights) -> None:
        self._complete.add(weights)
        for bucket in self._buckets[self._started :]:
            if not all(rule.weights in self._complete for rule in bucket.rules):
                break
            self._start(bucket)
        for bucket in self._buckets[: self._started]:  # MPI moves data only while it is called.
            bucket.requests = [request for request in bucket.requests if not request.Test()]

    def _start(self, bucket: _Bucket) -> None:
        bucket.start([rule.whole for rule in bucket.rules])
        self._started += 1

    def before_meeting(self) -> None:
        """A rank that has no batch starts only once it knows that there is a step."""

    def finish(self) -> dict[Rule, Grid]:
        """Replace each gradient by its sum, and return the rows of the sparse ones."""
        for bucket in self._buckets[self._started :]:
            self._start(bucket)
        touched = self._touched_anywhere()
        if touched:
            self._sparse.start([*touched.values()])
            self._sparse.finish()
        for bucket in self._buckets:
            bucket.finish()
        self._started = 0
        return touched

    def _touched_anywhere(self) -> dict[Rule, Grid]:
        if not (rules := self._sparse.rules):
            return {}
        by_rank = self._ranks.gather([rule.take_touched_rows() for rule in rules])
        return {
            rule: rule.grid_of(np.unique(np.concatenate([ids[i] for ids in by_rank])))
            for i, rule in enumerate(rules)
        }
