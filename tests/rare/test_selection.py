"""The sequence selectors, against plain lists."""

from itertools import pairwise

import numpy as np
import pytest

from paddle_compat._native import Arguments
from paddle_compat.config import helpers as h
from paddle_compat.constants import PASS_TEST
from support.networks import batch_of, cost_and_input_gradients, machine_of, output_of, starts_of

STEPS = np.arange(9.0)[:, None]
PLAIN = (STEPS, [0, 4, 9])
NESTED = (STEPS, [0, 4, 9], [0, 1, 4, 6, 9])


def network(select, *sizes):
    def build():
        layers = [h.data_layer(f"x{index}", size) for index, size in enumerate((1, *sizes))]
        h.inputs(layers)
        return select(*layers)

    return machine_of(build)


def lists_of(machine, *slots):
    """The output as nested lists."""
    out = Arguments.createArguments(0)
    machine.forward(batch_of(*slots), out, PASS_TEST)
    rows, outer = out.getSlotValue(0).getData(), list(out.getSlotSequenceStartPositions(0))
    inner = out.getSlotSubSequenceStartPositions(0)
    if inner is None:
        return [rows[a:b] for a, b in pairwise(outer)]
    parts = list(pairwise(inner))
    return [[rows[a:b] for a, b in parts if first <= a < end] for first, end in pairwise(outer)]


def floats(*rows):
    return np.array(rows, float)


def test_the_best_steps_come_first_and_short_rows_are_padded(device):
    lengths = [0, 2, 5, 300]
    scores = np.random.default_rng(0).integers(40, size=(sum(lengths), 1)) * 1.0
    machine = network(lambda x: h.kmax_seq_score_layer(x, beam_size=5))
    parts = np.split(scores.ravel(), starts_of(lengths)[1:-1])
    expected = [[*np.argsort(-part, kind="stable"), *[-1] * 5][:5] for part in parts]
    assert output_of(machine, batch_of((scores, starts_of(lengths)))).tolist() == expected


def test_slices(device):
    both = network(h.seq_slice_layer, 2, 2)
    found = lists_of(both, PLAIN, floats([1, 0], [3, 2]), floats([2, 3], [3, -1]))
    assert found == [[1, 2], [0, 1, 2, 3], [7]]
    from_starts = network(lambda x, starts: h.seq_slice_layer(x, starts, None), 2)
    found = lists_of(from_starts, NESTED, floats([0, -1], [2, 1], [-1, 0], [1, 1]))
    assert found == [[[0], [3], [2, 3]], [[7, 8], [7, 8]]]
    to_ends = network(lambda x, ends: h.seq_slice_layer(x, None, ends), 1)
    assert lists_of(to_ends, PLAIN, floats([1], [0])) == [[0, 1], [4]]


def test_sub_sequences(device):
    machine = network(h.sub_nested_seq_layer, 3)
    found = lists_of(machine, NESTED, floats([1, 0, 1], [1, -1, 0]))
    assert found == [[[1, 2, 3], [0], [1, 2, 3]], [[6, 7, 8]]]
    assert lists_of(network(h.sub_seq_layer, 9, 9), PLAIN, [4, 1], [0, 3]) == [[], [5, 6, 7]]


def test_a_step_that_is_chosen_twice_gets_both_gradients(device):
    machine = network(lambda x, indices: h.sum_cost(h.sub_nested_seq_layer(x, indices)), 2)
    _, gradient = cost_and_input_gradients(machine, batch_of(NESTED, floats([1, 1], [0, -1])), 0)
    assert gradient.ravel().tolist() == [0, 2, 2, 2, 1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("select", "slots", "message"),
    [
        (h.sub_seq_layer, (PLAIN, [0, 3], [1, 3]), "sequence 1 has 5 steps, so it has no 3 from"),
        (h.sub_seq_layer, (PLAIN, [0], [1]), "has 1 rows, but the other inputs have 2"),
        (h.seq_slice_layer, (PLAIN, floats([0], [1]), floats([4], [1])), "no slice from 0 to 4"),
        (h.seq_slice_layer, (PLAIN, floats([2], [1]), floats([1], [1])), "no slice from 2 to 1"),
        (h.sub_nested_seq_layer, (NESTED, floats([0], [2])), "none with the index 2"),
        (h.sub_nested_seq_layer, (NESTED, floats([0], [np.nan])), "cannot be an index"),
        (h.sub_nested_seq_layer, (PLAIN, floats([0], [0])), "expected nested"),
    ],
)
def test_indices_outside_the_sequence_are_refused(select, slots, message):
    with pytest.raises(ValueError, match=message):
        output_of(network(select, *[1] * (len(slots) - 1)), batch_of(*slots))
