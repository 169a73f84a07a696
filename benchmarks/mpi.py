"""Training on two MPI ranks beside one process, and estimates for 8 and 64 ranks.

Each rank has one thread and its own batches. The estimates add the cost model of `docs/training.md`
to the measured time of one process's step.
"""

from __future__ import annotations

import json
import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Ratio
from benchmarks.models import (
    BATCH,
    LENET,
    PERCEPTRON,
    Model,
    config_of,
    input_types,
    samples_for,
    start_trainer,
)
from paddle_compat import DataProviderConverter
from paddle_compat import swig_paddle as api

STEPS, ROUNDS = {PERCEPTRON.name: 100, LENET.name: 5}, 15
# Assumed, not measured: the seconds of one message, and the bytes a second of one rank's link.
LINKS = {"10 Gb/s Ethernet": (30e-6, 1.25e9), "100 Gb/s InfiniBand": (2e-6, 12.5e9)}


def _measure(model: Model) -> dict[str, float]:
    """On each of two ranks: the seconds of a step alone, side by side and together, in turns."""
    from mpi4py import MPI

    samples, convert = samples_for(model)[:BATCH], DataProviderConverter(input_types(model))
    trainers, steps = {}, STEPS[model.name]
    for mode, local in (("alone", 1), ("side by side", 1), ("together", 0)):
        api.initPaddle(f"--local={local}")
        trainers[mode] = start_trainer(model)
    best = dict.fromkeys(trainers, math.inf)
    for _ in range(ROUNDS):
        for mode, trainer in trainers.items():
            if mode != "alone" or MPI.COMM_WORLD.rank == 0:
                start = time.perf_counter()
                for _ in range(steps):
                    trainer.trainOneDataBatch(BATCH, convert(samples))
                best[mode] = min(best[mode], (time.perf_counter() - start) / steps)
            # A plain barrier would spin, and slow the rank that is being timed alone.
            waiting = MPI.COMM_WORLD.Ibarrier()
            while not waiting.Test():
                time.sleep(1e-4)
    return {
        **best,
        "bytes": 4 * sum(each.size for each in config_of(model).model_config.parameters),
    }


def exchange_seconds(ranks: int, nbytes: float, latency: float, bandwidth: float) -> float:
    """A small all-reduce, then the gradients' reduce-scatter and all-gather."""
    return 3 * math.log2(ranks) * latency + 2 * (ranks - 1) / ranks * nbytes / bandwidth


def run() -> Iterator[Ratio]:
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    mpiexec = shutil.which("mpiexec", path=path)
    if mpiexec is None:
        print("skipped: this needs mpiexec and mpi4py", file=sys.stderr)
        return
    command = [mpiexec, "-n", "2", sys.executable, "-m", "benchmarks.mpi"]
    for name, step in json.loads(
        subprocess.check_output(command, cwd=Path(__file__).parents[1])
    ).items():
        alone = BATCH / step["alone"]
        together = 2 * BATCH / step["together"]
        yield Ratio(f"train {name} on 2 ranks", "one process", together, alone, goal=1.6)
        job = f"ceiling: {name} in 2 processes that share nothing"
        yield Ratio(job, "one process", 2 * BATCH / step["side by side"], alone)
        for link, figures in LINKS.items():
            for ranks in (8, 64):
                seconds = step["alone"] + exchange_seconds(ranks, step["bytes"], *figures)
                job = f"estimate: {name} on {ranks} ranks, {link}"
                yield Ratio(job, "one process", ranks * BATCH / seconds, alone)


if __name__ == "__main__":
    import logging

    from mpi4py import MPI

    logging.disable(logging.INFO)
    results = {model.name: _measure(model) for model in (PERCEPTRON, LENET)}
    if MPI.COMM_WORLD.rank == 0:
        print(json.dumps(results))
