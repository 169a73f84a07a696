"""Groups against plain stepping, finite differences and formulas; and what they refuse."""

import gc
import itertools

import numpy as np
import pytest

from paddle_compat import constants as c
from paddle_compat import flags
from paddle_compat._native import Arguments
from paddle_compat.config import helpers as h
from paddle_compat.nn.groups.step import Stage
from support import groups
from support.groups import GROUPS, SIZE, batch_for, nested, network, recur, rows, sequences
from support.networks import (
    assert_gradients,
    batch_of,
    buffers,
    gradients_of,
    machine_of,
    output_of,
    scalar_cost,
    sparse_matrix,
)


def data(name="x"):
    return h.data_layer(name, SIZE)


def slot_of(machine, args, pass_type=c.PASS_TEST):
    out = Arguments.createArguments(0)
    machine.forward(args, out, pass_type)
    starts = (out.getSlotSequenceStartPositions(0), out.getSlotSubSequenceStartPositions(0))
    return out.getSlotValue(0).copyToNumpyMat(), [each and each.getData() for each in starts]


def group_of(machine):
    return next(each for each in machine._network.layers.values() if hasattr(each, "stages"))


@pytest.mark.parametrize("name", GROUPS)
def test_the_shortcuts_change_no_result(name, monkeypatch):
    def results():
        machine = machine_of(network(name, scalar_cost))
        return slot_of(machine_of(network(name)), args), gradients_of(machine, args)

    args = batch_for(name)
    (values, starts), gradients = results()
    groups.step_by_step(monkeypatch)
    (plain_values, plain_starts), plain_gradients = results()
    assert starts == plain_starts
    np.testing.assert_allclose(values, plain_values, 1e-4, 1e-6)
    np.testing.assert_allclose(np.hstack(gradients), np.hstack(plain_gradients), 1e-3, 1e-5)


@pytest.mark.parametrize("name", [name for name in GROUPS if "heads" not in name])
def test_gradients_are_the_slopes(name):
    assert_gradients(machine_of(network(name, scalar_cost)), batch_for(name, (2, 0, 3)))


@pytest.mark.parametrize("name", ["booted_cells", "additive", "dot_product", "hierarchy"])
def test_every_device_gives_the_gradients_of_the_cpu(name, device):
    found = gradients_of(machine_of(network(name, scalar_cost)), batch_for(name))
    with flags.overridden(use_gpu=False):
        expected = gradients_of(machine_of(network(name, scalar_cost)), batch_for(name))
    np.testing.assert_allclose(np.hstack(found), np.hstack(expected), 1e-3, 1e-5)


@pytest.mark.parametrize("lengths", [(), (0, 0)])
@pytest.mark.parametrize("name", GROUPS)
def test_a_batch_without_steps_gives_no_rows_and_no_gradient(name, lengths):
    args = batch_for(name, lengths)
    values, (starts, _) = slot_of(machine_of(network(name)), args)
    assert (len(values), starts) == (0, [0] * (len(lengths) + 1))
    assert not np.hstack(gradients_of(machine_of(network(name, scalar_cost)), args)).any()


@pytest.mark.parametrize("reverse", [False, True])
def test_a_group_follows_its_formula(reverse):
    machine = machine_of(lambda: h.recurrent_group(recur, data(), reverse))
    to_input, to_state, bias = (each.reshape(-1, SIZE) for each in buffers(machine))
    values, starts = sequences([3, 0, 1, 4])
    expected = np.empty_like(values)
    for first, last in itertools.pairwise(starts):
        state = np.zeros(SIZE)
        for row in range(first, last)[:: -1 if reverse else 1]:
            state = expected[row] = np.tanh(values[row] @ to_input + state @ to_state + bias[0])
    np.testing.assert_allclose(output_of(machine, batch_of((values, starts))), expected, 1e-4, 1e-6)


def test_a_second_input_settles_which_sample_owns_an_empty_part():
    def build():
        return h.recurrent_group(lambda x, y: recur(h.last_seq(x), y), [data(), data("y")])

    (values, _, _), (others, _) = nested([[2, 0], [1]]), sequences([2, 1])
    together = output_of(machine_of(build), batch_of(nested([[2, 0], [1]]), sequences([2, 1])))
    alone = batch_of((values[2:], [0, 1], [0, 1]), (others[2:], [0, 1]))
    np.testing.assert_allclose(together[2:], output_of(machine_of(build), alone), 1e-5)


@pytest.mark.parametrize("first", [recur, lambda x: h.fc_layer(x, SIZE)])
def test_a_costs_coefficient_scales_what_later_layers_and_steps_sent_back(first, monkeypatch):
    def step(x, y):
        shared = first(x)
        earlier, cost = scalar_cost(shared), h.square_error_cost(shared, y, coeff=0.5)
        return earlier, cost, scalar_cost(shared)

    def build():
        return h.recurrent_group(step, [data(), data("y")])

    args = batch_of(sequences([3, 2]), sequences([3, 2], 1))
    found = gradients_of(machine_of(build), args)
    groups.step_by_step(monkeypatch)
    np.testing.assert_allclose(
        np.hstack(found), np.hstack(gradients_of(machine_of(build), args)), 1e-4
    )


def test_only_what_leads_to_a_memory_is_left_in_the_loop():
    def looped(name, finish=lambda layer: layer):
        layers = group_of(machine_of(network(name, finish))).graphs[Stage.LOOP].layers
        return [layer.type for layer in layers]

    assert looped("stacked_cells") == looped("lstm_group") == looped("no_loop") == []
    assert looped("additive") == ["mixed", "additive_scores", "weighted_sum", "mixed"]
    assert looped("dot_product") == ["dot_scores", "fc", "weighted_sum", "mixed"]
    assert looped("independent_parts") == []


def test_sparse_rows_can_be_stepped_through(monkeypatch):
    def build():
        return scalar_cost(h.recurrent_group(recur, [data(), data("fixed")]))

    dense = [each * (each > 0) for each in (rows(6, 0), rows(3, 1))]
    expected = gradients_of(machine_of(build), batch_of((dense[0], [0, 1, 1, 6]), dense[1]))
    args = batch_of((sparse_matrix(dense[0]), [0, 1, 1, 6]), sparse_matrix(dense[1]))
    for _ in range(2):
        found = gradients_of(machine_of(build), args)
        np.testing.assert_allclose(np.hstack(found), np.hstack(expected), 1e-4, 1e-6)
        groups.step_by_step(monkeypatch)


def dropping(in_loop):
    def one(t):
        ones = h.addto_layer(
            [t, h.slope_intercept_layer(h.memory("out", 60), slope=0.0)][: 1 + in_loop]
        )
        return h.dropout_layer(ones, 0.5, name="out")

    return machine_of(lambda: h.recurrent_group(one, h.data_layer("x", 60)))


@pytest.mark.parametrize("in_loop", [False, True])
def test_each_step_has_its_own_dropout_mask_however_the_batch_is_split(in_loop, device):
    def masks(lengths, first_sample=0):
        machine = dropping(in_loop)
        machine._network.first_row = first_sample
        args = batch_of((np.ones((sum(lengths), 60)), groups.starts(lengths)))
        return slot_of(machine, args, c.PASS_TRAIN)[0]

    whole = masks([2, 4, 3])
    assert set(whole.ravel()) == {0, 1} and len(np.unique(whole, axis=0)) == 9
    np.testing.assert_array_equal(np.vstack([masks([2]), masks([4, 3], 1)]), whole)


def test_gradients_follow_the_dropout_masks():
    def build():
        def one(part):
            extra = h.ExtraAttr(drop_rate=0.3)
            before = h.expand_layer(h.memory("last", SIZE), part)
            words = h.fc_layer([h.dropout_layer(part, 0.3), before], SIZE, layer_attr=extra)
            return h.last_seq(
                h.recurrent_group(lambda t: recur(h.dropout_layer(t, 0.2)), words), "last"
            )

        return scalar_cost(h.recurrent_group(one, data()))

    assert_gradients(machine_of(build), batch_of(nested([[2, 3], [1], [2, 1, 2]])))


def test_a_cost_in_a_step_is_checked_once():
    def build():
        return h.sum_cost(h.recurrent_group(lambda t: h.sum_cost(recur(t)), data()))

    assert_gradients(machine_of(build), batch_of(sequences([2, 3])))


def test_the_callback_gets_each_parameter_once_with_its_whole_gradient():
    machine, seen = machine_of(network("inner_group", scalar_cost)), []

    def note(parameter):
        seen.append((parameter.getID(), parameter.getBuf(c.PARAMETER_GRADIENT).copyToNumpyArray()))

    machine.forwardBackward(
        batch_for("inner_group"), Arguments.createArguments(0), c.PASS_TRAIN, note
    )
    final = buffers(machine, c.PARAMETER_GRADIENT)
    assert sorted(index for index, _ in seen) == list(range(len(final)))
    assert all(np.array_equal(gradient, final[index]) for index, gradient in seen)


def test_layers_inside_a_group_can_be_looked_at(monkeypatch):
    inner = "@__recurrent_group_0__"
    names = {
        "additive": [f"__simple_attention_0___{x}{inner}" for x in ("softmax", "combine")],
        "hierarchy": [f"summary+delay1{inner}", f"state@__recurrent_group_1__{inner}"],
    }

    def looks():
        for group, wanted in names.items():
            machine = machine_of(network(group))
            machine.forwardTest(batch_for(group))
            yield from (each["value"] for each in machine.getLayerOutputs(wanted).values())

    found = list(looks())
    assert found[0].sum() == pytest.approx(2)  # two steps have a source that is not empty
    groups.step_by_step(monkeypatch)
    for got, expected in zip(found, looks(), strict=True):
        np.testing.assert_allclose(got, expected, 1e-4, 1e-6)


def test_a_run_gives_its_memory_back_without_the_garbage_collector():
    machine, args = machine_of(network("inner_group", scalar_cost)), batch_for("inner_group")
    gc.disable()
    try:
        workspaces = set()
        for _ in range(3):
            machine.forward(args, Arguments.createArguments(0), c.PASS_TRAIN)
            workspaces.add(machine._network.last_run.workspace)
    finally:
        gc.enable()
    assert len(workspaces) == 1


@pytest.mark.parametrize(
    ("step", "slots", "message"),
    [
        (recur, [sequences([2, 3]), sequences([2, 4])], "sample 1 has 3 steps.*'x'.* 4 in 'y'"),
        (recur, [nested([[2, 3]]), sequences([5])], "sample 0 has 2 steps.*'x'.* 5 in 'y'"),
        (recur, [sequences([2, 3]), sequences([5])], "'y' has 1 samples, but 'x' has 2"),
        (recur, [sequences([2, 3]), rows(3, 0)], "'y' has 3 samples, but 'x' has 2"),
        (recur, [rows(2, 0), rows(2, 0)], "must be a sequence"),
        (recur, [nested([[2], [3]])] * 2, "'state@g'.* rows"),
        (lambda x, y: h.resize_layer(x + y, 1), [sequences([2])] * 2, "3 rows or sequences for 1"),
    ],
)
def test_inputs_that_do_not_fit_are_named(step, slots, message):
    machine = machine_of(lambda: h.recurrent_group(step, [data(), data("y")], name="g"))
    with pytest.raises(ValueError, match=f"layer 'g'.*{message}"):
        machine.forwardTest(batch_of(*slots))


def test_a_step_can_work_on_images(monkeypatch):
    def build():
        def one(frame):
            seen = h.img_conv_layer(frame, 3, 16, num_channels=2, padding=1, act=h.TanhActivation())
            before = h.img_conv_layer(
                h.memory("state", seen.size),
                3,
                16,
                num_channels=16,
                padding=1,
                act=h.TanhActivation(),
            )
            state = h.addto_layer([seen, before], name="state")
            return h.img_pool_layer(state, 2, num_channels=16, stride=2, pool_type=h.AvgPooling())

        return scalar_cost(h.recurrent_group(one, h.data_layer("x", 32, height=4, width=4)))

    args = batch_of((np.random.default_rng(0).normal(size=(6, 32)), [0, 2, 5, 6]))
    assert_gradients(machine_of(build, spread=0.1), args)
    found = output_of(machine_of(build, spread=0.1), args)
    groups.step_by_step(monkeypatch)
    np.testing.assert_allclose(found, output_of(machine_of(build, spread=0.1), args), 1e-4, 1e-6)
