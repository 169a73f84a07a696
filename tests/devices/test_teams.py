"""Kernels that give a group of threads to each row, on rows shorter and longer than a group."""

import numpy as np
import pytest

from paddle_compat import DataProviderConverter, dense_vector_sequence
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config
from paddle_compat.devices import get_device
from paddle_compat.devices.tensor import INT
from paddle_compat.nn.schedule import Schedule


@pytest.mark.parametrize("width", [1, 7, 700])
def test_top_columns_come_best_first_and_the_first_wins_a_tie(device, width):
    scores = np.random.default_rng(width).integers(-40, 40, (3, width)).astype(np.float32)
    count = min(width, 20)
    ids, top = device.empty(3, count, INT), device.empty(3, count)
    device.kernels.top_columns(3, 1, ids, top, device.from_host(scores), width, count)
    expected = np.argsort(-scores, kind="stable")[:, :count]
    np.testing.assert_array_equal(ids.read(), expected)
    np.testing.assert_array_equal(top.read(), np.take_along_axis(scores, expected, 1))


def test_top_columns_among_nans_are_the_same_on_every_device(device):
    scores = np.tile(np.arange(600.0), (3, 1))
    scores[0, [1, 17, 599]] = scores[1, 0] = scores[2] = np.nan
    ids = device.empty(3, 2, INT)
    device.kernels.top_columns(3, 1, ids, None, device.from_host(scores), 600, 2)
    assert ids.read().tolist() == [[598, 597], [0, 0], [0, 0]]


def test_sequence_softmax_and_its_gradient(device):
    starts = np.cumsum([0, 1, 0, 700, 30])
    logits, slopes = np.random.default_rng(0).normal(size=(2, starts[-1]))
    values, grad, on_device = map(device.from_host, (logits, slopes, starts))
    device.kernels.sequence_softmax(4, 1, values, on_device)
    device.kernels.sequence_softmax_backward(4, 1, grad, values, on_device)
    for part in map(slice, starts, starts[1:]):
        out = np.exp(logits[part]) / np.exp(logits[part]).sum()
        np.testing.assert_allclose(values.read()[part, 0], out, rtol=1e-5)
        expected = out * (slopes[part] - out @ slopes[part])
        np.testing.assert_allclose(grad.read()[part, 0], expected, rtol=1e-4, atol=1e-7)


def test_a_crf_with_more_classes_than_members_agrees_with_the_cpu(gpu):
    classes, starts = 260, np.array([0, 3, 3, 4])
    random = np.random.default_rng(0)
    scores, moves = random.normal(size=(4, classes)), random.normal(size=(classes + 2, classes))
    given = (scores, moves, np.exp(moves), random.integers(classes, size=4), starts)

    def results(device):
        scores, moves, odds, labels, starts = map(device.from_host, given)
        emissions, alphas, slopes, arrivals, best = (device.empty(4, classes) for _ in range(5))
        cost, path = device.empty(3, 1), device.empty(4, 1, INT)
        shared = (emissions, alphas, odds, labels, starts, None, classes)
        device.kernels.crf_forward(3, 1, cost, scores, moves, *shared)
        device.kernels.crf_backward(3, 1, slopes, arrivals, 1.0, *shared)
        origins = device.empty(4, classes, INT)
        device.kernels.crf_decode(3, 1, path, best, origins, scores, moves, starts, classes)
        return [tensor.read() for tensor in (cost, slopes, emissions, arrivals, path)]

    for ours, expected in zip(results(gpu), results(get_device("cpu")), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=2e-5, atol=1e-7)


def outputs_and_gradients(layer, width, reverse):
    def network():
        h.settings(batch_size=4)
        states = layer(h.fc_layer(h.data_layer("x", 3), width), name="states", reverse=reverse)
        h.outputs(h.sum_cost(h.fc_layer(states, 2)))

    api.initPaddle("--seed=3")
    machine = api.GradientMachine.createFromConfigProto(parse_config(network).model_config)
    machine.randParameters()
    random = np.random.default_rng(0)
    samples = [(random.normal(size=(length, 3)),) for length in (2, 0, 5, 1)]
    batch = DataProviderConverter([dense_vector_sequence(3)])(samples)
    machine.forwardBackward(batch, api.Arguments.createArguments(0), api.PASS_TRAIN)
    gradients = [each.getBuf(api.PARAMETER_GRADIENT) for each in machine.getParameters()]
    states = machine.getLayerOutputs("states")["states"]["value"]
    return [states, *(gradient.copyToNumpyArray() for gradient in gradients)]


@pytest.mark.parametrize(
    ("layer", "width", "reverse"),
    [
        (h.recurrent_layer, 5, True),
        (h.recurrent_layer, 260, False),
        (h.lstmemory, 4 * 5, True),
        (h.lstmemory, 4 * 70, False),
        (h.grumemory, 3 * 5, True),
        (h.grumemory, 3 * 130, False),
    ],
)
def test_a_time_loop_in_one_kernel_agrees_with_its_steps(
    device, monkeypatch, layer, width, reverse
):
    launched, time_loop = [], Schedule.time_loop
    monkeypatch.setattr(
        Schedule, "time_loop", lambda *given: launched.append(time_loop(*given)) or launched[-1]
    )
    results = []
    for most_weights in (0, 2**18):
        monkeypatch.setattr(device, "most_looped_weights", most_weights)
        results.append(outputs_and_gradients(layer, width, reverse))
    assert [loop is not None for loop in launched] == [False, True]
    for stepped, looped in zip(*results, strict=True):
        np.testing.assert_allclose(looped, stepped, atol=1e-5 * np.abs(stepped).max())
