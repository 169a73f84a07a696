"""Exporters of the 3-D layers. The axes of a volume are channel, z, y and x."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from paddle_compat.export.context import Context, exports
from paddle_compat.export.pooling import Axis, pool
from paddle_compat.export.values import Value


def _zyx(conf: Any, stem: str, x_ending: str = "") -> list[int]:
    return [getattr(conf, stem + ending) for ending in ("_z", "_y", x_ending)]


def _convolve(c: Context, index: int, conf: Any) -> Value:
    g, value, filters, groups = c.g, c.inputs[index], c.config.num_filters, conf.groups
    large, small = _zyx(conf, "img_size"), _zyx(conf, "output", "_x")
    size = _zyx(conf, "filter_size")
    window = {"group": groups, "strides": _zyx(conf, "stride"), "pads": _zyx(conf, "padding") * 2}
    if c.config.type == "conv3d":
        x = value.as_planes(g, (conf.channels, *large))
        tensor = g.Conv(x, c.weight(index, filters, -1, *size), **window)
        return value.from_planes(g, tensor, (filters, *small))
    # Each group's weights have the input's channel last, and as many of those as there are filters.
    used = min(conf.channels, filters)
    stored = c.array(index, groups, filters // groups, *size, -1)[..., : used // groups]
    x = g.Slice(value.as_planes(g, (conf.channels, *small)), [0], [used], [1])
    tensor = g.ConvTranspose(x, np.moveaxis(stored, -1, 1).reshape(used, -1, *size), **window)
    return value.from_planes(g, tensor, (filters, *large))


@exports("conv3d", "deconv3d")
def _convolution(c: Context) -> Value:
    terms = [_convolve(c, index, link.conv_conf) for index, link in enumerate(c.config.inputs)]
    return replace(terms[0], tensor=c.g.sum_of([each.tensor for each in terms]))


@exports("pool3d")
def _pooling(c: Context) -> Value:
    g, [value], conf = c.g, c.inputs, c.config.inputs[0].pool_conf
    sides, places = _zyx(conf, "img_size"), _zyx(conf, "output", "_x")
    window = _zyx(conf, "size", "_x"), _zyx(conf, "stride"), _zyx(conf, "padding")
    axes = list(map(Axis, sides, places, *window))
    x = value.as_planes(g, (conf.channels, *sides))
    tensor = pool(g, x, axes, "max" in conf.pool_type, counts_padding=False)
    return value.from_planes(g, tensor, (conf.channels, *places))
