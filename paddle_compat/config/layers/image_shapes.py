"""Layers that pad, crop, resize, turn or cut up images."""

from __future__ import annotations

import math
from collections.abc import Sequence

from paddle_compat.config.attributes import ExtraLayerAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput, Layers, Link, add_layer, layer_list
from paddle_compat.config.layers.geometry import Image, add_image_layer, image_of
from paddle_compat.config.values import as_list, positive, whole


def _margins(what: str, margins: Sequence[int] | None) -> list[int]:
    sides = [0, 0] if margins is None else [whole(side, what) for side in as_list(margins)]
    if len(sides) != 2 or min(sides) < 0:
        raise ValueError(f"{what} must be two numbers from 0 up, before and after, not {margins}")
    return sides


@define("layer", prefix="pad")
def pad_layer(
    input: LayerOutput,
    pad_c: Sequence[int] | None = None,
    pad_h: Sequence[int] | None = None,
    pad_w: Sequence[int] | None = None,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Zeros before and after the channels, the rows and the columns."""
    image = image_of(name, input, None)
    pad_c = _margins(f"{name!r}: pad_c", pad_c)
    pad_h = _margins(f"{name!r}: pad_h", pad_h)
    pad_w = _margins(f"{name!r}: pad_w", pad_w)
    conf = {"image_conf": image.image_conf(), "pad_c": pad_c, "pad_h": pad_h, "pad_w": pad_w}
    output = Image(image.channels + sum(pad_c), image.width + sum(pad_w), image.height + sum(pad_h))
    return add_image_layer(name, "pad", Link(input, fields={"pad_conf": conf}), output, layer_attr)


@define("layer")
def crop_layer(
    input: Layers,
    offset: Sequence[int],
    axis: int = 2,
    shape: Sequence[int] | None = None,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A part of an image: of `shape` (batch, channels, height, width), or like a second input.

    `offset` holds its start on each axis from `axis` on.
    """
    layer, *model = layer_list(name, input)
    if not all(each.width and each.height for each in (layer, *model)):
        raise ValueError(f"{name!r} needs inputs that have a height and a width")
    if len(model) == 1:
        size, height, width = model[0].size, model[0].height, model[0].width
    elif not model and shape is not None and len(shape) == 4:
        size, height, width = math.prod(shape[1:]), shape[2], shape[3]
    else:
        raise ValueError(f"{name!r} needs one input and a shape of four numbers, or two inputs")
    image = image_of(name, layer, layer.size // (layer.width * layer.height))
    return add_layer(
        name,
        "crop",
        [Link(layer, fields={"image_conf": image.image_conf()}), *model],
        positive(size, f"{name!r}: the size of the part"),
        layer_attr,
        axis=axis,
        offset=as_list(offset),
        shape=shape,
        height=height,
        width=width,
    )


@define("layer")
def bilinear_interp_layer(
    input: LayerOutput,
    out_size_x: int,
    out_size_y: int,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The image, resized by bilinear interpolation."""
    image = image_of(name, input, None)
    conf = {"image_conf": image.image_conf(), "out_size_x": out_size_x, "out_size_y": out_size_y}
    link = Link(input, fields={"bilinear_interp_conf": conf})
    output = Image(image.channels, out_size_x, out_size_y)
    return add_image_layer(name, "bilinear_interp", link, output, layer_attr)


@define("layer")
def rotate_layer(
    input: LayerOutput,
    height: int,
    width: int,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Each `height` x `width` plane, turned a quarter clockwise."""
    if input.size % positive(height * width, f"{name!r}: height * width"):
        raise ValueError(f"{name!r} cannot read {input.size} values as {height} x {width} planes")
    return add_layer(name, "rotate", [input], input.size, layer_attr, height=height, width=width)


@define("layer")
def block_expand_layer(
    input: LayerOutput,
    block_x: int = 0,
    block_y: int = 0,
    stride_x: int = 0,
    stride_y: int = 0,
    padding_x: int = 0,
    padding_y: int = 0,
    num_channels: int | None = None,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """An image as a sequence: one step for each position of a sliding block."""
    channels = num_channels or input.num_filters
    if channels is None:
        raise ValueError(f"{name!r} needs num_channels, since {input.name!r} does not say")
    block = {"block_x": block_x, "block_y": block_y, "stride_x": stride_x, "stride_y": stride_y}
    for key, value in block.items():
        positive(value, f"{name!r}: {key}")
    # The image's size comes with each batch.
    unknown = dict.fromkeys(("img_size_x", "img_size_y", "output_x", "output_y"), 0)
    conf = {"channels": channels, "padding_x": padding_x, "padding_y": padding_y}
    link = Link(input, fields={"block_expand_conf": conf | block | unknown})
    return add_layer(name, "blockexpand", [link], channels * block_x * block_y, layer_attr)
