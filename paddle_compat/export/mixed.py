"""Exporters of the layers that are made of projections and operators."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from paddle_compat.export.context import Context, exports
from paddle_compat.export.convolution import convolve, convolve_each
from paddle_compat.export.dense import side_by_side
from paddle_compat.export.sequences import steps_at
from paddle_compat.export.values import Refusal, Value


@exports("mixed")
def _mixed(c: Context) -> Value:
    terms = [*_projections(c), *(_operator(c, conf) for conf in c.config.operator_confs)]
    if len(terms) == 1:
        return terms[0]
    total = terms[0].like(c.g.sum_of([each.dense(c.g) for each in terms]))
    return replace(total, frame=max(each.frame for each in terms))


@exports("concat2")
def _concat(c: Context) -> Value:
    parts = _projections(c)
    return replace(side_by_side(c, parts), frame=max(each.frame for each in parts))


def _projections(c: Context) -> list[Value]:
    links = enumerate(zip(c.config.inputs, c.paired(), strict=True))
    return [
        _projection(c, index, link.proj_conf, value)
        for index, (link, value) in links
        if link.HasField("proj_conf")
    ]


def _projection(c: Context, index: int, conf: Any, value: Value) -> Value:
    g, size = c.g, conf.output_size
    match conf.type:
        case "conv" | "convt":
            return convolve(c, index, conf.conv_conf, conf.num_filters, conf.type == "convt")
        case "fc":
            tensor = c.product(value, c.weight(index, conf.input_size, size))
        case "trans_fc":
            tensor = c.product(value, g.Transpose(c.weight(index, size, conf.input_size)))
        case "table":
            # The id -1 gives zeros. To Gather it means the last row, so that one is added.
            table = np.pad(c.array(index, conf.input_size, size), [(0, 1), (0, 0)])
            name = c.config.inputs[index].input_parameter_name
            tensor = g.Gather(g.constant(table, name), value.ids())
        case "identity":
            tensor = value.dense(g)
        case "identity_offset":
            tensor = g.columns(value.dense(g), conf.offset, size)
        case "slice":
            whole = value.dense(g)
            parts = [g.columns(whole, each.start, each.end - each.start) for each in conf.slices]
            tensor = g.Concat(*parts, axis=-1)
        case "dot_mul" | "scaling":
            tensor = g.Mul(value.dense(g), c.weight(index, -1))
        case "context":
            tensor = _context(c, index, conf, value)
        case _:
            raise Refusal(f"there is no exporter for the projection {conf.type!r}")
    return value.like(tensor, size)


def _context(c: Context, index: int, conf: Any, value: Value) -> str:
    """Past a sequence's ends are zeros, or learned rows: first those before, then those after."""
    g, offsets = c.g, np.arange(conf.context_length) + conf.context_start
    lengths = g.Unsqueeze(value.sequence_lengths(), [1, 2])
    steps = g.Add(g.Mul(lengths, 0), g.Add(g.Unsqueeze(value.positions(g), [1]), offsets))
    is_before = g.Less(steps, 0)
    is_inside = g.And(g.Not(is_before), g.Less(steps, lengths))
    outside: Any = 0.0
    if c.config.inputs[index].input_parameter_name:
        padding = c.array(index, -1, value.size)
        rows = g.Add(g.Where(is_before, steps, g.Sub(steps, lengths)), max(0, -conf.context_start))
        outside = g.Gather(c.weight(index, *padding.shape), g.Clip(rows, 0, len(padding) - 1))
    windows = g.Where(g.Unsqueeze(is_inside, [3]), steps_at(g, value.dense(g), steps), outside)
    return value.joined(g, windows, conf.output_size).tensor


def _operator(c: Context, conf: Any) -> Value:
    g, (first, second) = c.g, (c.inputs[index] for index in conf.input_indices)
    if conf.type == "dot_mul":
        return first.like(g.Mul(g.Mul(first.dense(g), second.dense(g)), conf.dotmul_scale))
    if conf.type == "conv":
        return convolve_each(c, first, second, conf.conv_conf, conf.num_filters)
    raise Refusal(f"there is no exporter for the operator {conf.type!r}")
