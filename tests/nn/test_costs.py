"""Each cost against its formula, and against the gradient checker."""

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from support.networks import (
    assert_gradients,
    batch_of,
    gradients_of,
    learned,
    machine_of,
    output_of,
    sparse_matrix,
)

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(6, 3)) * 2
IDS = np.array([0, 2, 1, 1, 0, 2])
TARGETS = RANDOM.normal(size=(6, 3))
BITS = (RANDOM.random((6, 3)) < 0.4) * 1.0
WEIGHTS = RANDOM.random((6, 1))


def huber(distance, delta):
    return np.where(abs(distance) <= delta, distance**2 / 2, delta * (abs(distance) - delta / 2))


def binary_entropy(p, bits):
    return -np.log(np.where(bits, p, 1 - p))


def self_norm(p):
    log_sum = np.log(p.sum(1))
    return (log_sum + 0.1 * log_sum**2 - np.log(p[range(6), IDS]))[:, None]


# The cost, whether it takes probabilities, its label, and the losses that a row's cost adds up.
CASES = {
    "cross_entropy": (h.cross_entropy, True, lambda: IDS, lambda p: -np.log(p) * np.eye(3)[IDS]),
    "self_norm": (h.cross_entropy_with_selfnorm, True, lambda: IDS, self_norm),
    "square": (h.square_error_cost, False, lambda: TARGETS, lambda x: (x - TARGETS) ** 2),
    "square_sparse": (
        h.square_error_cost,
        False,
        lambda: sparse_matrix(BITS * TARGETS),
        lambda x: (x - BITS * TARGETS) ** 2,
    ),
    "smooth_l1": (h.smooth_l1_cost, False, lambda: TARGETS, lambda x: huber(x - TARGETS, 1)),
    "huber": (
        lambda x, y: h.huber_regression_cost(x, y, delta=0.5),
        False,
        lambda: TARGETS,
        lambda x: huber(x - TARGETS, 0.5),
    ),
    **{
        f"multi_label_{kind}": (
            h.multi_binary_label_cross_entropy,
            True,
            label,
            lambda p, bits=bits: binary_entropy(p, bits),
        )
        for kind, label, bits in [
            ("dense", lambda: BITS, BITS),
            ("sparse", lambda: sparse_matrix(BITS, binary=True), BITS),
            ("ids", lambda: IDS, np.eye(3)[IDS]),
        ]
    },
}


def cost_machine(name, wrap=lambda layer: layer):
    cost, takes_probabilities, _, _ = CASES[name]

    def build():
        activation = h.SigmoidActivation() if takes_probabilities else None
        return cost(h.addto_layer(wrap(h.data_layer("x", 3)), activation), h.data_layer("y", 3))

    return machine_of(build)


@pytest.mark.parametrize("name", CASES)
def test_cost(device, name):
    _, takes_probabilities, label, losses = CASES[name]
    expected = losses(1 / (1 + np.exp(-X)) if takes_probabilities else X).sum(1, keepdims=True)
    args = batch_of(X, label())
    np.testing.assert_allclose(output_of(cost_machine(name), args), expected, 1e-4)
    assert_gradients(cost_machine(name, learned), args)


def test_huber_classification(device):
    def build(wrap):
        return h.huber_classification_cost(wrap(h.data_layer("x", 1)), h.data_layer("y", 1))

    args = batch_of([[-2.0], [0.5], [3.0], [3.0]], [1, 1, 1, 0])
    costs = output_of(machine_of(lambda: build(lambda x: x)), args)
    np.testing.assert_allclose(costs.ravel(), [8, 0.25, 0, 12])
    assert_gradients(machine_of(lambda: build(learned), spread=2), args)


@pytest.mark.parametrize("labels", [IDS % 2, WEIGHTS], ids=["ids", "values"])
def test_weighted_rank_cost(device, labels):
    def build(wrap):
        left, right, label, weight = (h.data_layer(name, 1) for name in "abyw")
        return h.rank_cost(wrap(left), wrap(right), label, weight)

    args, margin = batch_of(X[:, :1], X[:, 1:2], labels, WEIGHTS), X[:, :1] - X[:, 1:2]
    expected = WEIGHTS * (np.log1p(np.exp(margin)) - labels.reshape(6, 1) * margin)
    np.testing.assert_allclose(
        output_of(machine_of(lambda: build(lambda x: x)), args), expected, 1e-4
    )
    assert_gradients(machine_of(lambda: build(learned)), args)


def weighted_square_error(coeff):
    x, y, weight = learned(h.data_layer("x", 3)), h.data_layer("y", 3), h.data_layer("w", 1)
    return h.square_error_cost(x, y, weight, coeff=coeff)


def test_coeff_scales_the_gradient_but_not_the_cost(device):
    args = batch_of(X, TARGETS, WEIGHTS)
    plain, scaled = (machine_of(lambda c=c: weighted_square_error(c)) for c in (1.0, 0.25))
    assert_gradients(plain, args)
    np.testing.assert_array_equal(output_of(scaled, args), output_of(plain, args))
    np.testing.assert_allclose(4 * gradients_of(scaled, args)[0], gradients_of(plain, args)[0])


def test_a_hopeless_prediction_has_a_finite_cost_and_gradient(device):
    def build():
        scores = h.fc_layer(h.data_layer("x", 1), 2, h.SoftmaxActivation(), bias_attr=False)
        return h.classification_cost(scores, h.data_layer("y", 2))

    machine, args = machine_of(build), batch_of([[1e6], [1e6]], [0, 1])
    assert output_of(machine, args).max() == pytest.approx(64)
    np.testing.assert_allclose(abs(gradients_of(machine, args)[0]), 1e6, 1e-5)
