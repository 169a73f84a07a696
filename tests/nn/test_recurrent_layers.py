"""The recurrent layers against one sequence at a time in NumPy."""

from itertools import pairwise

import numpy as np
import pytest

from paddle_compat import initPaddle
from paddle_compat.config import helpers as h
from support.networks import (
    assert_gradients,
    batch_of,
    buffers,
    gradients_of,
    learned,
    machine_of,
    output_of,
    scalar_cost,
)

SIZE = 9  # one more than a vector of the CPU
STARTS = [0, 2, 2, 7, 8, 13]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def simple_step(x, state, weights, bias, act):
    out = act(x + bias + state[0] @ weights.reshape(SIZE, SIZE))
    return out, out


def lstm_step(x, state, weights, bias, act):
    out, cell = state
    sums = (x + bias[: 4 * SIZE] + out @ weights.reshape(SIZE, -1)).reshape(4, SIZE)
    peep = bias[4 * SIZE :].reshape(3, SIZE)
    cell = act(sums[0]) * sigmoid(sums[1] + cell * peep[0]) + cell * sigmoid(
        sums[2] + cell * peep[1]
    )
    return sigmoid(sums[3] + cell * peep[2]) * np.tanh(cell), cell


def gru_step(x, state, weights, bias, act):
    out, x, split = state[0], x + bias, 2 * SIZE * SIZE
    update, reset = sigmoid(x[: 2 * SIZE] + out @ weights[:split].reshape(SIZE, -1)).reshape(2, -1)
    candidate = act(x[2 * SIZE :] + (reset * out) @ weights[split:].reshape(SIZE, SIZE))
    out = (1 - update) * out + update * candidate
    return out, out


CELLS = {
    "simple": (h.recurrent_layer, 1, simple_step),
    "lstm": (h.lstmemory, 4, lstm_step),
    "gru": (h.grumemory, 3, gru_step),
}
ACTIVATIONS = {"tanh": (h.TanhActivation, np.tanh), "sigmoid": (h.SigmoidActivation, sigmoid)}
each_cell = pytest.mark.parametrize("name", CELLS)


def steps(name, rows):
    return np.random.default_rng(0).normal(size=(rows, CELLS[name][1] * SIZE))


def recurrent(name, wrap=lambda x: x, **options):
    layer, gates, _ = CELLS[name]
    return layer(wrap(h.data_layer("x", gates * SIZE)), **options)


def expected_output(name, x, starts, parameters, act=np.tanh, reverse=False):
    out = np.empty((len(x), SIZE))
    for begin, end in pairwise(starts):
        state = np.zeros((2, SIZE))
        for row in range(begin, end)[:: -1 if reverse else 1]:
            state = CELLS[name][2](x[row], state, *parameters, act)
            out[row] = state[0]
    return out


@each_cell
@pytest.mark.parametrize(
    ("reverse", "activation"), [(False, "tanh"), (True, "tanh"), (True, "sigmoid")]
)
def test_output_and_gradient(device, name, reverse, activation):
    kind, formula = ACTIVATIONS[activation]
    x, options = steps(name, 13), {"reverse": reverse, "act": kind()}
    machine, args = machine_of(lambda: recurrent(name, **options)), batch_of((x, STARTS))
    expected = expected_output(name, x, STARTS, buffers(machine), formula, reverse)
    np.testing.assert_allclose(output_of(machine, args), expected, 1e-4, 1e-6)
    assert_gradients(machine_of(lambda: scalar_cost(recurrent(name, learned, **options))), args)


@each_cell
def test_an_input_that_feeds_two_layers_or_does_not_learn(name):
    def both_ways():
        layer, gates, _ = CELLS[name]
        x = learned(h.data_layer("x", gates * SIZE))
        return scalar_cost(h.concat_layer([layer(x), layer(x, reverse=True)]))

    args = batch_of((steps(name, 13), STARTS))
    assert_gradients(machine_of(both_ways), args)
    assert_gradients(machine_of(lambda: scalar_cost(recurrent(name))), args)


@each_cell
@pytest.mark.parametrize("starts", [[0], [0, 0, 0], [0, 1]])
def test_no_steps_or_one(device, name, starts):
    x = steps(name, starts[-1])
    machine = machine_of(lambda: h.sum_cost(recurrent(name)))
    expected = expected_output(name, x, starts, buffers(machine)).sum(1, keepdims=True)
    np.testing.assert_allclose(output_of(machine, batch_of((x, starts))), expected, 1e-5, 1e-6)
    matrix_grad, bias_grad = gradients_of(machine, batch_of((x, starts)))
    assert not matrix_grad.any()
    assert bias_grad.any() == bool(starts[-1])


def test_a_sequence_of_100000_steps():
    x = steps("lstm", 100_000)
    machine = machine_of(lambda: h.sum_cost(recurrent("lstm")))
    gradients = gradients_of(machine, batch_of((x, [0, len(x)])))
    assert all(np.isfinite(each).all() and each.any() for each in gradients)
    # By its last step the cell has long forgotten all but the recent past.
    expected = expected_output("lstm", x[-200:], [0, 200], buffers(machine))[-1].sum()
    (costs,) = machine.getLayerOutputs("__sum_cost_0__").values()
    assert costs["value"][-1, 0] == pytest.approx(expected, abs=1e-5)


def test_dropout_on_an_lstm_leaves_its_recurrence_alone(device):
    dropping = {"layer_attr": h.ExtraAttr(drop_rate=0.5)}
    args = batch_of((steps("lstm", 13), STARTS))
    plain, dropped = (machine_of(lambda o=o: recurrent("lstm", **o)) for o in ({}, dropping))
    np.testing.assert_allclose(output_of(dropped, args), output_of(plain, args) / 2)
    assert_gradients(machine_of(lambda: scalar_cost(recurrent("lstm", learned, **dropping))), args)


def test_dropout_that_the_legacy_skipped_is_skipped_with_a_warning():
    args = batch_of((steps("gru", 13), STARTS))
    with pytest.warns(UserWarning, match="drop_rate .* no effect on a gated_recurrent layer"):
        dropped = machine_of(lambda: recurrent("gru", layer_attr=h.ExtraAttr(drop_rate=0.5)))
    plain = machine_of(lambda: recurrent("gru"))
    np.testing.assert_array_equal(output_of(dropped, args), output_of(plain, args))


@pytest.mark.parametrize(
    ("kind", "formula"),
    [
        (h.AbsActivation, np.abs),
        (h.SoftmaxActivation, lambda x: np.exp(x) / np.exp(x).sum()),
    ],
)
def test_the_simple_layer_takes_activations_that_cannot_be_fused(device, kind, formula):
    x, options = steps("simple", 13), {"reverse": True, "act": kind()}
    machine, args = machine_of(lambda: recurrent("simple", **options)), batch_of((x, STARTS))
    expected = expected_output("simple", x, STARTS, buffers(machine), formula, True)
    np.testing.assert_allclose(output_of(machine, args), expected, 1e-4, 1e-6)
    assert_gradients(machine_of(lambda: scalar_cost(recurrent("simple", learned, **options))), args)


@each_cell
def test_threads_give_the_results_of_one(name, monkeypatch):
    monkeypatch.setattr("paddle_compat.devices.cpu._usable_cores", lambda: 3)
    starts = np.append(0, np.random.default_rng(0).integers(9, size=50).cumsum())
    args, results = batch_of((steps(name, starts[-1]), starts)), []
    for count in (3, 1):
        initPaddle(f"--trainer_count={count}")
        machine = machine_of(lambda: scalar_cost(recurrent(name, learned, reverse=True)))
        results.append([output_of(machine, args), *gradients_of(machine, args)])
    for threaded, alone in zip(*results, strict=True):
        np.testing.assert_allclose(threaded, alone, 1e-5, 1e-4)
