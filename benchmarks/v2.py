"""`paddle.v2`'s `trainer.SGD` beside the `Trainer` loop, on the network 784-100-100-10."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.harness import Ratio, best_rates
from paddle_compat import flags
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers, parse_config
from paddle_compat.feeding.converter import DataProviderConverter
from paddle_compat.legacy import v2 as paddle

SAMPLES = 10_000
BATCH = 100
TYPES = {"x": paddle.data_type.dense_vector(784), "y": paddle.data_type.integer_value(10)}


def _cost() -> Any:
    pixels, label = (paddle.layer.data(name, kind) for name, kind in TYPES.items())
    hidden = paddle.layer.fc(paddle.layer.fc(pixels, 100), 100)
    scores = paddle.layer.fc(hidden, 10, paddle.activation.Softmax())
    return paddle.layer.classification_cost(scores, label)


def _config() -> None:
    helpers.settings(batch_size=BATCH, learning_method=helpers.AdamOptimizer())
    helpers.outputs(_cost())


def run() -> Iterator[Ratio]:
    rng = np.random.default_rng(0)
    samples = [(rng.random(784, np.float32), int(rng.integers(10))) for _ in range(SAMPLES)]
    batches = [samples[start : start + BATCH] for start in range(0, SAMPLES, BATCH)]

    with flags.overridden(use_gpu=False, trainer_count=1, log_period=10**6, dot_period=10**6):
        config = parse_config(_config)
        machine = api.GradientMachine.createFromConfigProto(config.model_config)
        trainer = api.Trainer.create(config, machine)
        convert = DataProviderConverter(list(TYPES.values()))
        trainer.startTrain()
        trainer.startTrainPass()

        def trainer_loop() -> None:
            for batch in batches:
                trainer.trainOneDataBatch(len(batch), convert(batch))

        helpers.reset_parser()
        cost = _cost()
        sgd = paddle.trainer.SGD(cost, paddle.parameters.create(cost), paddle.optimizer.Adam())
        jobs = {"v2": lambda: sgd.train(lambda: batches), "Trainer": trainer_loop}
        rates = best_rates(jobs, SAMPLES, rounds=15)
    yield Ratio("v2 trainer.SGD, 784-100-100-10", "Trainer", rates["v2"], rates["Trainer"], 0.9)
