"""Exporters of the rarer layers on rows and sequences."""

from __future__ import annotations

import numpy as np

from paddle_compat.export.context import Context, exports
from paddle_compat.export.nodes import FLOAT, INT
from paddle_compat.export.sequences import steps_at, time_axis
from paddle_compat.export.values import Refusal, Value


@exports("factorization_machine")
def _pairs(c: Context) -> Value:
    """Half of: the square of `x @ v`, less what each feature gives with itself."""
    g, [value] = c.g, c.inputs
    factors = c.array(0, value.size, -1)
    squares = g.Mul(*[value.entries or value.dense(g)] * 2)
    squared = (
        Value(value.tensor, value.size, entries=squares) if value.entries else value.like(squares)
    )
    own = c.product(squared, g.constant(np.square(factors).sum(axis=1, keepdims=True)))
    total = g.ReduceSumSquare(c.product(value, c.weight(0, *factors.shape)), axes=[-1])
    return c.result(g.Mul(g.Sub(total, own), 0.5))


@exports("data_norm")
def _data_norm(c: Context) -> Value:
    lowest, by_range, mean, by_deviation, by_power = c.array(0, 5, -1)
    centre, scale = {
        "min-max": (lowest, by_range),
        "z-score": (mean, by_deviation),
        "decimal-scaling": (0.0, by_power),
    }[c.config.data_norm_strategy]
    return c.result(c.g.Mul(c.g.Sub(*c.dense(), centre), scale))


@exports("selective_fc")
def _all_columns(c: Context) -> Value:
    if c.config.has_selected_colums:
        raise Refusal("its selection decides how wide its output is")
    terms = [c.g.MatMul(x, c.array(i, c.config.size, -1).T) for i, x in enumerate(c.dense())]
    return c.result(c.g.sum_of(terms))


@exports("conv_shift")
def _circular(c: Context) -> Value:
    g, (value, taps) = c.g, c.paired()
    columns = np.add.outer(np.arange(value.size), np.arange(taps.size) - taps.size // 2)
    windows = g.Gather(value.dense(g), columns % value.size, axis=-1)
    return value.joined(g, g.MatMul(windows, taps.split(g, taps.size, 1)), value.size)


@exports("row_conv")
def _look_ahead(c: Context) -> Value:
    g, [value] = c.g, c.inputs
    filters = c.array(0, -1, value.size).T[:, None]
    columns = g.Transpose(g.Where(value.mask(g), value.dense(g), 0.0), perm=[0, 2, 1])
    sums = g.Conv(columns, filters, group=value.size, pads=[0, filters.shape[2] - 1])
    return c.result(g.Transpose(sums, perm=[0, 2, 1]))


@exports("subseq")
def _part_of_each(c: Context) -> Value:
    g, (value, *bounds) = c.g, c.inputs
    value.sequence_lengths()
    # Each bound is one number a sample: an id or a float, maybe as a sequence of one step.
    offsets, sizes = (
        g.Gather(g.Flatten(g.Cast(each.tensor, to=INT)), 0, axis=1) for each in bounds
    )
    steps = g.Add(g.Unsqueeze(offsets, [1]), time_axis(g, sizes))
    return Value(steps_at(g, value.dense(g), steps), value.size, sizes)


@exports("kmax_seq_score")
def _best_steps(c: Context) -> Value:
    g, [value], count = c.g, c.inputs, c.config.beam_size
    scores = g.Where(value.mask(g, 2), g.Squeeze(value.dense(g), [2]), -np.inf)
    _, steps = g.node("TopK", [g.pad(scores, [0, 0], [0, count], -np.inf), [count]], 2)
    is_real = g.Less(steps, g.Unsqueeze(value.sequence_lengths(), [1]))
    return Value(g.Cast(g.Where(is_real, steps, -1), to=FLOAT), count)
