"""The factorization machine, the small convolutions, `data_norm` and the grid LSTM."""

import itertools

import numpy as np
import pytest

from paddle_compat._native import IVector
from paddle_compat.config import helpers as h
from paddle_compat.config.raw.layers import Layer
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
    starts_of,
)

X = np.random.default_rng(0).normal(size=(7, 5))


def raw(layer_type, source, **keywords):
    size = Layer("raw", layer_type, [source.name], **keywords).config.size
    return h.LayerOutput("raw", layer_type, [source], size=size)


def assert_formula(build, sizes, batch, formula):
    """`formula` takes the flat parameters."""

    def inputs():
        return [h.data_layer(f"x{index}", size) for index, size in enumerate(sizes)]

    machine = machine_of(lambda: build(*inputs()))
    expected = formula(*buffers(machine))
    np.testing.assert_allclose(output_of(machine, batch), expected, rtol=1e-4, atol=1e-5)
    assert_gradients(machine_of(lambda: scalar_cost(build(*map(learned, inputs())))), batch)


def test_the_factorization_machine_sums_all_pairs(device):
    def formula(factors):
        dots = factors.reshape(5, 3) @ factors.reshape(5, 3).T
        return sum(X[:, [i]] * X[:, [j]] * dots[i, j] for i in range(5) for j in range(i))

    assert_formula(lambda x: h.factorization_machine(x, 3), [5], batch_of(X), formula)


@pytest.mark.parametrize("binary", [False, True])
def test_sparse_features_give_what_dense_ones_do(device, binary):
    dense = np.where(X > 0, 1.0 if binary else X, 0.0)
    dense[2] = 0
    results = []
    for slot in (dense, sparse_matrix(dense, binary)):
        machine = machine_of(lambda: scalar_cost(h.factorization_machine(h.data_layer("x", 5), 3)))
        found = (output_of(machine, batch_of(slot)), *gradients_of(machine, batch_of(slot)))
        results.append(np.concatenate(found, axis=None))
    np.testing.assert_allclose(*results, rtol=1e-4, atol=1e-6)


def test_row_convolution_looks_ahead_within_a_sequence(device):
    starts = [0, 2, 2, 7]

    def formula(filters):
        return [
            (X[row:end][:3] * filters.reshape(3, 5)[: end - row]).sum(axis=0)
            for first, end in itertools.pairwise(starts)
            for row in range(first, end)
        ]

    assert_formula(lambda x: h.row_conv_layer(x, 3), [5], batch_of((X, starts)), formula)


@pytest.mark.parametrize("count", [3, 13])
def test_circular_convolution_also_with_more_taps_than_values(device, count):
    taps = np.random.default_rng(1).normal(size=(7, count))
    expected = sum(np.roll(X, count // 2 - i, axis=1) * taps[:, [i]] for i in range(count))
    assert_formula(h.conv_shift_layer, [5, count], batch_of(X, taps), lambda: expected)


@pytest.mark.parametrize("strategy", ["z-score", "min-max", "decimal-scaling"])
def test_data_norm(device, strategy):
    machine = machine_of(
        lambda: raw("data_norm", h.data_layer("x", 5), data_norm_strategy=strategy)
    )
    table = np.random.default_rng(2).normal(size=(5, 5)).astype("f4")
    machine.getParameter(0).getBuf(0).copyFromNumpyArray(table.ravel())
    least, by_range, mean, by_deviation, by_power = table
    expected = {"z-score": (X - mean) * by_deviation, "min-max": (X - least) * by_range}
    found = output_of(machine, batch_of(X))
    np.testing.assert_allclose(found, expected.get(strategy, X * by_power), rtol=1e-4, atol=1e-6)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def grid_lstm(values, sides, directions, matrix, biases):
    """One grid, point by point."""
    axes, size = len(sides), len(matrix)
    bias, peepholes = np.split(biases.reshape(-1, size), [3 + axes])
    outs, states = {}, {}
    for point in itertools.product(
        *(range(n)[:: 1 if d else -1] for n, d in zip(sides, directions, strict=True))
    ):
        before = [tuple(point - row) for row in np.diag(np.where(directions, 1, -1))]
        old = np.array([states.get(each, np.zeros(size)) for each in before])
        arriving = sum(outs.get(each, np.zeros(size)) for each in before) @ matrix
        sums = (values[np.ravel_multi_index(point, sides)] + arriving).reshape(-1, size) + bias
        kept = (sigmoid(sums[2:-1] + old * peepholes[1:-1]) * old).sum(axis=0)
        state = kept + np.tanh(sums[0]) * sigmoid(sums[1] + old.sum(axis=0) * peepholes[0])
        states[point], outs[point] = (
            state,
            sigmoid(sums[-1] + state * peepholes[-1]) * sigmoid(state),
        )
    return [outs[point] for point in sorted(outs)]


@pytest.mark.parametrize(
    ("grids", "directions"),
    [
        ([(2, 3), (0, 2), (4, 2)], [True, False]),
        ([(2, 2, 3)], [False, True, True]),
        ([(4,)], [True]),
    ],
)
def test_the_grid_lstm(device, grids, directions):
    starts, width = starts_of(map(np.prod, grids)), 2 * (3 + len(directions))
    values = np.random.default_rng(3).normal(size=(starts[-1], width))
    batch = batch_of((values, starts))
    batch.setSlotSequenceDim(0, IVector.create(np.ravel(grids)))

    def formula(matrix, biases):
        return [
            row
            for part, sides in zip(np.split(values, starts[1:-1]), grids, strict=True)
            for row in grid_lstm(part, sides, directions, matrix.reshape(2, -1), biases)
        ]

    def build(x):
        return raw("mdlstmemory", x, directions=directions, active_type="tanh")

    assert_formula(build, [width], batch, formula)


@pytest.mark.parametrize(("sides", "message"), [(None, "setSlotSequenceDim"), ([2, 3], "7 steps")])
def test_a_grid_needs_sides_that_fit(sides, message):
    batch = batch_of((X, [0, 7]))
    if sides:
        batch.setSlotSequenceDim(0, IVector.create(sides))
    machine = machine_of(lambda: raw("mdlstmemory", h.data_layer("x", 5), directions=[1, 1]))
    with pytest.raises(ValueError, match=message):
        output_of(machine, batch)
