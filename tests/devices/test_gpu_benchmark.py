"""The GPU benchmark needs a card. Its jobs run here in miniature, so that they stay runnable."""

from pathlib import Path

import pytest


def test_each_job_gives_a_ratio(cuda, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks import gpu

    before = cuda.counters.uploads, cuda.counters.writes
    ratios = [
        gpu.feed_mnist_rows("cpu", batches=2, rounds=1),
        gpu.feed_images("cpu", batches=2, rounds=1, width=12),
        gpu.train(gpu.PERCEPTRON, "cpu", steps=1, rounds=1),
    ]
    assert all(ratio.value > 0 for ratio in ratios)
    assert cuda.counters.uploads >= before[0] + 5
    assert cuda.counters.writes > before[1], "the parameters went to the device"
