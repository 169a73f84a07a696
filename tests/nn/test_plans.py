"""A replayed run gives exactly what the layers give when they run as Python."""

import gc
import re
import threading
import tracemalloc
import weakref

import numpy as np
import pytest

from paddle_compat import flags
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config
from paddle_compat.devices import plans
from paddle_compat.devices.cpu import CPU
from paddle_compat.nn.graph import Graph
from paddle_compat.nn.planner import MOST_SHAPES
from support.networks import batch_of, buffers, machine_of, output_of


def classifier(features):
    scores = h.fc_layer(features, 3, h.SoftmaxActivation(), name="scores")
    return h.classification_cost(scores, h.data_layer("label", 3))


def dense():
    hidden = h.fc_layer(h.data_layer("x", 16), 8, layer_attr=h.ExtraAttr(drop_rate=0.3))
    return classifier(h.batch_norm_layer(hidden, name="hidden"))


def images():
    image = h.img_conv_layer(h.data_layer("x", 16), 3, 16, num_channels=1, padding=1)
    normed = h.batch_norm_layer(h.img_conv_layer(image, 3, 16, padding=1), name="hidden")
    return classifier(h.img_pool_layer(h.addto_layer([normed, image]), 2, stride=2))


def embedded():
    """Its backward pass sorts the ids on the host, so only its forward pass can be planned."""
    return classifier(h.fc_layer(h.embedding_layer(h.data_layer("x", 16), 4), 5, name="hidden"))


def stepped():
    """The same, with a gradient on an output that is no layer's own."""
    x = h.data_layer("x", 16)
    step = h.lstm_step_layer(x, h.embedding_layer(h.maxid_layer(x), 4), size=4, name="hidden")
    return classifier(h.concat_layer([step, h.get_output_layer(step, "state")]))


def batches(build, sizes):
    random = np.random.default_rng(0)
    for rows in sizes:
        x = random.integers(16, size=rows) if build is embedded else random.normal(size=(rows, 16))
        yield batch_of(x, random.integers(3, size=rows))


def gradients_of(machine, args):
    machine.forwardBackward(args, api.Arguments.createArguments(0), api.PASS_TRAIN)
    return [each.grad.read() for each in machine._network.weights if each.grad is not None]


def planned_and_eager(build):
    planned, eager = machine_of(build), machine_of(build)
    eager._network.plans = False
    return planned, eager


@pytest.fixture
def eager_passes(monkeypatch):
    """Counts the passes that run as Python."""
    passes = []

    def counted(method):
        return lambda *args: passes.append(method) or method(*args)

    for name in ("forward", "backward_pieces"):
        monkeypatch.setattr(Graph, name, counted(getattr(Graph, name)))
    return passes


@pytest.mark.parametrize("build", [dense, images, embedded, stepped])
def test_replays_equal_eager_runs(device, build):
    machines = planned_and_eager(build)
    for turn, args in enumerate(batches(build, [5, 5, 5, 5, 3, 5, 9, 5, 3, 5, 3, 5, 5])):
        found = []
        for machine in machines:
            if turn % 3 == 2:
                results = [output_of(machine, args)]
            else:
                results = gradients_of(machine, args)
                results.append(machine.getLayerOutput("hidden").getSlotGrad(0).copyToNumpyMat())
            results.append(machine.getLayerOutputs("hidden")["hidden"]["value"])
            found.append(results)
        for planned, eager in zip(*found, strict=True):
            np.testing.assert_array_equal(planned, eager)


METHODS = [
    h.AdamOptimizer,
    h.AdamaxOptimizer,
    h.AdaGradOptimizer,
    h.AdaDeltaOptimizer,
    h.RMSPropOptimizer,
    h.DecayedAdaGradOptimizer,
    lambda: h.MomentumOptimizer(0.9),
]


def trainer_of(build, method, planned):
    def config():
        schedule = {"learning_rate_decay_a": 0.1, "learning_rate_decay_b": 0.5}
        h.settings(batch_size=5, learning_rate=0.01, learning_method=method(), **schedule)
        h.outputs(build())

    machine = machine_of(build)
    machine._network.plans = planned
    trainer = api.Trainer.create(parse_config(config), machine)
    for weights, values in zip(machine._network.weights, buffers(machine_of(build)), strict=True):
        weights.value.write(values)
    trainer.startTrain()
    trainer.startTrainPass()
    return trainer, machine


@pytest.mark.parametrize("method", METHODS)
def test_planned_training_equals_eager_training(device, method, monkeypatch, capfd):
    results = []
    for planned in (True, False):
        if not planned:
            monkeypatch.setattr(plans, "_RECORDED_TURNS", ())
        with flags.overridden(log_period=4):
            trainer, machine = trainer_of(dense, method, planned)
            for args in batches(dense, [5] * 12):
                trainer.trainOneDataBatch(5, args)
        values = [each.value.read().ravel() for each in machine._network.weights]
        results.append((np.concatenate(values), re.findall("Batch=.*", capfd.readouterr().err)))
    np.testing.assert_array_equal(results[0][0], results[1][0])
    assert results[0][1] == results[1][1]
    assert len(results[0][1]) == 3


def test_a_steady_step_runs_no_layer_as_python(eager_passes):
    trainer, machine = trainer_of(images, h.AdamOptimizer, planned=True)
    for turn, args in enumerate(batches(images, [5] * 9)):
        if turn == 6:
            assert eager_passes
            eager_passes.clear()
        trainer.trainOneDataBatch(5, args)
        machine.forwardTest(args)
    assert eager_passes == []


def test_callbacks_see_each_complete_gradient(device):
    machines = planned_and_eager(dense)
    for turn, args in enumerate(batches(dense, [4] * 9)):
        seen = [[], []]
        for machine, own in zip(machines, seen, strict=True):

            def note(parameter, own=own):
                own.append((parameter.getName(), parameter._weights.grad.read().tolist()))

            out = api.Arguments.createArguments(0)
            machine.forwardBackward(args, out, api.PASS_TRAIN, None if turn == 5 else note)
        assert seen[0] == seen[1]


@pytest.mark.parametrize("label", [3, -1])
def test_a_plan_refuses_an_id_out_of_range(device, label):
    machine = machine_of(dense)
    for args in batches(dense, [2] * 4):
        expected = output_of(machine, args)
    with pytest.raises(ValueError, match=f"'label' has id {label} in row 1"):
        machine.forwardTest(batch_of(np.zeros((2, 16)), np.array([0, label])))
    np.testing.assert_array_equal(output_of(machine, args), expected)


def test_a_replayed_forward_pass_shows_no_old_gradient():
    machine = machine_of(dense)
    for args in batches(dense, [2] * 4):
        gradients_of(machine, args)
    machine.forward(args, api.Arguments.createArguments(0), api.PASS_TRAIN)
    assert machine.getLayerOutput("hidden").getSlotGrad(0) is None


def test_the_number_of_plans_is_bounded():
    machine = machine_of(dense)
    for args in batches(dense, np.repeat(np.arange(60, 0, -1), 3)):
        machine.forwardTest(args)
    (shapes,) = machine._network._planner._shapes.values()
    assert len(shapes.known) == MOST_SHAPES


def test_threads_predict_with_one_machine():
    machine, eager = planned_and_eager(images)
    cases = [(args, output_of(eager, args)) for args in batches(images, [4] * 8)]
    wrong = []

    def predict():
        for args, expected in cases * 20:
            wrong.append(not np.array_equal(output_of(machine, args), expected))

    threads = [threading.Thread(target=predict) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert wrong == [False] * 480


def test_plans_do_not_keep_a_dropped_machine_alive():
    machine = machine_of(images)
    for args in batches(images, [4] * 4):
        gradients_of(machine, args)
    workspace = weakref.ref(machine._network.last_run.workspace)
    gc.disable()
    try:
        del machine
        assert workspace() is None
    finally:
        gc.enable()


def test_a_plan_keeps_the_memory_that_it_made():
    out = CPU.zeros(1, 100_000)

    def work():
        CPU.kernels.fill(1, out.size, out, 1.0)
        out.copy_from(CPU.zeros(1, out.size))

    plan = plans.record(CPU, work)
    others = [np.ones(out.size + 16, "f4") for _ in range(4)]
    plan.replay()
    assert not out.read().any()
    assert all(each.all() for each in others)


def test_a_lean_prediction_drops_layers_and_finds_them_again():
    def deep():
        layer = h.data_layer("x", 256)
        for index in range(20):
            layer = h.fc_layer(layer, 256, name=f"layer {index}")
        return layer

    lean, whole = planned_and_eager(deep)
    lean._network.is_lean = True
    args = batch_of(np.random.default_rng(0).normal(size=(400, 256)))
    tracemalloc.start()
    try:
        found = output_of(lean, args)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * found.nbytes
    np.testing.assert_array_equal(found, output_of(whole, args))
    for name in ("layer 3", "layer 19", "x"):
        np.testing.assert_array_equal(*(each.getLayerOutputs(name)[name] for each in (lean, whole)))
