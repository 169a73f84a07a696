"""The GPU benchmark needs a card. Its jobs run here in miniature, so that they stay runnable."""

from pathlib import Path

import pytest


@pytest.fixture
def benchmark_module(cuda, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks import gpu

    return gpu


def test_each_feeding_job_gives_a_ratio(cuda, benchmark_module):
    before = cuda.counters.uploads
    assert benchmark_module.feed_mnist_rows("cpu", batches=2, rounds=1).value > 0
    assert benchmark_module.feed_images("cpu", batches=2, rounds=1, width=12).value > 0
    assert cuda.counters.uploads >= before + 4


@pytest.mark.parametrize(
    "name",
    ["PERCEPTRON", *(pytest.param(x, marks=pytest.mark.heavy) for x in ["LENET", "LSTM", "vgg"])],
)
def test_each_training_job_gives_a_ratio(cuda, benchmark_module, name):
    job = getattr(benchmark_module.gpu_models, name)
    job = job(batch_size=1, side=32) if name == "vgg" else job._replace(batch_size=2)
    before = cuda.counters.writes
    assert benchmark_module.train(job, "cpu", steps=1, rounds=1).value > 0
    assert cuda.counters.writes > before, "the parameters went to the device"


def test_without_a_card_the_benchmark_fails(benchmark_module, monkeypatch):
    monkeypatch.setattr(benchmark_module.torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="needs a card"):
        list(benchmark_module.run())
