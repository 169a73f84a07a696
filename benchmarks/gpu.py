"""Feeding and training on a CUDA card, beside PyTorch on the same card."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, IterableDataset

from benchmarks import gpu_models
from benchmarks.gpu_models import Job
from benchmarks.harness import Ratio, best_rates
from benchmarks.models import BATCH, start_trainer
from benchmarks.torch_models import in_torch
from paddle_compat import Feeder, dense_vector, integer_value
from paddle_compat import swig_paddle as api
from paddle_compat.devices import get_device

Reader = Callable[[], Iterator[tuple[np.ndarray, int]]]


class Samples(IterableDataset):
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def __iter__(self) -> Iterator[tuple[np.ndarray, int]]:
        return self._reader()


def make_reader(width: int, batches: int) -> Reader:
    rows = list(np.random.default_rng(0).random((4 * BATCH, width), np.float32))
    return lambda: ((rows[i % len(rows)], i % 10) for i in range(batches * BATCH))


def feeder_of(reader: Reader, width: int, device: str) -> Feeder:
    return Feeder(reader, [dense_vector(width), integer_value(10)], BATCH, device=device)


def finish(place: str) -> None:
    """Wait for both libraries. `place` is PyTorch's device, which only a test sets to the CPU."""
    get_device("cuda").synchronize()
    if place != "cpu":
        torch.cuda.synchronize()


def drain(feeder: Feeder, place: str) -> None:
    for _ in feeder:
        pass
    finish(place)


def feed_mnist_rows(place: str, batches: int, rounds: int) -> Ratio:
    reader = make_reader(784, batches)
    feeder = feeder_of(reader, 784, "cuda")
    loader = DataLoader(Samples(reader), BATCH, pin_memory=place != "cpu")

    def load() -> None:
        for rows, labels in loader:
            rows.to(place, non_blocking=True)
            labels.to(place, non_blocking=True)
        finish(place)

    jobs = {"ours": lambda: drain(feeder, place), "theirs": load}
    rates = best_rates(jobs, batches * BATCH, rounds)
    return Ratio("feed MNIST rows to a card", "pinned DataLoader", *rates.values(), goal=5)


def feed_images(place: str, batches: int, rounds: int, width: int = 3 * 224 * 224) -> Ratio:
    reader = make_reader(width, batches)
    to_card, to_host = feeder_of(reader, width, "cuda"), feeder_of(reader, width, "cpu")
    pinned = torch.zeros(BATCH, width, pin_memory=place != "cpu")
    target = torch.empty(BATCH, width, device=place)

    def copy() -> None:
        for _ in range(batches):
            target.copy_(pinned, non_blocking=True)
        finish(place)

    jobs = {
        "ours": lambda: drain(to_card, place),
        "packing on the host": lambda: drain(to_host, place),
        "a bare pinned copy": copy,
    }
    rates = best_rates(jobs, batches * BATCH, rounds)
    ours = rates.pop("ours")
    slower = min(rates, key=rates.__getitem__)
    return Ratio("feed 3x224x224 rows to a card", slower, ours, rates[slower], goal=0.8)


def in_torch_with_batch(job: Job) -> tuple[nn.Module, torch.Tensor, torch.Tensor]:
    fields, labels = zip(*job.samples(), strict=True)
    if job.model.is_text:
        rows = nn.utils.rnn.pad_sequence(list(map(torch.tensor, fields)), padding_value=-1)
    else:
        rows = torch.from_numpy(np.stack(fields))
    module = _vgg(job.image_side) if job.image_side else in_torch(job.model)
    return module, rows, torch.tensor(labels)


def _vgg(side: int) -> nn.Module:
    layers: list[nn.Module] = [nn.Unflatten(1, (3, side, side))]
    channels = 3
    for block in gpu_models.VGG_BLOCKS:
        for filters in block:
            layers += [nn.Conv2d(channels, filters, 3, padding=1), nn.ReLU(inplace=True)]
            channels = filters
        layers.append(nn.MaxPool2d(2))
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(channels * (side // 32) ** 2, 10))


def train(job: Job, place: str, steps: int, rounds: int, goal: float = 1) -> Ratio:
    """With Adam, on a batch that is already on the card."""
    api.setUseGpu(True)
    trainer, batch = start_trainer(job.model), job.batch()
    module, rows, labels = (each.to(place) for each in in_torch_with_batch(job))
    optimizer = torch.optim.Adam(module.parameters(), fused=True)

    def ours() -> None:
        for _ in range(steps):
            trainer.trainOneDataBatch(job.batch_size, batch)
        finish(place)

    def theirs() -> None:
        for _ in range(steps):
            optimizer.zero_grad()
            nn.functional.cross_entropy(module(rows), labels).backward()
            optimizer.step()
        finish(place)

    rates = best_rates({"ours": ours, "theirs": theirs}, steps * job.batch_size, rounds)
    return Ratio(f"train {job.model.name} on a card", "eager PyTorch", *rates.values(), goal=goal)


def run() -> Iterator[Ratio]:
    if not torch.cuda.is_available():
        raise SystemExit("the gpu benchmark needs a card, and a PyTorch that can use it")
    yield feed_mnist_rows("cuda", batches=600, rounds=5)
    yield feed_images("cuda", batches=30, rounds=3)
    os.environ["PADDLE_COMPAT_DEVICE"] = "cuda"
    # Both sides compute in full float32; cuDNN would otherwise use TF32.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    for job in (gpu_models.PERCEPTRON, gpu_models.LENET):
        yield train(job, "cuda", steps=300, rounds=5, goal=3)
    yield train(gpu_models.LSTM, "cuda", steps=50, rounds=5)
    yield train(gpu_models.vgg(), "cuda", steps=4, rounds=4)
