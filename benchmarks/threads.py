"""The deep image networks on two threads beside one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Ratio, best_rates
from benchmarks.rivals import ours
from benchmarks.rivals.networks import RESNET, VGG, Batch, Job
from paddle_compat import swig_paddle as api


def _on_threads(threads: int, job: Job, batch: Batch) -> None:
    api.initPaddle(f"--trainer_count={threads}")
    job(batch)


def run() -> Iterator[Ratio]:
    if (os.cpu_count() or 1) < 2:
        return
    for verb, make in (("train", ours.trainer), ("predict with", ours.predictor)):
        for design in (VGG, RESNET):
            rows = design.batch_size
            [batch] = design.batches(rows, rows, labelled=verb == "train")
            jobs = {str(n): partial(_on_threads, n, make(design), batch) for n in (2, 1)}
            rates = best_rates(jobs, rows, rounds=15).values()
            yield Ratio(f"{verb} {design.name}, two threads", "one thread", *rates, goal=1.7)
