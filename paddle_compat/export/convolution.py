"""Exporters of convolutions, and of the layer that lists an image's windows."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from paddle_compat.base.geometry import Image, Window, paired
from paddle_compat.export.context import Context, exports
from paddle_compat.export.values import Refusal, Value


def image_in(value: Value, declared: Image) -> Image:
    """The declared shape, unless the value brings its own frame."""
    height, width = value.frame
    return Image(declared.channels, height or declared.height, width or declared.width)


def _geometry(value: Value, conf: Any, transposed: bool) -> tuple[Image, Window]:
    # The config of a transposed convolution describes the ordinary one that it undoes.
    frame = ("output_y", "output_x") if transposed else ("img_size_y", "img_size")
    sides = (paired(conf, f"{name}_y", name) for name in ("filter_size", "stride", "padding"))
    window = Window(*sides, (conf.dilation_y, conf.dilation))  # type: ignore[call-arg]
    return image_in(value, Image(conf.channels, *paired(conf, *frame))), window


def convolve(c: Context, index: int, conf: Any, filters: int, transposed: bool) -> Value:
    value = c.inputs[index]
    image, window = _geometry(value, conf, transposed)
    output = (window.spread if transposed else window.slide)(image, filters)
    rows, channels = (image.channels, filters) if transposed else (filters, image.channels)
    tensor = (c.g.ConvTranspose if transposed else c.g.Conv)(
        value.as_planes(c.g, image),
        c.weight(index, rows, channels // conf.groups, *window.size),
        group=conf.groups,
        strides=window.stride,
        pads=window.padding * 2,
        dilations=window.dilation,
    )
    return value.from_planes(c.g, tensor, output)


@exports("exconv", "cudnn_conv", "mkldnn_conv", "exconvt", "cudnn_convt")
def _convolution(c: Context) -> Value:
    filters, transposed = c.config.num_filters, c.config.type.endswith("convt")
    links = enumerate(c.config.inputs)
    terms = [convolve(c, index, link.conv_conf, filters, transposed) for index, link in links]
    return replace(terms[0], tensor=c.g.sum_of([each.tensor for each in terms]))


def _windows(c: Context, value: Value, image: Image, window: Window, positions: Image) -> str:
    """For each row and each position of the window, the values under it, channel by channel."""
    axes = [
        np.add.outer(np.arange(count) * stride - padding, np.arange(size) * dilation)
        for count, size, stride, padding, dilation in zip(positions.frame, *window, strict=True)
    ]
    y, x = axes[0][:, None, None, :, None], axes[1][None, :, None, None, :]
    channel = np.arange(image.channels)[:, None, None]
    is_inside = (y >= 0) & (y < image.height) & (x >= 0) & (x < image.width)
    # What lies outside the image comes from a column of zeros, added at the end.
    columns = np.where(is_inside, (channel * image.height + y) * image.width + x, image.size)
    rows = c.g.Pad(value.dense(c.g), [0] * (2 * value.row_axes + 1) + [1])
    return c.g.Gather(rows, columns.reshape(positions.pixels, -1), axis=-1)


def convolve_each(c: Context, images: Value, filters: Value, conf: Any, count: int) -> Value:
    """Each image has its own filters."""
    g, (image, window) = c.g, _geometry(images, conf, transposed=False)
    output = window.slide(image, count)
    bank = filters.split(g, count, image.channels * math.prod(window.size))
    windows = _windows(c, images, image, window, output)
    product = g.Einsum(bank, windows, equation="...fk,...pk->...fp")
    return replace(images.joined(g, product, output.size), frame=output.frame)


@exports("blockexpand")
def _block_expand(c: Context) -> Value:
    g, [value], conf = c.g, c.inputs, c.config.inputs[0].block_expand_conf
    image = image_in(value, Image(conf.channels, conf.img_size_y, conf.img_size_x))
    if value.lengths or image.size != value.size:
        raise Refusal("it needs one image a sample, from a layer that has a height and a width")
    pairs = [paired(conf, f"{name}_y", f"{name}_x") for name in ("block", "stride", "padding")]
    window = Window(*pairs)
    # Unlike pooling, it takes an image that is smaller than the window.
    sides = [max(image.frame[i], window.size[i] - 2 * window.padding[i]) for i in range(2)]
    positions = window.slide(Image(1, *sides), 1, round_up=True)
    lengths = g.Expand(positions.pixels, g.sides(value.tensor, 1))
    return Value(_windows(c, value, image, window, positions), c.config.size, lengths)
