"""Exporters of the layers that normalise, pad, crop, resize or turn images."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from paddle_compat.base.geometry import Image
from paddle_compat.export.context import Context, exports
from paddle_compat.export.convolution import image_in
from paddle_compat.export.values import Refusal, Value


@exports("batch_norm", "cudnn_batch_norm", "mkldnn_batch_norm", own_bias=True)
def _batch_norm(c: Context) -> Value:
    g, value, config = c.g, c.inputs[0], c.config
    channels = config.inputs[0].image_conf.channels
    is_ready = value.planes and value.planes[0] == channels
    shape = value.planes if value.planes and is_ready else (channels, value.size // channels, 1)
    x = value.as_planes(g, shape)
    if config.HasField("use_global_stats") and not config.use_global_stats:
        c.require_whole_batch()
        others = [0, *range(2, len(shape) + 1)]
        means = g.ReduceMean(x, axes=others)
        differences = g.Sub(x, means)
        variances = g.ReduceMean(g.Mul(differences, differences), axes=others, keepdims=0)
        moments = [g.Reshape(means, [-1]), variances]
    else:
        moments = [c.weight(1, channels), c.weight(2, channels)]
    shifts = c.bias(channels) or np.zeros(channels)
    x = g.BatchNormalization(x, c.weight(0, channels), shifts, *moments, epsilon=config.epsilon)
    return replace(value.from_planes(g, x, shape), frame=value.frame)


@exports("norm", "mkldnn_lrn")
def _norm(c: Context) -> Value:
    g, [value], conf = c.g, c.inputs, c.config.inputs[0].norm_conf
    image = image_in(value, Image.of(conf))
    x = value.as_planes(g, image)
    if conf.norm_type == "cross-channel-norm":
        lengths = g.Sqrt(g.Add(g.ReduceSumSquare(x, axes=[1]), 1e-6))
        return value.from_planes(g, g.Mul(g.Div(x, lengths), c.weight(0, -1, 1, 1)), image)
    if conf.norm_type != "cmrnorm-projection":
        raise Refusal(f"there is no exporter for the norm_type {conf.norm_type!r}")
    scale = conf.scale / conf.size if c.config.type == "mkldnn_lrn" else conf.scale
    if conf.size % 2 and min(scale, conf.pow) > 0:  # all that ONNX Runtime's LRN takes
        tensor = g.LRN(x, size=conf.size, alpha=scale * conf.size, beta=conf.pow)
        return value.from_planes(g, tensor, image)
    apart = np.subtract.outer(np.arange(image.channels), np.arange(image.channels))
    is_near = (apart <= (conf.size - 1) // 2) & (-apart <= conf.size // 2)
    sums = g.Conv(g.Mul(x, x), (scale * is_near)[:, :, None, None])
    return value.from_planes(g, g.Mul(x, g.Pow(g.Add(sums, 1.0), -conf.pow)), image)


@exports("pad")
def _pad(c: Context) -> Value:
    g, [value], conf = c.g, c.inputs, c.config.inputs[0].pad_conf
    image = image_in(value, Image.of(conf.image_conf))
    before, after = zip(conf.pad_c, conf.pad_h, conf.pad_w, strict=True)
    tensor = g.pad(value.as_planes(g, image), [0, *before], [0, *after])
    return value.from_planes(g, tensor, tuple(map(sum, zip(image, before, after, strict=True))))


@exports("crop")
def _crop(c: Context) -> Value:
    """The axes are batch, channel, y and x. Those from `axis` on are cut."""
    g, (value, *model), config = c.g, c.inputs, c.config
    image = image_in(value, Image.of(config.inputs[0].image_conf))
    wanted = list(config.shape[1:])
    if model:
        height, width = model[0].frame if all(model[0].frame) else (config.height, config.width)
        wanted = [model[0].size // (height * width), height, width]
    offsets = list(config.offset) * (4 if len(config.offset) == 1 else 1)
    corner, whole = ([0] * config.axis + offsets)[1:4], max(config.axis - 1, 0)
    box = (*image[:whole], *wanted[whole:])
    tensor = g.Slice(value.as_planes(g, image), corner, np.add(corner, box), [1, 2, 3])
    return value.from_planes(g, tensor, box)


@exports("bilinear_interp")
def _resize(c: Context) -> Value:
    g, [value], conf = c.g, c.inputs, c.config.inputs[0].bilinear_interp_conf
    image = image_in(value, Image.of(conf.image_conf))
    x, output = value.as_planes(g, image), Image(image.channels, conf.out_size_y, conf.out_size_x)
    sizes = g.Concat(g.sides(x, 1), output, axis=0)
    corners = {"coordinate_transformation_mode": "align_corners"}
    return value.from_planes(g, g.Resize(x, "", "", sizes, mode="linear", **corners), output)


@exports("rotate")
def _rotate(c: Context) -> Value:
    columns = np.arange(c.inputs[0].size).reshape(-1, c.config.height, c.config.width)
    return c.result(c.g.Gather(*c.dense(), np.rot90(columns, -1, (1, 2)).ravel(), axis=-1))


@exports("switch_order")
def _channels_last(c: Context) -> Value:
    """It makes a row of each image, or of each of its lines or pixels."""
    g, [value], config = c.g, c.inputs, c.config
    conf, row_axes = config.inputs[0].image_conf, len(config.reshape_conf.height_axis) or 1
    image = image_in(value, Image.of(conf))
    pixels = conf.img_size_z * image.pixels
    turned = g.Transpose(value.as_planes(g, (value.size // pixels, pixels)), perm=[0, 2, 1])
    if row_axes == 1:
        return value.like(value.from_planes(g, turned, (pixels, value.size // pixels)).dense(g))
    if value.lengths:
        c.require_whole_batch()
    size = math.prod((image.width, value.size // pixels)[row_axes - 2 :])
    return Value(g.Reshape(turned, [-1, size]), size)


@exports("scale_sub_region")
def _scale_box(c: Context) -> Value:
    """The six bounds of the box count from 1, and include the end."""
    g, (value, bounds), conf = c.g, c.paired(), c.config.inputs[0].scale_sub_region_conf
    image = image_in(value, Image.of(conf.image_conf))
    x, limits = value.as_planes(g, image), g.Reshape(bounds.dense(g), [-1, 6, 1, 1])
    scaled = g.Mul(x, conf.value)
    for axis, places in enumerate(np.indices(image, np.float32, sparse=True)):
        first, last = (g.Gather(limits, [2 * axis + end], axis=1) for end in (0, 1))
        is_outside = g.Or(g.Less(places + 1, first), g.Greater(places + 1, last))
        scaled = g.Where(is_outside, x, scaled)
    return value.from_planes(g, scaled, image)
