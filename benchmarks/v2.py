"""`paddle.v2`'s `trainer.SGD` beside the `Trainer` loop, on the same network."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.harness import Ratio, best_rates
from benchmarks.models import PERCEPTRON, in_batches, our_pass, samples_for
from paddle_compat.legacy import v2 as paddle


def run() -> Iterator[Ratio]:
    pixels = paddle.layer.data("x", paddle.data_type.dense_vector(784))
    label = paddle.layer.data("y", paddle.data_type.integer_value(10))
    hidden = paddle.layer.fc(paddle.layer.fc(pixels, 100), 100)
    scores = paddle.layer.fc(hidden, 10, paddle.activation.Softmax())
    cost = paddle.layer.classification_cost(scores, label)
    sgd = paddle.trainer.SGD(cost, paddle.parameters.create(cost), paddle.optimizer.Adam())

    samples = samples_for(PERCEPTRON)
    jobs = {
        "v2": lambda: sgd.train(lambda: in_batches(samples)),
        "Trainer": our_pass(PERCEPTRON, samples),
    }
    rates = best_rates(jobs, len(samples), rounds=15)
    yield Ratio(f"train {PERCEPTRON.name} with trainer.SGD", "Trainer", *rates.values(), goal=0.9)
