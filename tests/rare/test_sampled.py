"""The layers that score few of many classes."""

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from paddle_compat.constants import PASS_TEST, PASS_TRAIN
from support.networks import (
    assert_gradients,
    batch_of,
    buffers,
    gradients_of,
    learned,
    machine_of,
    output_of,
    scalar_cost,
    sparse_matrix,
)

X = np.random.default_rng(0).normal(size=(4, 3))
CHOSEN = np.array([[1, 0, 0, 1, 0], [0, 1, 0, 1, 0], [0, 0, 0, 1, 1], [1, 1, 0, 0, 0]]) * 1.0


def x_layer():
    return h.data_layer("x", 3)


@pytest.mark.parametrize("classes", [2, 8, 11])
def test_the_probabilities_of_a_tree_add_up_to_one(device, classes):
    machine = machine_of(lambda: h.hsigmoid(x_layer(), h.data_layer("y", classes)))
    labels = np.arange(classes)
    costs = output_of(machine, batch_of(np.tile(X[0], (classes, 1)), labels)).ravel()
    # A leaf above the lowest level pays for one more even choice.
    unused = np.ceil(np.log2(classes)) - np.floor(np.log2(labels + classes))
    assert np.exp(-costs) @ 2**unused == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize("cost", [h.hsigmoid, h.nce_layer])
def test_gradients_with_two_inputs(device, cost):
    def build():
        x = x_layer()
        return cost([learned(x), h.fc_layer(x, 2)], h.data_layer("y", 11))

    assert_gradients(machine_of(build), batch_of(X, [10, 0, 3, 10]))


def test_a_sparse_update_touches_only_the_nodes_on_the_path():
    attribute = h.ParamAttr(sparse_update=True)
    machine = machine_of(lambda: h.hsigmoid(x_layer(), h.data_layer("y", 8), param_attr=attribute))
    gradients_of(machine, batch_of(X[:1], [7]))
    assert machine._network.weights[0].take_touched_rows().tolist() == [0, 2, 6]


def test_nce_takes_any_number_of_labels_in_a_sparse_row(device):
    def build():
        y = h.data_layer("y", 5)
        return h.nce_layer(x_layer(), y, num_neg_samples=2, neg_distribution=[0, 0, 0, 1, 0])

    labels = np.array([[1, 0, 0, 1, 0], [0] * 5, [0, 1, 1, 0, 1], [0, 0, 0, 0, 1]]) * 1.0
    machine = machine_of(build)
    matrix, bias = buffers(machine)
    outs = 1 / (1 + np.exp(-(X @ matrix.reshape(5, 3).T + bias)))
    expected = 2 * np.log1p(outs[:, 3] / 2) + labels[:, 3] * np.log1p(2 / outs[:, 3])
    found = output_of(machine, batch_of(X, sparse_matrix(labels, binary=True)))
    np.testing.assert_allclose(found.ravel(), expected, rtol=1e-4)


@pytest.mark.parametrize("given", [None, [0.1, 0.2, 0.0, 0.7]])
def test_noise_follows_its_distribution(given):
    machine = machine_of(
        lambda: h.nce_layer(x_layer(), h.data_layer("y", 4), neg_distribution=given), spread=0
    )
    bias_gradient = gradients_of(machine, batch_of(np.zeros((2000, 3)), np.full(2000, 2)))[1]
    chances = np.array(given or [0.25] * 4)
    # Every score is 1/2, so each draw adds the same to its class's bias.
    draws = bias_gradient * 4 * (0.5 + 10 * chances)
    np.testing.assert_allclose(draws[[0, 1, 3]] / 20000, chances[[0, 1, 3]], atol=0.015)


def sampler():
    return machine_of(lambda: h.sampling_id_layer(h.data_layer("p", 4)))


def draw(machine, rows, pass_type):
    run = machine._network.forward(batch_of(np.tile([0.2, 0, 0.5, 0.3], (rows, 1))), pass_type)
    return run.outputs[0].ids.tensor.read().ravel()


def test_ids_are_drawn_by_their_probabilities_and_anew_in_each_batch(device):
    machine = sampler()
    draws = [draw(machine, 1000, PASS_TEST) for _ in range(6)]
    assert len({each.tobytes() for each in draws}) == 6
    shares = np.bincount(np.concatenate(draws)) / 6000
    np.testing.assert_allclose(shares, [0.2, 0, 0.5, 0.3], atol=0.02)
    assert shares[1] == 0


def test_a_part_of_a_split_batch_draws_what_the_whole_does():
    whole, part = sampler(), sampler()
    part._network.first_row = 30
    assert draw(whole, 80, PASS_TRAIN)[30:].tolist() == draw(part, 50, PASS_TRAIN).tolist()


def selective(x, **options):
    return h.selective_fc_layer(x, 5, h.data_layer("chosen", 5), **options)


def test_selected_columns_are_those_of_the_full_layer(device):
    full = output_of(machine_of(lambda: h.selective_fc_layer(x_layer(), 5)), batch_of(X))
    batch = batch_of(X, sparse_matrix(CHOSEN, binary=True))
    packed = output_of(machine_of(lambda: selective(x_layer())), batch)
    np.testing.assert_allclose(packed, full[CHOSEN > 0].reshape(4, 2), rtol=1e-4)

    def build():
        chosen = selective(learned(x_layer()), act=h.SoftmaxActivation())
        return h.cross_entropy(chosen, h.data_layer("y", 2))

    assert_gradients(machine_of(build), batch_of(X, batch.getSlotValue(1), [0, 1, 1, 0]))
    everything = machine_of(lambda: scalar_cost(h.selective_fc_layer(learned(x_layer()), 5)))
    assert_gradients(everything, batch_of(X))


def test_in_generation_maxid_gives_the_real_columns(device):
    full = output_of(machine_of(lambda: h.selective_fc_layer(x_layer(), 5)), batch_of(X))
    chosen = np.array([[0, 1, 1, 0, 1], [0] * 5, [0, 0, 0, 1, 0], [1] * 5]) * 1.0
    machine = machine_of(lambda: h.maxid_layer(selective(x_layer(), pass_generation=True)))
    [output] = machine.forwardTest(batch_of(X, sparse_matrix(chosen, binary=True)))
    best = np.where(chosen, full, -2).argmax(axis=1)
    assert output["id"].tolist() == [best[0], -1, 3, best[3]]


def test_rows_that_choose_different_numbers_of_columns_are_refused():
    batch = batch_of(X[:2], sparse_matrix(np.tri(2, 5), binary=True))
    with pytest.raises(ValueError, match="choose 1 to 2 columns"):
        output_of(machine_of(lambda: selective(x_layer())), batch)
