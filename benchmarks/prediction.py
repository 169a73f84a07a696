"""Prediction on one thread, from a list of samples to an array, beside the fastest libraries."""

from __future__ import annotations

import warnings
from collections.abc import Iterator

from benchmarks.harness import Ratio, beside_the_fastest, best_rates
from benchmarks.rivals import in_torch, ours
from benchmarks.rivals.networks import (
    DEPTHWISE,
    LENET,
    MLP,
    RESNET,
    VGG,
    WIDE_FILTERS,
    WIDE_MLP,
    Design,
    over,
)

# For each network: the samples in a round of batches, and the goal for a batch.
_JOBS = [(MLP, 20_000, 1.1), (LENET, 1000, 1.1), (VGG, 32, 1.3), (RESNET, 64, 1.1)]


def _against_the_fastest(design: Design, rows: int, samples: int, goal: float | None) -> Ratio:
    batches = design.batches(rows, samples, labelled=False)
    jobs = {
        "ours": ours.predictor(design),
        "ONNX Runtime": in_torch.onnxruntime_predictor(design),
        "PyTorch": in_torch.predictor(design),
    }
    rates = best_rates({who: over(job, batches) for who, job in jobs.items()}, samples)
    size = "one sample" if rows == 1 else f"batches of {rows}"
    return beside_the_fastest(f"predict with {design.name}, {size}", rates, goal)


def run() -> Iterator[Ratio]:
    warnings.simplefilter("ignore")  # PyTorch's, about its exporter
    for design, samples, goal in _JOBS:
        yield _against_the_fastest(design, design.batch_size, samples, goal)
    for design, samples, _ in _JOBS:
        yield _against_the_fastest(design, 1, min(samples, 500), 1)
    for design, samples in ((WIDE_MLP, 2000), (DEPTHWISE, 320), (WIDE_FILTERS, 20)):
        yield _against_the_fastest(design, design.batch_size, samples, None)
