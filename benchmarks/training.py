"""A training step, from a list of samples to updated parameters, in batches of 100 with Adam.

The peers are eager PyTorch, and the step's matrix products alone: about the limit for any design
that is built on them.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import nn

from benchmarks.harness import Ratio, best_rates
from benchmarks.models import (
    BATCH,
    LENET,
    LSTM,
    PERCEPTRON,
    Model,
    Samples,
    in_batches,
    input_types,
    our_pass,
    samples_for,
    start_trainer,
)
from benchmarks.torch_models import in_torch
from paddle_compat import Feeder
from paddle_compat import swig_paddle as api


def _torch_pass(model: Model, samples: Samples) -> Callable[[], None]:
    module = in_torch(model)
    optimizer = torch.optim.Adam(module.parameters(), fused=True)

    def train() -> None:
        for batch in in_batches(samples):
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
    # The products are timed one step at a time, which favours them, between the others' rounds.
    step = {"products": _products_step(model)}
    turns = [best_rates(jobs, len(samples), 2) | best_rates(step, BATCH, 6) for _ in range(5)]
    rates = {name: max(turn[name] for turn in turns) for name in turns[0]}
    job = f"train {model.name}"
    yield Ratio(job, "eager PyTorch", rates["ours"], rates["torch"], goal=1)
    share = 0.8 if model is LSTM else 0.65
    yield Ratio(job, "its matrix products alone", rates["ours"], rates["products"], goal=share)
    if "two threads" in rates:
        goal = 1 if model is PERCEPTRON else 1.4
        yield Ratio(f"{job}, two threads", "one thread", rates["two threads"], rates["ours"], goal)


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
        f"train {PERCEPTRON.name}, pure-Python reader, prefetch=2", "prefetch=0", *rates.values()
    )


def run() -> Iterator[Ratio]:
    torch.set_num_threads(1)
    for model in (PERCEPTRON, LENET, LSTM):
        yield from _against_peers(model)
    yield _beside_a_busy_reader()
