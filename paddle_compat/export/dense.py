"""Exporters of the layers that work on each row by itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paddle_compat.export.context import Context, exports
from paddle_compat.export.nodes import INT
from paddle_compat.export.values import Value


@exports("fc", "mkldnn_fc")
def _fully_connected(c: Context) -> Value:
    inputs = enumerate(c.paired())
    terms = [c.product(each, c.weight(index, each.size, c.config.size)) for index, each in inputs]
    return c.result(c.g.sum_of(terms))


@exports("addto", "mkldnn_addto")
def _sum(c: Context) -> Value:
    first = c.inputs[0]
    if first.planes and all(each.planes == first.planes for each in c.inputs):
        total = c.g.sum_of([each.tensor for each in c.inputs])
        return Value(total, first.size, planes=first.planes)
    return first.like(c.g.sum_of(c.dense()))


def side_by_side(c: Context, parts: Sequence[Value]) -> Value:
    size, planes = sum(each.size for each in parts), parts[0].planes
    if planes and all(each.planes and each.planes[1:] == planes[1:] for each in parts):
        channels = size * planes[0] // parts[0].size
        tensor = c.g.Concat(*(each.tensor for each in parts), axis=1)
        return Value(tensor, size, planes=(channels, *planes[1:]))
    return parts[0].like(c.g.Concat(*(each.dense(c.g) for each in parts), axis=-1), size)


@exports("concat", "mkldnn_concat")
def _concat(c: Context) -> Value:
    return side_by_side(c, c.paired())


@exports("get_output")
def _other_output(c: Context) -> Value:
    return c.inputs[0]


@exports("slope_intercept")
def _slope_intercept(c: Context) -> Value:
    return c.result(c.g.Add(c.g.Mul(*c.dense(), c.config.slope), c.config.intercept))


@exports("clip")
def _clip(c: Context) -> Value:
    limits = c.config.inputs[0].clip_conf
    return c.result(c.g.Clip(*c.dense(), limits.min, limits.max))


@exports("scale_shift")
def _scale_shift(c: Context) -> Value:
    return c.result(c.g.Mul(*c.dense(), c.weight(0, 1)))


@exports("prelu")
def _leaky(c: Context) -> Value:
    return c.result(c.g.PRelu(*c.dense(), np.repeat(c.array(0, -1), c.config.partial_sum)))


@exports("scaling")
def _scaling(c: Context) -> Value:
    return c.result(c.g.Mul(*c.dense()))


@exports("power")
def _power(c: Context) -> Value:
    exponents, bases = c.dense()
    return c.result(c.g.Pow(bases, exponents))


@exports("interpolation")
def _blend(c: Context) -> Value:
    g, (share, first, second) = c.g, c.dense()
    return c.result(g.Add(g.Mul(share, first), g.Mul(g.Sub(1.0, share), second)))


def _length(c: Context, x: str) -> str:
    return c.g.ReduceL2(x, axes=[-1])


@exports("sum_to_one_norm", "row_l2_norm")
def _normalise(c: Context) -> Value:
    [x] = c.dense()
    norms = _length(c, x) if c.config.type == "row_l2_norm" else c.g.reduce("Sum", x)
    return c.result(c.g.Div(x, norms))


@exports("l2_distance")
def _distance(c: Context) -> Value:
    return c.result(_length(c, c.g.Sub(*c.dense())))


@exports("dot_prod")
def _dot_product(c: Context) -> Value:
    return c.result(c.g.reduce("Sum", c.g.Mul(*c.dense())))


@exports("out_prod")
def _outer_product(c: Context) -> Value:
    g, (a, b) = c.g, c.paired()
    return a.joined(g, g.Mul(a.split(g, a.size, 1), b.split(g, 1, b.size)), a.size * b.size)


@exports("convex_comb")
def _combination(c: Context) -> Value:
    g, (weights, vectors), size = c.g, c.paired(), c.config.size
    product = g.MatMul(weights.split(g, 1, weights.size), vectors.split(g, weights.size, size))
    return weights.joined(g, product, size)


@exports("cos", "cos_vm")
def _cosine(c: Context) -> Value:
    """It is 0 where either vector is all zeros."""
    g, (one, many), size = c.g, c.paired(), c.config.size
    a, b = one.split(g, 1, one.size), many.split(g, size, one.size)
    lengths = g.Mul(_length(c, a), _length(c, b))
    cosines = g.Where(g.Equal(lengths, 0.0), 0.0, g.Div(g.reduce("Sum", g.Mul(a, b)), lengths))
    return one.joined(g, g.Mul(cosines, c.config.cos_scale), size)


@exports("tensor")
def _bilinear_forms(c: Context) -> Value:
    g, (a, b), size = c.g, c.paired(), c.config.size
    halfway = b.like(g.MatMul(b.dense(g), c.array(0, size * a.size, b.size).T))
    return a.joined(g, g.MatMul(halfway.split(g, size, a.size), a.split(g, a.size, 1)), size)


@exports("featmap_expand")
def _repeat(c: Context) -> Value:
    repeat = np.repeat if c.config.user_arg == "as_col_vec" else np.tile
    columns = repeat(np.arange(c.inputs[0].size), c.config.num_filters)
    return c.result(c.g.Gather(*c.dense(), columns, axis=-1))


@exports("resize")
def _resize(c: Context) -> Value:
    if c.inputs[0].lengths or c.inputs[0].size % c.config.size:
        c.require_whole_batch()
    return c.result(c.g.Reshape(*c.dense(), [-1, c.config.size]))


@exports("multiplex")
def _multiplex(c: Context) -> Value:
    g, (choice, first, *others) = c.g, c.paired()
    picked, ids = first.dense(g), g.Unsqueeze(choice.ids(), [-1])
    for number, other in enumerate(others, start=1):
        picked = g.Where(g.Equal(ids, number), other.dense(g), picked)
    return c.result(picked)


@exports("maxid")
def _best_columns(c: Context) -> Value:
    count = c.config.beam_size
    if count == 1:
        ids = c.g.ArgMax(*c.dense(), axis=-1, keepdims=0)
    else:
        _, ids = c.g.node("TopK", [*c.dense(), [count]], 2)
    return replace(c.result(ids), is_ids=True, count=count)


@exports("eos_id")
def _is_end(c: Context) -> Value:
    ends = c.g.Cast(c.g.Equal(c.inputs[0].ids(), c.config.eos_id), to=INT)
    return replace(c.result(ends), is_ids=True)


def _weighted(c: Context, costs: str) -> Value:
    weights = c.paired()[2:]
    return c.result(c.g.Mul(costs, weights[0].dense(c.g)) if weights else costs)


@exports("multi-class-cross-entropy")
def _cross_entropy(c: Context) -> Value:
    g, (chances, labels, *_) = c.g, c.inputs
    own = g.GatherElements(chances.dense(g), g.Unsqueeze(labels.ids(), [-1]), axis=-1)
    return _weighted(c, g.Neg(g.Log(own)))


@exports("square_error")
def _square_error(c: Context) -> Value:
    return _weighted(c, c.g.ReduceSumSquare(c.g.Sub(*c.dense()[:2]), axes=[-1]))


@exports("sum_cost")
def _sum_cost(c: Context) -> Value:
    return c.result(c.g.reduce("Sum", c.dense()[0]))
