"""Each dense layer against its formula, and against the gradient checker."""

from typing import NamedTuple

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from support.networks import (
    assert_gradients,
    batch_of,
    buffers,
    learned,
    machine_of,
    output_of,
    scalar_cost,
)

ROWS = 5


class Case(NamedTuple):
    sizes: list
    build: object  # of the input layers
    formula: object  # of the inputs, then the flat parameters
    positive: bool = False


def mixed(*parts, **options):
    return h.mixed_layer(input=list(parts), **options)


def activated(activation, formula, positive=False):
    return Case([19], lambda x: h.addto_layer(x, act=activation()), formula, positive)


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


CASES = {
    "sigmoid": activated(h.SigmoidActivation, lambda x: 1 / (1 + np.exp(-x))),
    "tanh": activated(h.TanhActivation, np.tanh),
    "relu": activated(h.ReluActivation, lambda x: x.clip(0)),
    "brelu": activated(h.BReluActivation, lambda x: x.clip(0, 24)),
    "stanh": activated(h.STanhActivation, lambda x: 1.7159 * np.tanh(2 * x / 3)),
    "softrelu": activated(h.SoftReluActivation, lambda x: np.log1p(np.exp(x))),
    "softsign": activated(h.SoftSignActivation, lambda x: x / (1 + abs(x))),
    "exp": activated(h.ExpActivation, np.exp),
    "abs": activated(h.AbsActivation, np.abs),
    "square": activated(h.SquareActivation, np.square),
    "log": activated(h.LogActivation, np.log, positive=True),
    "sqrt": activated(h.SqrtActivation, np.sqrt, positive=True),
    "reciprocal": activated(h.ReciprocalActivation, np.reciprocal, positive=True),
    "softmax": activated(h.SoftmaxActivation, lambda x: np.exp(x) / np.exp(x).sum(1)[:, None]),
    "fc": Case(
        [3, 4],
        lambda x, y: h.fc_layer([x, y], size=2),
        lambda x, y, v, w, b: np.tanh(x @ v.reshape(3, 2) + y @ w.reshape(4, 2) + b),
    ),
    "addto": Case([3, 3], lambda *x: h.addto_layer(x, bias_attr=True), lambda x, y, b: x + y + b),
    "addto_twice": Case([3], lambda x: h.addto_layer([x, x]), lambda x: 2 * x),
    "dropout": Case([20], lambda x: h.dropout_layer(x, 0.25), lambda x: 0.75 * x),
    "concat": Case([2, 3], lambda x, y: h.concat_layer([x, y, x]), lambda x, y: np.c_[x, y, x]),
    "concat_projections": Case(
        [2, 3],
        lambda x, y: h.concat_layer([h.identity_projection(x), h.full_matrix_projection(y, 4)]),
        lambda x, y, w: np.c_[x, y @ w.reshape(3, 4)],
    ),
    "trans_projection": Case(
        [3],
        lambda x: mixed(h.trans_full_matrix_projection(x, 2), bias_attr=True),
        lambda x, w, b: x @ w.reshape(2, 3).T + b,
    ),
    "offset_projection": Case(
        [5], lambda x: mixed(h.identity_projection(x, offset=1, size=3)), lambda x: x[:, 1:4]
    ),
    "slice_projection": Case(
        [6], lambda x: mixed(h.slice_projection(x, [(0, 2), (3, 6)])), lambda x: np.delete(x, 2, 1)
    ),
    "scaling_projections": Case(
        [3, 3],
        lambda x, y: mixed(h.dotmul_projection(x), h.scaling_projection(y)),
        lambda x, y, v, w: x * v + y * w,
    ),
    "dotmul_operator": Case(
        [3, 3], lambda x, y: mixed(h.dotmul_operator(x, y, scale=2)), lambda x, y: 2 * x * y
    ),
    "slope": Case(
        [3], lambda x: h.slope_intercept_layer(x, slope=-2, intercept=1), lambda x: 1 - 2 * x
    ),
    "clip": Case([9], lambda x: h.clip_layer(x, min=-0.3, max=0.2), lambda x: x.clip(-0.3, 0.2)),
    "scale_shift": Case([3], h.scale_shift_layer, lambda x, w, b: x * w + b),
    "prelu": Case(
        [6],
        lambda x: h.prelu_layer(x, partial_sum=2),
        lambda x, w: np.where(x > 0, x, x * w.repeat(2)),
    ),
    "scaling": Case([1, 3], lambda w, x: h.scaling_layer(x, w), lambda w, x: w * x),
    "interpolation": Case(
        [1, 3, 3],
        lambda w, x, y: h.interpolation_layer([x, y], w),
        lambda w, x, y: w * x + (1 - w) * y,
    ),
    "power": Case([1, 3], lambda w, x: h.power_layer(x, w), lambda w, x: x**w, positive=True),
    "sum_to_one": Case([4], h.sum_to_one_norm_layer, lambda x: x / x.sum(1)[:, None], True),
    "row_l2_norm": Case([4], h.row_l2_norm_layer, unit),
    "l2_distance": Case(
        [4, 4], h.l2_distance_layer, lambda x, y: np.linalg.norm(x - y, axis=1)[:, None]
    ),
    "dot_prod": Case([4, 4], h.dot_prod_layer, lambda x, y: (x * y).sum(1)[:, None]),
    "out_prod": Case(
        [2, 3], h.out_prod_layer, lambda x, y: (x[:, :, None] * y[:, None]).reshape(ROWS, 6)
    ),
    "linear_comb": Case(
        [2, 6],
        lambda w, x: h.linear_comb_layer(w, x, size=3),
        lambda w, x: (w[:, :, None] * x.reshape(ROWS, 2, 3)).sum(1),
    ),
    "cos": Case(
        [4, 4],
        lambda x, y: h.cos_sim(x, y, scale=5),
        lambda x, y: 5 * (unit(x) * unit(y)).sum(1)[:, None],
    ),
    "cos_vm": Case(
        [3, 6],
        lambda x, y: h.cos_sim(x, y, size=2),
        lambda x, y: (unit(x)[:, None] * unit(y.reshape(ROWS, 2, 3))).sum(2),
    ),
    "tensor": Case(
        [2, 3],
        lambda x, y: h.tensor_layer(x, y, size=4),
        lambda x, y, w, b: np.einsum("ni,kij,nj->nk", x, w.reshape(4, 2, 3), y) + b,
    ),
    "repeat_row": Case([3], lambda x: h.repeat_layer(x, 2), lambda x: np.tile(x, 2)),
    "repeat_values": Case([3], lambda x: h.repeat_layer(x, 2, False), lambda x: x.repeat(2, 1)),
    "resize": Case([4], lambda x: h.resize_layer(x, 10), lambda x: x.reshape(2, 10)),
    "trans": Case([ROWS], h.trans_layer, np.transpose),
}


def inputs_of(case):
    random = np.random.default_rng(1)
    return [random.uniform(0.2 if case.positive else -1, 1, (ROWS, size)) for size in case.sizes]


def data_layers(case):
    layers = [h.data_layer(f"x{index}", size) for index, size in enumerate(case.sizes)]
    h.inputs(layers)
    return layers


@pytest.mark.parametrize("name", CASES)
def test_output(device, name):
    case = CASES[name]
    machine, inputs = machine_of(lambda: case.build(*data_layers(case))), inputs_of(case)
    expected = case.formula(*inputs, *buffers(machine))
    np.testing.assert_allclose(output_of(machine, batch_of(*inputs)), expected, 1e-5, 1e-6)


@pytest.mark.parametrize("name", CASES)
def test_gradient(device, name):
    case = CASES[name]

    def build():
        inputs = [learned(layer) for layer in data_layers(case)]
        if case.positive:
            inputs = [h.addto_layer(layer, act=h.SigmoidActivation()) for layer in inputs]
        return scalar_cost(case.build(*inputs))

    assert_gradients(machine_of(build), batch_of(*inputs_of(case)))


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"trans"}))
def test_empty_batch(name):
    case = CASES[name]
    machine = machine_of(lambda: case.build(*data_layers(case)))
    full = output_of(machine, batch_of(*inputs_of(case)))
    empty = output_of(machine, batch_of(*(x[:0] for x in inputs_of(case))))
    assert empty.shape == (0, full.shape[1])


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if len(case.sizes) > 1])
def test_inputs_with_different_rows_are_refused(name):
    case = CASES[name]
    *first, last = inputs_of(case)
    with pytest.raises(ValueError, match=r"layer '__.*(2 rows.* 5|5 rows.* 2)"):
        machine_of(lambda: case.build(*data_layers(case))).forwardTest(batch_of(*first, last[:2]))


def test_multiplex(device):
    def build():
        layers = [h.data_layer("which", 2), h.data_layer("a", 3), h.data_layer("b", 3)]
        return h.multiplex_layer([layers[0], *map(wrap, layers[1:])])

    a, b = np.random.default_rng(0).normal(size=(2, 3, 3))
    args, wrap = batch_of([1, 0, 1], a, b), lambda layer: layer
    np.testing.assert_allclose(output_of(machine_of(build), args), [b[0], a[1], b[2]], 1e-6)
    wrap = learned
    assert_gradients(machine_of(lambda: scalar_cost(build())), args)


def test_maxid_takes_the_first_of_a_tie(device):
    machine = machine_of(lambda: h.maxid_layer(h.data_layer("x", 3)))
    (result,) = machine.forwardTest(batch_of([[0.1, 0.7, 0.7], [-1.0, -3.0, -2.0]]))
    assert result["value"] is None
    assert result["id"].tolist() == [1, 0]
    np.testing.assert_allclose(result["prob"], [[0.7], [-1]])


def test_cosine_with_one_row_and_with_zeros(device):
    machine = machine_of(lambda: h.cos_sim(h.data_layer("x", 2), h.data_layer("y", 2)))
    cosines = output_of(machine, batch_of([[3.0, 4.0], [0.0, 0.0]], [[1.0, 0.0]]))
    np.testing.assert_allclose(cosines, [[0.6], [0.0]], 1e-6)
