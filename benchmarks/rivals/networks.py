"""The networks, described once for every library."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

Batch = list[tuple[Any, ...]]
Job = Callable[[Batch], object]  # one step or one prediction, from a list of samples
Shape = tuple[int, ...]
CLASSES = 10


class Part(NamedTuple):
    """A `conv` ends in a ReLU, and a `dense` in tanh. `add` adds the values that `keep` saw."""

    kind: str  # dense, scores, conv, pool, keep or add
    size: int = 0  # outputs, or filters
    side: int = 0
    padding: int = 0
    batch_norm: bool = False
    groups: int = 1  # only for prediction


class Design(NamedTuple):
    name: str
    shape: Shape
    parts: list[Part]
    batch_size: int

    def walk(self) -> Iterator[tuple[Part, Shape]]:
        """Each part up to the scores, with the shape of its input."""
        shape = self.shape
        for part in [*self.parts, Part("scores", CLASSES)]:
            yield part, shape
            if part.kind == "dense":
                shape = (part.size,)
            elif part.kind == "conv":
                shape = (part.size, *(x + 2 * part.padding - part.side + 1 for x in shape[1:]))
            elif part.kind == "pool":
                shape = (shape[0], shape[1] // 2, shape[2] // 2)

    def batches(self, rows: int, samples: int, labelled: bool) -> list[Batch]:
        random, size = np.random.default_rng(0), math.prod(self.shape)

        def sample() -> tuple[Any, ...]:
            pixels = random.random(size, np.float32)
            return (pixels, int(random.integers(CLASSES))) if labelled else (pixels,)

        return [[sample() for _ in range(rows)] for _ in range(max(samples // rows, 1))]

    def stacked(self, batch: Batch) -> np.ndarray:
        return np.array([sample[0] for sample in batch]).reshape(-1, *self.shape)


def _normed(filters: int) -> Part:
    return Part("conv", filters, 3, 1, batch_norm=True)


def _residual_stage(filters: int) -> list[Part]:
    block = [Part("keep"), _normed(filters), _normed(filters), Part("add")]
    return [_normed(filters), *block, *block, _POOL]


_POOL = Part("pool")
MLP = Design("MLP", (784,), [Part("dense", 100)] * 2, 100)
LENET = Design("LeNet", (1, 28, 28), [Part("conv", 20, 5), _POOL, Part("conv", 50, 5), _POOL], 100)
VGG = Design(
    "VGG", (3, 32, 32), [x for n in (64, 128, 256) for x in (_normed(n), _normed(n), _POOL)], 32
)
RESNET = Design("ResNet", (3, 32, 32), [x for n in (16, 32, 64) for x in _residual_stage(n)], 32)


def _separable(channels: int) -> list[Part]:
    depthwise = Part("conv", channels, 3, 1, batch_norm=True, groups=channels)
    return [depthwise, Part("conv", 2 * channels, 1, batch_norm=True), _POOL]


# Kinds of network on which our fast paths gain least.
WIDE_MLP = Design("a wide MLP", (784,), [Part("dense", 1024)] * 2, 100)
DEPTHWISE = Design(
    "depthwise filters",
    (3, 32, 32),
    [_normed(32), *(x for n in (32, 64, 128) for x in _separable(n))],
    32,
)
WIDE_FILTERS = Design("wide filters", (256, 7, 7), [_normed(512), _normed(512)], 1)


def over(job: Job, batches: list[Batch]) -> Callable[[], None]:
    def run_all() -> None:
        for batch in batches:
            job(batch)

    return run_all
