"""`GradientMachine` and `Parameter` as programs use them."""

import gc
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from paddle_compat import constants as c
from paddle_compat import flags
from paddle_compat._native import Arguments, Matrix
from paddle_compat.api.machine import GradientMachine, UpdateCallback
from paddle_compat.config import helpers as h
from paddle_compat.errors import RangeError, UnsupportError
from paddle_compat.nn.gradient_check import check_gradients
from paddle_compat.nn.layers.fully_connected import FullyConnected
from paddle_compat.nn.signals import Signal
from support.networks import batch_of, buffers, gradients_of, machine_of, model_of, output_of

X = np.random.default_rng(0).normal(size=(7, 4))
LABELS = np.arange(7) % 3


def classifier(hidden_size=4):
    hidden = h.fc_layer(h.data_layer("x", 4), hidden_size, name="hidden")
    scores = h.fc_layer(hidden, 3, h.SoftmaxActivation(), name="scores")
    return h.classification_cost(scores, h.data_layer("y", 3), name="cost")


def trained_output(machine, args):
    out = Arguments.createArguments(0)
    machine.forward(args, out, c.PASS_TRAIN)
    return out.getSlotValue(0).copyToNumpyMat()


def test_outputs_outlive_the_next_batch_and_the_machine(device):
    machine, out = machine_of(classifier), Arguments.createArguments(0)
    machine.forward(batch_of(X, LABELS), out, c.PASS_TEST)
    kept = [out.getSlotValue(0), machine.getLayerOutput("hidden").getSlotValue(0)]
    expected = [each.copyToNumpyMat() for each in kept]
    weights, values = machine.getParameter(0).getBuf(c.PARAMETER_VALUE), buffers(machine)[0]
    machine.forward(batch_of(-X, LABELS), out, c.PASS_TEST)
    del machine
    gc.collect()
    for matrix, before in zip(kept, expected, strict=True):
        np.testing.assert_array_equal(matrix.copyToNumpyMat(), before)
    np.testing.assert_array_equal(weights.copyToNumpyArray(), values)


def test_data_on_the_other_side_is_moved(gpu):
    on_gpu, gpu_batch = machine_of(classifier), batch_of(X, LABELS)
    flags.setUseGpu(False)
    on_cpu, cpu_batch = machine_of(classifier), batch_of(X, LABELS)
    np.testing.assert_allclose(output_of(on_gpu, cpu_batch), output_of(on_cpu, gpu_batch), 1e-5)


def test_a_callback_sees_each_parameter_once_with_its_whole_gradient(device):
    def tied():
        shared = {"size": 4, "param_attr": h.ParamAttr(name="tied"), "bias_attr": False}
        return h.sum_cost(h.fc_layer(h.fc_layer(h.data_layer("x", 4), **shared), **shared))

    class Recorder(UpdateCallback):
        def apply(self, p):
            seen.append(p.getBuf(c.PARAMETER_GRADIENT).copyToNumpyArray())

    seen, out = [], Arguments.createArguments(0)
    machine_of(tied).forwardBackward(batch_of(X), out, c.PASS_TRAIN, Recorder())
    machine_of(tied).forwardBackward(batch_of(X), out, c.PASS_TRAIN, Recorder().apply)
    np.testing.assert_array_equal(seen, gradients_of(machine_of(tied), batch_of(X)) * 2)


def test_gradients_add_up_until_an_update(device):
    machine, args = machine_of(classifier), batch_of(X, LABELS)
    once, twice = gradients_of(machine, args), gradients_of(machine, args)
    np.testing.assert_allclose(np.concatenate(twice), 2 * np.concatenate(once), 1e-5, 1e-6)


def test_a_slot_with_a_gradient_matrix_receives_its_gradient(device):
    machine = machine_of(
        lambda: h.sum_cost(h.fc_layer(h.data_layer("x", 4), 1, h.LinearActivation()))
    )
    args = batch_of(X)
    args.setSlotGrad(0, Matrix.createZero(7, 4))
    gradients_of(machine, args)
    np.testing.assert_allclose(args.getSlotGrad(0).copyToNumpyMat(), [buffers(machine)[0]] * 7)


def test_error_clipping_bounds_what_a_layer_passes_back(device):
    def build():
        clipped = h.ExtraAttr(error_clipping_threshold=0.5)
        layer = h.fc_layer(h.data_layer("x", 4), 1, h.LinearActivation(), layer_attr=clipped)
        return h.sum_cost(h.slope_intercept_layer(layer, slope=100.0))

    assert gradients_of(machine_of(build), batch_of(X))[1].tolist() == [3.5]


def test_dropout_repeats_for_a_seed_and_step_and_row(device):
    def dropping():
        return machine_of(lambda: h.dropout_layer(h.data_layer("x", 200), 0.3))

    ones, machine, later_half = np.ones((100, 200)), dropping(), dropping()
    first, second = (trained_output(machine, batch_of(ones)) for _ in range(2))
    assert set(first.ravel()) == {0, 1}
    assert first.mean() == pytest.approx(0.7, abs=0.01)
    for a, b in [(first, second), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1])]:
        assert (a * b).mean() == pytest.approx(0.49, abs=0.015)
    later_half._network.first_row = 50
    np.testing.assert_array_equal(trained_output(later_half, batch_of(ones[50:])), first[50:])
    flags.setUseGpu(False)
    np.testing.assert_array_equal(trained_output(dropping(), batch_of(ones)), first)


def test_random_parameters_follow_the_config_and_the_seed():
    def build():
        normal, uniform = h.ParamAttr(initial_mean=2.0, initial_std=0.5), {"initial_min": -1.0}
        bias = h.ParamAttr(initial_max=3.0, **uniform)
        return h.fc_layer(h.data_layer("x", 2), 5000, param_attr=normal, bias_attr=bias)

    def draw():
        machine = GradientMachine.createFromConfigProto(model_of(build))
        machine.randParameters()
        return buffers(machine)

    flags.initPaddle("--seed=7")
    (weights, bias), other = draw(), draw()
    assert (weights.mean(), weights.std()) == pytest.approx((2, 0.5), abs=0.02)
    assert (bias.min(), bias.max()) == pytest.approx((-1, 3), abs=0.01)
    assert not np.array_equal(other[0], weights)
    flags.initPaddle("--seed=7")
    np.testing.assert_array_equal(draw()[0], weights)


def test_trainer_count_gives_the_results_of_one(monkeypatch):
    monkeypatch.setattr("paddle_compat.devices.cpu._usable_cores", lambda: 4)
    args, results = batch_of(np.tile(X, (43, 1)), np.tile(LABELS, 43)), []
    for count in (4, 1):
        flags.initPaddle(f"--trainer_count={count}")
        machine = machine_of(lambda: classifier(700), spread=0.1)
        results.append([output_of(machine, args), *gradients_of(machine, args)])
    for threaded, alone in zip(*results, strict=True):
        np.testing.assert_allclose(threaded, alone, 1e-5, 1e-5)


def test_a_layers_output_also_acts_as_the_array_of_release_0_9():
    machine = machine_of(classifier)
    machine.forwardTest(batch_of(X, LABELS))
    output = machine.getLayerOutputs("hidden")["hidden"]
    values = output["value"]
    assert (list(output), output.shape) == (["value", "id", "prob"], (7, 4))
    np.testing.assert_array_equal(output.mean(0), values.mean(0))
    np.testing.assert_array_equal(output[2, :3], values[2, :3])
    np.testing.assert_array_equal(np.argsort(-output), np.argsort(-values))
    doubled = values * 2
    output *= 2
    np.testing.assert_array_equal(output, doubled)


def test_threads_share_a_machine(device):
    machine = machine_of(classifier)
    batches = [batch_of(X[:rows] * rows, LABELS[:rows]) for rows in range(1, 8)]

    def work(args):
        return output_of(machine, args), machine.getLayerOutputs("hidden")["hidden"]["value"]

    expected = [work(args) for args in batches]
    with ThreadPoolExecutor(4) as pool:
        for got, want in zip(pool.map(work, batches * 20), expected * 20, strict=True):
            np.testing.assert_array_equal(np.hstack(got), np.hstack(want))


def test_a_network_can_be_stepped_and_unwound():
    def cell(x):
        shared = {"param_attr": h.ParamAttr(name="w"), "bias_attr": False}
        return h.fc_layer(x, 4, **shared)

    unrolled = machine_of(lambda: h.sum_cost(cell(cell(h.data_layer("x", 4)))))
    stepped = machine_of(lambda: cell(h.data_layer("x", 4)))
    network = stepped._network
    state, runs = Signal(network.device.from_host(X)), []
    for _ in range(2):
        runs.append(network.start_run(c.PASS_TRAIN))
        network.run_layers(runs[-1], {"x": state})
        (state,) = runs[-1].outputs
    state.grad = network.device.from_host(np.ones((7, 4)))
    for run in reversed(runs):
        network.backward(run)
    expected = gradients_of(unrolled, batch_of(X))
    np.testing.assert_allclose(buffers(stepped, c.PARAMETER_GRADIENT), expected, 1e-6)


def test_child_runs_drop_other_values_and_keep_their_memory():
    network = machine_of(lambda: h.dropout_layer(h.data_layer("x", 50), 0.5, name="out"))._network
    ones = Signal(network.device.from_host(np.ones((4, 50))))
    run = network.start_run(c.PASS_TRAIN)
    children = [run.child(key) for key in ("first", "second", "first")]
    for child in children:
        network.graph.forward(child, {"x": ones})
    del run
    network.forward(batch_of(np.full((4, 50), 7.0)), c.PASS_TRAIN)
    first, second, again = (child.signals["out"].value.read() for child in children)
    assert set(first.ravel()) == {0, 1}
    assert (first == again).all() and (first != second).any()


def test_the_gradient_checker_notices_a_wrong_gradient(monkeypatch):
    backward = FullyConnected.backward

    def overshoot(self, run, inputs, output):
        run.kernels.scale_and_shift(1, output.grad.size, output.grad, output.grad, 1.05, 0.0)
        backward(self, run, inputs, output)

    monkeypatch.setattr(FullyConnected, "backward", overshoot)
    checks = check_gradients(machine_of(classifier)._network, batch_of(X, LABELS))
    assert [each.error > 0.04 for each in checks] == [True, True, True, False]


@pytest.mark.parametrize(
    ("slots", "message"),
    [
        ((X,), "1 slots, but the network has 2 inputs: x, y"),
        ((X[:, :3], LABELS), "layer 'hidden'.*3 values a row, expected 4"),
        ((X, LABELS[:5]), "layer 'cost'.*'y' has 5 rows, but the other inputs have 7"),
        ((X, LABELS + 1), "layer 'cost'.*id 3 in row 2, outside the range 0 to 2"),
        ((LABELS, LABELS), "layer 'hidden'.*holds ids, expected dense values"),
        ((X, X), "layer 'cost'.*holds dense values, expected ids"),
    ],
)
def test_a_batch_that_does_not_fit_is_refused(slots, message):
    machine = machine_of(classifier)
    with pytest.raises(ValueError, match=message):
        gradients_of(machine, batch_of(*slots))
    assert not np.concatenate(buffers(machine, c.PARAMETER_GRADIENT)).any()


def test_calls_out_of_order_are_refused():
    machine = machine_of(classifier)
    with pytest.raises(RuntimeError, match="not been run forward"):
        machine.backward()
    machine.forwardTest(batch_of(X, LABELS))
    with pytest.raises(RuntimeError, match="PASS_TRAIN"):
        machine.backward()
    with pytest.raises(ValueError, match=r"no layer 'missing'.*hidden"):
        machine.getLayerOutput("missing")
    with pytest.raises(RangeError):
        machine.getParameter(4)


def test_a_model_that_cannot_run_is_refused_with_every_reason():
    model = model_of(classifier)
    model.layers[1].type, model.layers[2].active_type = "capsule", "swish"
    with pytest.raises(UnsupportError, match=r"'capsule'.*'hidden'.*'swish'.*'scores'"):
        GradientMachine.createFromConfigProto(model)
    model = model_of(classifier)
    model.parameters[0].size = 15
    with pytest.raises(ValueError, match=r"layer 'hidden'.*15 values, expected 4 x 4"):
        GradientMachine.createFromConfigProto(model)
    with pytest.raises(ValueError, match="not a serialized ModelConfig"):
        GradientMachine.createByConfigProtoStr(b"\xff\xff")


@pytest.fixture
def saved(tmp_path):
    machine = machine_of(classifier, seed=1)
    for parameter in machine.getParameters():
        parameter.save(tmp_path / parameter.getName())
    return np.concatenate(buffers(machine))


def test_parameters_are_saved_in_the_legacy_format(device, saved, tmp_path):
    header = bytes.fromhex("00000000 04000000 0300000000000000")
    assert (tmp_path / "_scores.wbias").read_bytes() == header + saved[-3:].tobytes()
    machine = machine_of(classifier)
    machine.loadParameters(tmp_path)
    np.testing.assert_array_equal(np.concatenate(buffers(machine)), saved)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), r"'_scores.wbias' \(3 values\) is missing"),
        (
            lambda path: path.write_bytes(path.read_bytes()[:-4]),
            "wbias .*holds 2 values, expected 3",
        ),
        (
            lambda path: shutil.copy(path.with_name("_hidden.wbias"), path),
            "wbias holds 4 values.* has 3",
        ),
    ],
)
def test_a_failed_load_changes_nothing(saved, tmp_path, spoil, message):
    machine = machine_of(classifier)
    before = np.concatenate(buffers(machine))
    spoil(tmp_path / "_scores.wbias")
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        machine.loadParameters(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"directory .*nowhere was not found"):
        machine.loadParameters(tmp_path / "nowhere")
    np.testing.assert_array_equal(np.concatenate(buffers(machine)), before)
