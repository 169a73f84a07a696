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

import numpy as np

from benchmarks.harness import Ratio
from paddle_compat import DataProviderConverter, dense_vector, integer_value
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config

BATCH, STEPS, ROUNDS = 100, 10, 7
# Assumed, not measured: the seconds of one message, and the bytes a second of one rank's link.
LINKS = {"10 Gb/s Ethernet": (30e-6, 1.25e9), "100 Gb/s InfiniBand": (2e-6, 12.5e9)}


def _perceptron(layer: object) -> object:
    return h.fc_layer(h.fc_layer(layer, 100), 100)


def _lenet(layer: object) -> object:
    for channels, filters in ((1, 20), (20, 50)):
        layer = h.simple_img_conv_pool(
            layer, 5, filters, 2, act=h.ReluActivation(), num_channel=channels, pool_stride=2
        )
    return layer


MODELS = {"784-100-100-10": _perceptron, "LeNet": _lenet}


def _measure(name: str) -> dict[str, float]:
    """On each of two ranks: the seconds of a step alone and together, in turns."""
    from mpi4py import MPI

    def network() -> None:
        h.settings(batch_size=BATCH, learning_method=h.AdamOptimizer())
        scores = h.fc_layer(MODELS[name](h.data_layer("x", 784)), 10, h.SoftmaxActivation())
        h.outputs(h.classification_cost(scores, h.data_layer("y", 10)))

    config = parse_config(network)
    random = np.random.default_rng(MPI.COMM_WORLD.rank)
    samples = [(random.random(784, np.float32), i % 10) for i in range(BATCH)]
    convert = DataProviderConverter([dense_vector(784), integer_value(10)])
    trainers = {}
    for mode, local in (("alone", 1), ("together", 0)):
        api.initPaddle(f"--local={local}", "--log_period=1000000", "--dot_period=0")
        trainers[mode] = api.Trainer.create(config)
        trainers[mode].startTrainPass()
    best = dict.fromkeys(trainers, math.inf)
    for _ in range(ROUNDS):
        for mode, trainer in trainers.items():
            if mode == "together" or MPI.COMM_WORLD.rank == 0:
                start = time.perf_counter()
                for _ in range(STEPS):
                    trainer.trainOneDataBatch(BATCH, convert(samples))
                best[mode] = min(best[mode], (time.perf_counter() - start) / STEPS)
            # A plain barrier would spin, and slow the rank that is being timed alone.
            waiting = MPI.COMM_WORLD.Ibarrier()
            while not waiting.Test():
                time.sleep(1e-4)
    return {**best, "bytes": 4 * sum(each.size for each in config.model_config.parameters)}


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
        yield Ratio(f"train {name} on 2 ranks", "one process", 2 * BATCH / step["together"], alone)
        for link, figures in LINKS.items():
            for ranks in (8, 64):
                seconds = step["alone"] + exchange_seconds(ranks, step["bytes"], *figures)
                job = f"estimate: {name} on {ranks} ranks, {link}"
                yield Ratio(job, "one process", ranks * BATCH / seconds, alone)


if __name__ == "__main__":
    import logging

    from mpi4py import MPI

    logging.disable(logging.INFO)
    results = {name: _measure(name) for name in MODELS}
    if MPI.COMM_WORLD.rank == 0:
        print(json.dumps(results))
