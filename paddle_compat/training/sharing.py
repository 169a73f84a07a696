"""Data-parallel steps: what the ranks share, apart from their gradients."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from paddle_compat.nn.metrics import Metrics
from paddle_compat.nn.network import Network
from paddle_compat.nn.weights import Weights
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
        each.assign(values, None if each.pattern is None else ranks.broadcast(each.pattern))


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
