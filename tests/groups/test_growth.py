"""At ten times the length, batch or beam, the work and the memory grow no faster than the job.

The work is counted, in the cells that kernels and products compute, and not timed.
"""

import tracemalloc

import pytest

from paddle_compat.config import helpers as h
from paddle_compat.devices.base import Kernels
from paddle_compat.devices.cpu import CPU
from support.groups import SIZE, network, rows, sequences
from support.networks import batch_of, gradients_of, machine_of, scalar_cost


def cost_of(monkeypatch, job):
    """The cells computed, and the most memory held."""
    cells, kernels, gemm = [], CPU.kernels, CPU.gemm

    def counted(name):
        kernel = getattr(kernels, name)
        return lambda *args: (cells.append(args[0] * args[1]), kernel(*args))

    def product(a, b, out, *args, **options):
        cells.append(a.size + out.size)
        gemm(a, b, out, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(CPU, "kernels", Kernels(counted))
        patch.setattr(CPU, "gemm", product)
        tracemalloc.start()
        try:
            job()
            return sum(cells), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()


def training(length=12, batch=12, beam=None):
    machine = machine_of(network("additive", scalar_cost))
    # One long sample: padding the others to its length would show.
    lengths = [length] + [3] * batch
    args = batch_of(sequences(lengths), sequences([9] * len(lengths)), rows(len(lengths), 0))
    return lambda: gradients_of(machine, args)


def searching(length=12, batch=12, beam=3):
    def decode(source, word):
        state = h.memory("state", SIZE)
        state = h.fc_layer([h.simple_attention(source, source, state), word], SIZE, name="state")
        return h.fc_layer(state, 200, h.SoftmaxActivation(), bias_attr=False)

    def build():
        inputs = [h.StaticInput(h.data_layer("x", SIZE)), h.GeneratedInput(200, "table", 2)]
        return h.beam_search(decode, inputs, 0, 1, beam, length)

    machine, args = machine_of(build), batch_of(sequences([9] * batch))
    return lambda: machine.forwardTest(args)


@pytest.mark.parametrize(
    ("job", "larger"),
    [
        (training, {"length": 120}),
        (training, {"batch": 120}),
        (searching, {"length": 120}),
        (searching, {"batch": 120}),
        (searching, {"beam": 30}),
    ],
)
def test_ten_times_the_job(monkeypatch, job, larger):
    small, large = cost_of(monkeypatch, job()), cost_of(monkeypatch, job(**larger))
    assert small[0] < large[0] <= 11 * small[0]
    assert large[1] <= 11 * small[1]


def test_memory_does_not_creep_up_as_the_lengths_vary():
    machine = machine_of(network("additive", lambda layer: scalar_cost(h.fc_layer(layer, 2000))))

    def held_after(lengths):
        for length in lengths:
            args = batch_of(sequences([length] * 4), sequences([3] * 4), rows(4, 0))
            gradients_of(machine, args)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert held_after([30, 30]) * 1.2 > held_after(range(10, 31))
    finally:
        tracemalloc.stop()
