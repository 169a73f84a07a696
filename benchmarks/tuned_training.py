"""A training step with Adam on one core, beside the fastest of tuned PyTorch and jitted JAX."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator

from benchmarks.harness import Ratio, beside_the_fastest, best_rates
from benchmarks.rivals import ours
from benchmarks.rivals.networks import LENET, MLP, RESNET, VGG, Design, over

# For each network: the samples in a round, and the goal.
_JOBS = [(MLP, 10_000, 1.7), (LENET, 300, 1.7), (VGG, 32, 1.25), (RESNET, 32, 1.25)]


def _against_the_fastest(design: Design, samples: int, goal: float) -> Ratio:
    from benchmarks.rivals import in_jax, in_torch

    batches = design.batches(design.batch_size, samples, labelled=True)
    jobs = {
        "ours": ours.trainer(design),
        "channels-last PyTorch": in_torch.trainer(design, compiled=False),
        "compiled PyTorch": in_torch.trainer(design, compiled=True),
        "jitted JAX": in_jax.trainer(design),
    }
    rates = best_rates({who: over(job, batches) for who, job in jobs.items()}, samples, rounds=6)
    return beside_the_fastest(f"train {design.name}", rates, goal)


def run() -> Iterator[Ratio]:
    # JAX has no setting for its threads, so the process is held to one core before it is imported.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    warnings.simplefilter("ignore")
    for job in _JOBS:
        yield _against_the_fastest(*job)
