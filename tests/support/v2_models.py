"""A small classifier for the tests of `paddle.v2`."""

from types import SimpleNamespace

import numpy as np
import pytest

from paddle_compat.config.builder import reset_ambient
from paddle_compat.legacy import v2 as paddle

_points = np.random.default_rng(0).normal(size=(60, 4)).astype("float32")
SAMPLES = [(point, int(point.sum() > 0)) for point in _points]


def batches():
    return (SAMPLES[start : start + 16] for start in range(0, len(SAMPLES), 16))


@pytest.fixture(autouse=True)
def new_network():
    reset_ambient()
    yield
    reset_ambient()


def classifier():
    x = paddle.layer.data("x", paddle.data_type.dense_vector(4))
    label = paddle.layer.data("label", paddle.data_type.integer_value(2))
    scores = paddle.layer.fc(
        input=x,
        size=2,
        act=paddle.activation.Softmax(),
        param_attr=paddle.attr.Param(name="w"),
        bias_attr=paddle.attr.Param(name="b", initial_std=0),
    )
    cost = paddle.layer.classification_cost(input=scores, label=label)
    parameters = paddle.parameters.create(cost)
    parameters["w"] = np.linspace(-0.4, 0.3, 8).reshape(4, 2)
    return SimpleNamespace(x=x, label=label, scores=scores, cost=cost, parameters=parameters)


def trainer_for(model, optimizer=None):
    optimizer = optimizer or paddle.optimizer.Momentum(learning_rate=0.05)
    return paddle.trainer.SGD(model.cost, model.parameters, optimizer)


def probabilities(w, b, samples):
    scores = np.exp(np.array([x for x, _ in samples]) @ w.reshape(4, 2) + b.reshape(1, 2))
    return scores / scores.sum(axis=1, keepdims=True)
