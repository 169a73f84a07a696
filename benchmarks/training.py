"""A training step, from a list of samples to updated parameters, in batches of 100 with Adam.

The peers are eager PyTorch, and the step's matrix products alone: about the limit for any design
that is built on them.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from benchmarks.harness import Ratio, best_rates
from paddle_compat import Feeder, dense_vector, integer_value, integer_value_sequence
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config
from paddle_compat.feeding.converter import DataProviderConverter

BATCH = 100
WORDS = 30_000
Samples = list[tuple[Any, int]]


class Model(NamedTuple):
    name: str
    batches: int
    is_text: bool
    features: Callable[[], Any]  # our layers, up to the classifier
    in_torch: Callable[[], nn.Module]
    products: list[tuple[int, int, int]]  # each layer's rows, inputs and outputs
    thread_goal: float


def _lenet() -> Any:
    layer, channels = h.data_layer("x", 784), 1
    for filters in (20, 50):
        layer = h.simple_img_conv_pool(
            layer, 5, filters, 2, act=h.ReluActivation(), num_channel=channels, pool_stride=2
        )
        channels = filters
    return layer


def _torch_lenet() -> nn.Module:
    stages = [(nn.Conv2d(*sizes, 5), nn.ReLU(), nn.MaxPool2d(2)) for sizes in [(1, 20), (20, 50)]]
    image = nn.Unflatten(1, (1, 28, 28))
    return nn.Sequential(image, *stages[0], *stages[1], nn.Flatten(), nn.Linear(800, 10))


class _TorchLstm(nn.Module):
    """On padded batches, which is faster on the CPU than packed sequences."""

    def __init__(self) -> None:
        super().__init__()
        self.words, self.lstm = nn.Embedding(WORDS, 128), nn.LSTM(128, 128)
        self.classes = nn.Linear(128, 10)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        states, _ = self.lstm(self.words(ids.clamp(min=0)))
        return self.classes(states.masked_fill((ids < 0).unsqueeze(2), -1).amax(0))


PERCEPTRON = Model(
    "train 784-100-100-10",
    100,
    False,
    lambda: h.fc_layer(h.fc_layer(h.data_layer("x", 784), 100), 100),
    lambda: nn.Sequential(
        nn.Linear(784, 100), nn.Tanh(), nn.Linear(100, 100), nn.Tanh(), nn.Linear(100, 10)
    ),
    [(100, 784, 100), (100, 100, 100), (100, 100, 10)],
    1.0,
)
LENET = Model(
    "train LeNet",
    10,
    False,
    _lenet,
    _torch_lenet,
    [(57_600, 25, 20), (6_400, 500, 50), (100, 800, 10)],
    1.4,
)
LSTM = Model(
    "train an LSTM on 5 to 200 words",
    3,
    True,
    lambda: h.pooling_layer(h.simple_lstm(h.embedding_layer(h.data_layer("x", WORDS), 128), 128)),
    _TorchLstm,
    [(10_200, 128, 512), (10_200, 128, 512)],
    1.4,
)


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


def start_trainer(model: Model) -> api.Trainer:
    def network() -> None:
        h.settings(batch_size=BATCH, learning_method=h.AdamOptimizer())
        scores = h.fc_layer(model.features(), 10, h.SoftmaxActivation())
        h.outputs(h.classification_cost(scores, h.data_layer("y", 10)))

    api.initPaddle("--use_gpu=0", "--log_period=1000000", "--dot_period=1000000")
    trainer = api.Trainer.create(parse_config(network))
    trainer.startTrain()
    trainer.startTrainPass()
    return trainer


def _in_batches(samples: Samples) -> list[Samples]:
    return [samples[start : start + BATCH] for start in range(0, len(samples), BATCH)]


def our_pass(model: Model, samples: Samples, threads: int = 1) -> Callable[[], None]:
    trainer, convert = start_trainer(model), DataProviderConverter(input_types(model))

    def train() -> None:
        api.initPaddle(f"--trainer_count={threads}")
        for batch in _in_batches(samples):
            trainer.trainOneDataBatch(len(batch), convert(batch))

    return train


def _torch_pass(model: Model, samples: Samples) -> Callable[[], None]:
    module = model.in_torch()
    optimizer = torch.optim.Adam(module.parameters(), fused=True)

    def train() -> None:
        for batch in _in_batches(samples):
            fields, labels = zip(*batch, strict=True)
            if model.is_text:
                rows = [torch.tensor(ids) for ids in fields]
                inputs = nn.utils.rnn.pad_sequence(rows, padding_value=-1)
            else:
                inputs = torch.from_numpy(np.array(fields))
            optimizer.zero_grad()
            nn.functional.cross_entropy(module(inputs), torch.tensor(labels)).backward()
            optimizer.step()

    return train


def _products_step(model: Model) -> Callable[[], None]:
    """Each layer's output, weight gradient and, unless it reads the data, input gradient."""
    random, calls = np.random.default_rng(0), []
    for index, (rows, inputs, outputs) in enumerate(model.products):
        shapes = [(rows, inputs), (inputs, outputs), (rows, outputs)]
        x, weights, y = (random.random(shape, np.float32) for shape in shapes)
        calls += [(x, weights, y), (x.T, y, np.empty_like(weights))]
        if index or model.is_text:
            calls.append((y, weights.T, np.empty_like(x)))

    def multiply() -> None:
        for left, right, out in calls:
            np.matmul(left, right, out=out)

    return multiply


def _against_peers(model: Model) -> Iterator[Ratio]:
    samples = samples_for(model)
    jobs = {"ours": our_pass(model, samples), "torch": _torch_pass(model, samples)}
    if (os.cpu_count() or 1) > 1:
        jobs["two threads"] = our_pass(model, samples, threads=2)
    rates = best_rates(jobs, len(samples))
    # Timed one step at a time, which favours this peer.
    products = best_rates({"products": _products_step(model)}, BATCH, rounds=30)["products"]
    yield Ratio(model.name, "eager PyTorch", rates["ours"], rates["torch"], goal=1)
    yield Ratio(model.name, "its matrix products alone", rates["ours"], products, goal=0.65)
    if "two threads" in rates:
        job = f"{model.name}, two threads"
        yield Ratio(job, "one thread", rates["two threads"], rates["ours"], model.thread_goal)


def _beside_a_busy_reader() -> Ratio:
    """A reader thread that never lets go of the GIL must not starve the training step."""
    samples, trainer = samples_for(PERCEPTRON)[:3000], start_trainer(PERCEPTRON)
    api.initPaddle("--trainer_count=1")
    rows = [(pixels.tolist(), label) for pixels, label in samples]

    def reader() -> Iterator[tuple[list[float], int]]:
        for pixels, label in rows:
            yield [2 * value - 1 for value in pixels], label

    def train(prefetch: int) -> None:
        for args in Feeder(reader, input_types(PERCEPTRON), BATCH, prefetch=prefetch):
            trainer.trainOneDataBatch(BATCH, args)

    rates = best_rates({"on": lambda: train(2), "off": lambda: train(0)}, len(rows))
    return Ratio(
        f"{PERCEPTRON.name}, pure-Python reader, prefetch=2", "prefetch=0", *rates.values()
    )


def run() -> Iterator[Ratio]:
    torch.set_num_threads(1)
    for model in (PERCEPTRON, LENET, LSTM):
        yield from _against_peers(model)
    yield _beside_a_busy_reader()
