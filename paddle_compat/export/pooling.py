"""Exporters of the layers that pool images."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from paddle_compat.base.geometry import Image, Window, paired
from paddle_compat.export.activations import LOWEST
from paddle_compat.export.context import Context, exports
from paddle_compat.export.convolution import image_in
from paddle_compat.export.nodes import Nodes
from paddle_compat.export.values import Value


class Axis(NamedTuple):
    """A window along one axis of an image, and how many places it takes there."""

    side: int
    places: int
    size: int
    stride: int
    padding: int

    @property
    def overhang(self) -> int:
        """The padding at the far end. Rounding up the number of places makes it longer."""
        return max(0, (self.places - 1) * self.stride + self.size - self.side - self.padding)

    def pixel_counts(self) -> np.ndarray:
        starts = np.arange(self.places) * self.stride - self.padding
        return np.maximum(np.minimum(starts + self.size, self.side) - np.maximum(starts, 0), 0)


def pool(g: Nodes, x: str, axes: Sequence[Axis], is_max: bool, counts_padding: bool) -> str:
    before, after = [axis.padding for axis in axes], [axis.overhang for axis in axes]
    window = {"kernel_shape": [a.size for a in axes], "strides": [a.stride for a in axes]}
    if all(max(axis.padding, axis.overhang) < axis.size for axis in axes):
        if is_max:
            return g.MaxPool(x, pads=before + after, **window)
        return g.AveragePool(
            x, pads=before + after, count_include_pad=int(counts_padding), **window
        )
    # Some windows hold no pixel, which the pooling operators refuse.
    x = g.pad(x, [0, 0, *before], [0, 0, *after], LOWEST if is_max else 0.0)
    if is_max or counts_padding:
        return (g.MaxPool if is_max else g.AveragePool)(x, **window)
    counts = functools.reduce(np.multiply.outer, [axis.pixel_counts() for axis in axes])
    shares = math.prod(window["kernel_shape"]) / np.maximum(counts, 1)
    return g.Mul(g.AveragePool(x, **window), shares)


@exports("pool", "mkldnn_pool")
def _window_pooling(c: Context) -> Value:
    g, [value], conf = c.g, c.inputs, c.config.inputs[0].pool_conf
    declared = Image.of(conf)
    sides = (paired(conf, f"{name}_y", name) for name in ("stride", "padding"))
    window = Window(paired(conf, "size_y", "size_x"), *sides)
    # A config does not store `ceil_mode`; only its output size shows that it was off.
    rounded_up = window.slide(declared, conf.channels, round_up=True).frame
    round_up = min(np.subtract(paired(conf, "output_y", "output_x"), rounded_up)) >= 0
    image = image_in(value, declared)
    output = window.slide(image, image.channels, round_up)
    keeps_padding = conf.HasField("exclude_mode") and not conf.exclude_mode
    counts_padding = "incl-pad" in conf.pool_type or (
        keeps_padding and conf.pool_type == "avg-projection"
    )
    axes = list(map(Axis, image.frame, output.frame, *window[:3]))
    tensor = pool(g, value.as_planes(g, image), axes, "max" in conf.pool_type, counts_padding)
    return value.from_planes(g, tensor, output)


@exports("spp")
def _pyramid(c: Context) -> Value:
    g, [value], conf = c.g, c.inputs, c.config.inputs[0].spp_conf
    image = image_in(value, Image.of(conf.image_conf))
    planes, levels = value.as_planes(g, image), []
    for places in (2**level for level in range(conf.pyramid_height)):
        sizes = [(side, -(-side // places)) for side in image.frame]
        axes = [Axis(side, places, n, n, (n * places - side + 1) // 2) for side, n in sizes]
        tensor = pool(g, planes, axes, "max" in conf.pool_type, "incl-pad" in conf.pool_type)
        levels.append(value.from_planes(g, tensor, (image.channels, places, places)).dense(g))
    return c.result(g.Concat(*levels, axis=-1))


@exports("maxout")
def _maxout(c: Context) -> Value:
    g, [value], conf = c.g, c.inputs, c.config.inputs[0].maxout_conf
    image = image_in(value, Image.of(conf.image_conf))
    output = image._replace(channels=image.channels // conf.groups)
    grouped = value.as_planes(g, (output.channels, conf.groups, *image.frame))
    return value.from_planes(g, g.reduce("Max", grouped, 2, keep=False), output)
