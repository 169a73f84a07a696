"""How every benchmark times its jobs and states its result."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple


class Ratio(NamedTuple):
    """Our rate beside a peer's, in the same unit of work per second."""

    job: str
    peer: str
    ours: float
    theirs: float
    goal: float | None = None

    @property
    def value(self) -> float:
        return self.ours / self.theirs


def best_rates(
    jobs: Mapping[str, Callable[[], object]], work: int, rounds: int = 7
) -> dict[str, float]:
    """Units of work per second for each job, from its best round.

    The jobs take turns, so that a slow spell of the machine falls on all of them.
    """
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    return {name: work / seconds for name, seconds in best.items()}


def beside_the_fastest(job: str, rates: Mapping[str, float], goal: float | None) -> Ratio:
    """The rate called "ours", beside the highest of the others."""
    peer = max((name for name in rates if name != "ours"), key=rates.__getitem__)
    return Ratio(job, peer, rates["ours"], rates[peer], goal)


def best_of_each_side(runs: Sequence[Sequence[Ratio]]) -> list[Ratio]:
    """For each job of several runs, our best rate beside the best that any peer reached."""
    return [
        max(tries, key=lambda each: each.theirs)._replace(ours=max(each.ours for each in tries))
        for tries in zip(*runs, strict=True)
    ]
