"""The GPU benchmark needs a card. Here its jobs run in miniature, and their calls are counted."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import count_calls
from support.back_ends import require_double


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


@pytest.mark.subprocess
@pytest.mark.unsanitized
def test_a_training_step_makes_few_calls_and_waits_for_none(cuda):
    require_double()
    table = subprocess.check_output([sys.executable, count_calls.__file__], text=True)
    rows = [line.split("\t") for line in table.splitlines()[1:]]
    limits = {"784-100-100-10": 5, "LeNet": 5, "an LSTM": 60, "VGG-16's convolutions": 300}
    assert [name for name, _, _ in rows] == list(limits)
    for name, calls, waits in rows:
        assert 0 < int(calls) <= limits[name] and waits == "0", table
