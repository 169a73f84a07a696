"""Steps on an embedding table with `sparse_update`, AdaGrad and L2, in batches of 100 x 20 ids."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.harness import Ratio, best_rates
from paddle_compat import Feeder, integer_value, integer_value_sequence
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config

BATCH, BATCHES, WIDTH = 100, 10, 16


def _steps(rows: int, sparse: bool) -> Callable[[], None]:
    def network() -> None:
        h.settings(batch_size=BATCH, learning_method=h.AdaGradOptimizer())
        table = h.ParamAttr(sparse_update=sparse, l2_rate=1e-4)
        words = h.embedding_layer(h.data_layer("x", rows), WIDTH, param_attr=table)
        scores = h.fc_layer(h.pooling_layer(words), 2, h.SoftmaxActivation())
        h.outputs(h.classification_cost(scores, h.data_layer("y", 2)))

    random = np.random.default_rng(0)
    samples = [(random.integers(rows, size=20), i % 2) for i in range(BATCH * BATCHES)]
    batches = list(Feeder(samples, [integer_value_sequence(rows), integer_value(2)], BATCH))
    trainer = api.Trainer.create(parse_config(network))
    trainer.startTrainPass()

    def train() -> None:
        for args in batches:
            trainer.trainOneDataBatch(BATCH, args)

    return train


def run() -> Iterator[Ratio]:
    api.initPaddle("--use_gpu=0", "--log_period=1000000", "--dot_period=0")
    jobs = {
        "large": _steps(1_000_000, sparse=True),
        "small": _steps(100_000, sparse=True),
        "dense": _steps(1_000_000, sparse=False),
    }
    rates = best_rates(jobs, BATCH * BATCHES, rounds=5)
    job = "sparse_update on 1,000,000 rows"
    yield Ratio(job, "the same on 100,000 rows", rates["large"], rates["small"])
    yield Ratio(job, "updating every row", rates["large"], rates["dense"])
