"""Data-parallel steps: the ranks add up their gradients, and each then takes the same step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from paddle_compat.devices.cpu import host_view
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.metrics import Metrics
from paddle_compat.nn.network import Network
from paddle_compat.nn.weights import Weights
from paddle_compat.training.optim.methods import Grid
from paddle_compat.training.optim.rule import Rule
from paddle_compat.training.ranks import MpiRanks, Purpose, Ranks


class Totals(NamedTuple):
    """A batch, over all ranks."""

    samples: int
    cost: float
    working: bool  # Some rank has not reached the end of its pass.
    stop: bool  # Some rank has been asked to stop.


def meet_for_step(ranks: MpiRanks, samples: int, cost: float, working: bool, stop: bool) -> Totals:
    sums = ranks.meet(Purpose.STEP, samples, cost, working, stop)
    return Totals(int(sums[0]), sums[1], bool(sums[2]), bool(sums[3]))


def share_values(ranks: MpiRanks, weights: Iterable[Weights]) -> None:
    """Give every rank the values of rank 0."""
    for each in weights:
        values = each.value.read().ravel()
        ranks.broadcast_array(values)
        each.value.write(values)


def share_network(ranks: MpiRanks, network: Network) -> None:
    """Start every rank's network from that of rank 0, but with dropout of its own."""
    layouts = ranks.gather([(each.name, each.size, each.is_static) for each in network.weights])
    for rank, layout in enumerate(layouts):
        if layout != layouts[0]:
            raise ValueError(f"ranks 0 and {rank} have networks with different parameters")
    share_values(ranks, network.weights)
    network.first_row = ranks.rank * (2**32 // ranks.size)


def require_same_data(expected: int, found: int, ranks: Ranks) -> None:
    """`expected` samples were read by this rank, and the shares of all ranks came to `found`."""
    if expected != found:
        raise ValueError(
            f"the ranks' providers give different numbers of samples: rank {ranks.rank} read "
            f"{expected} where the ranks' shares add up to {found}. Every rank must read all "
            "the data, and keeps its own part of each batch"
        )


def sum_evaluators(ranks: Ranks, evaluators: Sequence[Metrics]) -> None:
    """Let each evaluator of this pass's training batches count those of the other ranks too.

    They pair up in the order in which they were made. A rank without rows has only empty ones.
    """
    trained = [each for each in evaluators if each.has_unshared_training]
    by_rank = ranks.gather([each.state() for each in trained])
    del by_rank[ranks.rank]
    for index, evaluator in enumerate(trained or [each for each in evaluators if each.is_empty]):
        evaluator.count_other_ranks([states[index] for states in by_rank if index < len(states)])


class GradientSum:
    """Adds up the ranks' gradients in one all-reduce. Of a sparse one, only touched rows travel."""

    def __init__(self, ranks: MpiRanks, rules: list[Rule]) -> None:
        self._ranks = ranks
        self._rules = rules
        self._sparse_rules = [rule for rule in rules if rule.sparse]
        self._room: Tensor | None = None

    def _touched_anywhere(self) -> dict[Rule, Grid]:
        if not self._sparse_rules:
            return {}
        by_rank = self._ranks.gather([rule.take_touched_rows() for rule in self._sparse_rules])
        return {
            rule: rule.grid_of(np.unique(np.concatenate([ids[i] for ids in by_rank])))
            for i, rule in enumerate(self._sparse_rules)
        }

    def _fused(self, size: int) -> Tensor:
        if self._room is None or self._room.size < size:
            self._room = self._rules[0].target.device.empty(1, size)
        return self._room.view(0, 1, size)

    def __call__(self) -> dict[Rule, Grid]:
        """Replace each gradient by its sum, and return the rows of the sparse ones."""
        if not self._rules:
            return {}
        touched = self._touched_anywhere()
        grids = [touched.get(rule, rule.whole) for rule in self._rules]
        fused = self._fused(sum(grid.rows * grid.cols for grid in grids))
        parts = []
        start = 0
        for rule, grid in zip(self._rules, grids, strict=True):
            part = fused.view(start, grid.rows, grid.cols)
            rule.target.kernels.pack_touched_rows(*grid[:3], part, rule.target.grad)
            parts.append(part)
            start += part.size
        if fused.device.is_gpu:
            staged = fused.read().ravel()
            self._ranks.add_up(staged)
            fused.write(staged)
        else:
            self._ranks.add_up(host_view(fused).ravel())
        for rule, grid, part in zip(self._rules, grids, parts, strict=True):
            rule.target.kernels.unpack_touched_rows(*grid[:3], part, rule.target.grad)
        return touched
