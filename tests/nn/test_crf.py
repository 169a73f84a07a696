"""The CRF against an enumeration of every path."""

from itertools import pairwise, product

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from support.networks import (
    assert_gradients,
    batch_of,
    buffers,
    gradients_of,
    learned,
    machine_of,
    output_of,
)

RANDOM = np.random.default_rng(0)
STARTS = [0, 4, 4, 5, 8]
X, LABELS = RANDOM.normal(size=(8, 3)), RANDOM.integers(3, size=8)
WEIGHTS = RANDOM.random((4, 1))


def path_scores(x, moves):
    start, end, *between = moves.reshape(5, 3)
    return {
        path: start[path[0]]
        + end[path[-1]]
        + x[range(len(x)), path].sum()
        + sum(between[a][b] for a, b in pairwise(path))
        for path in product(range(3), repeat=len(x))
    }


def weighted_crf(wrap=lambda x: x):
    return h.crf_layer(wrap(h.data_layer("x", 3)), h.data_layer("y", 3), 3, h.data_layer("w", 1))


def test_cost_and_gradient(device):
    machine, args = machine_of(weighted_crf), batch_of((X, STARTS), (LABELS, STARTS), WEIGHTS)
    expected = np.zeros((4, 1))
    for index, (a, b) in enumerate(pairwise(STARTS)):
        if a < b:
            scores = path_scores(X[a:b], *buffers(machine))
            expected[index] = np.logaddexp.reduce([*scores.values()]) - scores[tuple(LABELS[a:b])]
    np.testing.assert_allclose(output_of(machine, args), expected * WEIGHTS, 1e-5)
    assert_gradients(machine_of(lambda: weighted_crf(learned)), args)


def test_decoding(device):
    machine = machine_of(
        lambda: h.crf_decoding_layer(h.data_layer("x", 3), 3, h.data_layer("y", 3)), spread=2
    )
    expected = []
    for a, b in pairwise(sorted(set(STARTS))):
        scores = path_scores(X[a:b], *buffers(machine))
        expected += max(scores, key=scores.get)
    (result,) = machine.forwardTest(batch_of((X, STARTS), (LABELS, STARTS)))
    assert result["id"].tolist() == expected
    assert result["value"].ravel().tolist() == (expected != LABELS).tolist()


def test_a_sequence_of_100000_steps():
    steps = 100_000
    machine = machine_of(weighted_crf, spread=0)
    args = batch_of((np.zeros((steps, 3)), [0, steps]), (np.zeros(steps, int), [0, steps]), [[1.0]])
    assert output_of(machine, args)[0, 0] == pytest.approx(steps * np.log(3), rel=1e-3)
    transitions = gradients_of(machine, args)[0][6:]
    np.testing.assert_allclose(transitions, (steps - 1) * (1 / 9 - np.eye(9)[0]), 1e-3)
