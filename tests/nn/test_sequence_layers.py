"""Pooling, expanding and joining sequences, against plain loops over each sequence."""

from itertools import pairwise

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

X = np.random.default_rng(0).normal(size=(9, 11))
STARTS = [0, 5, 5, 6, 9]
SUB_STARTS = [0, 2, 5, 5, 6, 7, 9]

POOLS = {
    "max": (h.pooling_layer, {"pooling_type": h.MaxPooling()}, lambda x: x.max(0)),
    "average": (h.pooling_layer, {"pooling_type": h.AvgPooling()}, lambda x: x.mean(0)),
    "sum": (h.pooling_layer, {"pooling_type": h.SumPooling()}, lambda x: x.sum(0)),
    "root": (
        h.pooling_layer,
        {"pooling_type": h.SquareRootNPooling()},
        lambda x: x.sum(0) / len(x) ** 0.5,
    ),
    "first": (h.first_seq, {}, lambda x: x[0]),
    "last": (h.last_seq, {}, lambda x: x[-1]),
}


def check(build, args, expected, sizes=(11,)):
    """Compare the output with `expected(*parameters)`, check the gradient; give the starts."""

    def inputs():
        return [h.data_layer(f"x{index}", size) for index, size in enumerate(sizes)]

    machine = machine_of(lambda: build(*inputs()))
    np.testing.assert_allclose(output_of(machine, args), expected(*buffers(machine)), 1e-5, 1e-6)
    assert_gradients(machine_of(lambda: scalar_cost(build(*map(learned, inputs())))), args)
    result = machine.getLayerOutput(machine._network.output_names[0])
    starts = result.getSlotSequenceStartPositions(0)
    return None if starts is None else starts.getData()


def pooled(name, edges):
    return [POOLS[name][2](X[a:b]) if a < b else 0 * X[0] for a, b in pairwise(edges)]


def pool(name, **more):
    layer, options, _ = POOLS[name]
    return lambda x: layer(x, **options, **more)


@pytest.mark.parametrize("name", POOLS)
def test_pooling_whole_sequences(device, name):
    assert check(pool(name), batch_of((X, STARTS)), lambda: pooled(name, STARTS)) is None


@pytest.mark.parametrize("name", POOLS)
def test_pooling_sub_sequences(device, name):
    build, args = (
        pool(name, agg_level=h.AggregateLevel.TO_SEQUENCE),
        batch_of((X, STARTS, SUB_STARTS)),
    )
    assert check(build, args, lambda: pooled(name, SUB_STARTS)) == [0, 2, 2, 4, 6]


@pytest.mark.parametrize("name", POOLS)
def test_pooling_with_a_stride(name):
    edges = [0, 1, 3, 5, 6, 7, 9] if name == "first" else [0, 2, 4, 5, 6, 8, 9]
    starts = check(pool(name, stride=2), batch_of((X, STARTS)), lambda: pooled(name, edges))
    assert starts == [0, 3, 3, 4, 6]


def test_max_pooling_can_give_the_rows(device):
    machine = machine_of(lambda: h.pooling_layer(h.data_layer("x", 11), h.MaxPooling(True)))
    rows = output_of(machine, batch_of((X, [0, 5, 9])))
    np.testing.assert_array_equal(rows, [X[:5].argmax(0), 5 + X[5:].argmax(0)])


@pytest.mark.parametrize("level", ["FROM_NO_SEQUENCE", "FROM_SEQUENCE"])
def test_expand(device, level):
    edges = STARTS if level == "FROM_NO_SEQUENCE" else SUB_STARTS
    source = X[: len(edges) - 1]
    starts = check(
        lambda x, like: h.expand_layer(x, like, expand_level=getattr(h.ExpandLevel, level)),
        batch_of(source, (X, STARTS, SUB_STARTS)),
        lambda: source.repeat(np.diff(edges), 0),
        sizes=(11, 11),
    )
    assert starts == STARTS


def test_sequence_concat(device):
    args = batch_of((X[:4], [0, 3, 3, 4]), (X[4:], [0, 1, 5, 5]))
    starts = check(h.seq_concat_layer, args, lambda: X[[0, 1, 2, 4, 5, 6, 7, 8, 3]], (11, 11))
    assert starts == [0, 4, 8, 9]


def test_sequence_reshape(device):
    args = batch_of((X[:, :4], STARTS))
    starts = check(lambda x: h.seq_reshape_layer(x, 2), args, lambda: X[:, :4].reshape(-1, 2), [4])
    assert starts == [0, 10, 10, 12, 18]


def test_sequence_softmax(device):
    def expected():
        return np.vstack(
            [np.exp(X[a:b, :1]) / np.exp(X[a:b, 0]).sum() for a, b in pairwise(STARTS)]
        )

    args = batch_of((X[:, :1], STARTS))
    assert (
        check(lambda x: h.addto_layer(x, h.SequenceSoftmaxActivation()), args, expected, [1])
        == STARTS
    )


@pytest.mark.parametrize(("start", "length"), [(-1, 3), (-3, 2), (1, 2), (-2, 5)])
@pytest.mark.parametrize("learns_padding", [False, True])
def test_context(device, start, length, learns_padding):
    def build(x):
        padding = h.ParamAttr() if learns_padding else False
        return h.mixed_layer(input=h.context_projection(x, length, start, padding))

    def expected(padding=None):
        before, after = max(0, -start), max(0, start + length - 1)
        padding = np.zeros((before + after, 11)) if padding is None else padding.reshape(-1, 11)
        rows = []
        for a, b in pairwise(STARTS):
            padded = np.vstack([padding[:before], X[a:b], padding[before:]])
            rows += [padded[before + start + t :][:length].ravel() for t in range(b - a)]
        return rows

    assert check(build, batch_of((X, STARTS)), expected) == STARTS


def test_a_plain_slot_where_a_sequence_is_needed():
    machine = machine_of(lambda: h.last_seq(h.data_layer("x", 11), name="last"))
    with pytest.raises(
        ValueError, match=r"layer 'last'.*'x' has 9 plain rows, expected a sequence"
    ):
        machine.forwardTest(batch_of(X))


def test_sequences_of_different_lengths():
    machine = machine_of(lambda: h.addto_layer([h.data_layer(x, 11) for x in "ab"], name="sum"))
    with pytest.raises(
        ValueError, match=r"layer 'sum'.*sequence 0 has 4 steps .*'a', but 3 in 'b'"
    ):
        machine.forwardTest(batch_of((X, [0, 4, 9]), (X, [0, 3, 9])))


@pytest.mark.parametrize("starts", [[0, 4, 10], [1, 9], [0, 6, 3, 9], [0, -2, 9], []])
def test_start_positions_that_do_not_fit_are_refused(starts):
    machine = machine_of(lambda: h.last_seq(h.data_layer("x", 11)))
    with pytest.raises(ValueError, match=r"data layer 'x'.*must rise from 0 to 9"):
        machine.forwardTest(batch_of((X, starts)))
