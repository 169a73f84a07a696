"""Options that only a raw `Layer` or `Evaluator` can give."""

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from paddle_compat.config import low_level as raw
from support.evaluators import evaluate, values
from support.networks import batch_of, cost_and_input_gradients, machine_of

X = np.random.default_rng(0).uniform(0.1, 0.9, size=(3, 8))


def raw_layer(layer_type, parents, inputs=None, **keywords):
    inputs = inputs or [each.name for each in parents]
    size = raw.Layer("raw", layer_type, inputs, **keywords).config.size
    return h.LayerOutput("raw", layer_type, parents, size=size or 1)


@pytest.mark.parametrize(
    ("layer_type", "window", "keywords"),
    [
        ("norm", {"norm": raw.Norm("cmrnorm-projection", 2, 3, 0.1, 0.75)}, {}),
        ("norm", {"norm": raw.Norm("cross-channel-norm", 2, 3, 0.1, 0.75)}, {}),
        ("maxout", {"maxout": raw.MaxOut(2, 2)}, {}),
        ("resize", {}, {"size": 4}),
        ("scale_shift", {}, {}),
    ],
)
def test_an_activation_that_was_never_applied_is_skipped(layer_type, window, keywords):
    def results(act):
        def build():
            x = h.data_layer("x", 8)
            inputs = raw.Input("x", **window)
            return h.sum_cost(raw_layer(layer_type, [x], inputs, active_type=act, **keywords))

        return cost_and_input_gradients(machine_of(build), batch_of(X), 0)

    with pytest.warns(UserWarning, match="'raw'.* does not apply its activation, 'sigmoid'"):
        np.testing.assert_equal(results("sigmoid"), results(""))


@pytest.mark.parametrize(
    ("layer_type", "scores", "label"),
    [
        ("smooth_l1", X, X[::-1]),
        ("multi_binary_label_cross_entropy", X, X.round()),
        ("multi_class_cross_entropy_with_selfnorm", X, [1, 0, 5]),
        ("huber_classification", X[:, :1], [1, 0, 1]),
    ],
)
def test_a_third_input_weighs_each_row_of_a_cost(layer_type, scores, label):
    def results(*slots):
        def build():
            sizes = [scores.shape[1], scores.shape[1], 1][: len(slots)]
            return raw_layer(layer_type, list(map(h.data_layer, "xyw", sizes)))

        return cost_and_input_gradients(machine_of(build), batch_of(*slots), 0)

    weights = np.array([[2.0], [0.0], [0.5]])
    for found, plain in zip(results(scores, label, weights), results(scores, label), strict=True):
        np.testing.assert_allclose(found, plain * weights, rtol=1e-5)


def test_a_wrong_step_of_weight_zero_does_not_spoil_its_sequence(device):
    def declare(*layers):
        raw.Evaluator("wrong", "seq_classification_error", [each.name for each in layers])

    starts, weights = [0, 2, 4], [[1.0], [0.0], [1.0], [0.5]]
    slots = [(each, starts) for each in ([[1.0, 0.0]] * 4, [0, 1, 0, 1], weights)]
    assert values(evaluate(declare, [2, 2, 1], slots)) == {"wrong": 0.5}
