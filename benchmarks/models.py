"""The networks that are timed, each with Adam in batches of 100, and made-up samples for them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from paddle_compat import DataProviderConverter, dense_vector, integer_value, integer_value_sequence
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config

BATCH = 100
WORDS = 30_000
Samples = list[tuple[Any, int]]


class Model(NamedTuple):
    name: str
    features: Callable[[], Any]  # its layers, up to the classifier
    products: list[tuple[int, int, int]]  # each layer's rows, inputs and outputs
    batches: int  # in one timed pass
    is_text: bool = False


def _perceptron() -> Any:
    return h.fc_layer(h.fc_layer(h.data_layer("x", 784), 100), 100)


def _lenet() -> Any:
    layer, channels = h.data_layer("x", 784), 1
    for filters in (20, 50):
        layer = h.simple_img_conv_pool(
            layer, 5, filters, 2, act=h.ReluActivation(), num_channel=channels, pool_stride=2
        )
        channels = filters
    return layer


def _lstm() -> Any:
    return h.pooling_layer(h.simple_lstm(h.embedding_layer(h.data_layer("x", WORDS), 128), 128))


PERCEPTRON = Model(
    "784-100-100-10", _perceptron, [(100, 784, 100), (100, 100, 100), (100, 100, 10)], 100
)
LENET = Model("LeNet", _lenet, [(57_600, 25, 20), (6_400, 500, 50), (100, 800, 10)], 10)
LSTM = Model("an LSTM", _lstm, [(10_200, 128, 512), (10_200, 128, 512)], 3, is_text=True)


def samples_for(model: Model) -> Samples:
    random = np.random.default_rng(0)

    def field() -> Any:
        if model.is_text:
            return random.integers(WORDS, size=random.integers(5, 200)).tolist()
        return random.random(784, np.float32)

    return [(field(), int(random.integers(10))) for _ in range(model.batches * BATCH)]


def input_types(model: Model) -> list[Any]:
    return [
        integer_value_sequence(WORDS) if model.is_text else dense_vector(784),
        integer_value(10),
    ]


def config_of(model: Model) -> Any:
    def network() -> None:
        h.settings(batch_size=BATCH, learning_method=h.AdamOptimizer())
        scores = h.fc_layer(model.features(), 10, h.SoftmaxActivation())
        h.outputs(h.classification_cost(scores, h.data_layer("y", 10)))

    return parse_config(network)


def start_trainer(model: Model) -> api.Trainer:
    api.initPaddle("--log_period=1000000", "--dot_period=1000000")
    trainer = api.Trainer.create(config_of(model))
    trainer.startTrain()
    trainer.startTrainPass()
    return trainer


def in_batches(samples: Samples) -> list[Samples]:
    return [samples[start : start + BATCH] for start in range(0, len(samples), BATCH)]


def our_pass(model: Model, samples: Samples, threads: int = 1) -> Callable[[], None]:
    trainer, convert = start_trainer(model), DataProviderConverter(input_types(model))

    def train() -> None:
        api.initPaddle(f"--trainer_count={threads}")
        for batch in in_batches(samples):
            trainer.trainOneDataBatch(len(batch), convert(batch))

    return train
