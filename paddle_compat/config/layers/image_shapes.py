"""Layers that pad, crop, resize, turn or cut up images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddle_compat.base.geometry import Image
from paddle_compat.config.attributes import ExtraLayerAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, add_layer, builds
from paddle_compat.config.graph import LayerOutput, Layers, layer_list
from paddle_compat.config.layers.extents import (
    image_conf,
    image_of,
    input_image,
)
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
    return add_layer(name, "pad", [input], layer_attr, pad_c=pad_c, pad_h=pad_h, pad_w=pad_w)


@builds("pad")
def _pad(layer: Draft, channels: int | None = None, **pads: Sequence[int] | None) -> None:
    image = input_image(layer, channels)
    conf = {
        key: _margins(f"{layer.name!r}: {key}", pads[key]) for key in ("pad_c", "pad_h", "pad_w")
    }
    layer.describe(0, pad_conf={"image_conf": image_conf(image), **conf})
    layer.set_image(
        Image(*(side + sum(pad) for side, pad in zip(image, conf.values(), strict=True)))
    )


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
    layers = layer_list(name, input)
    return add_layer(name, "crop", layers, layer_attr, axis=axis, offset=offset, shape=shape)


@builds("crop")
def _crop(layer: Draft, axis: int, offset: Sequence[int], shape: Sequence[int] | None) -> None:
    name, [input, *model] = layer.name, layer.inputs(1, math.inf)
    if not all(each.width and each.height for each in (input, *model)):
        raise ValueError(f"{name!r} needs inputs that have a height and a width")
    if len(model) == 1:
        size, height, width = model[0].size, model[0].height, model[0].width
    elif not model and shape is not None and len(shape) == 4:
        size, height, width = math.prod(shape[1:]), shape[2], shape[3]
    else:
        raise ValueError(f"{name!r} needs one input and a shape of four numbers, or two inputs")
    image = image_of(name, input, input.size // (input.width * input.height))
    layer.describe(0, image_conf=image_conf(image))
    layer.set(positive(size, f"{name!r}: the size of the part"), height=height, width=width)
    layer.set(axis=axis, offset=as_list(offset), shape=shape)


@define("layer")
def bilinear_interp_layer(
    input: LayerOutput,
    out_size_x: int,
    out_size_y: int,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The image, resized by bilinear interpolation."""
    sides: dict[str, Any] = {"out_size_x": out_size_x, "out_size_y": out_size_y}
    return add_layer(name, "bilinear_interp", [input], layer_attr, **sides)


@builds("bilinear_interp")
def _bilinear(layer: Draft, out_size_x: int, out_size_y: int, channels: int | None = None) -> None:
    image = input_image(layer, channels)
    conf = {"image_conf": image_conf(image), "out_size_x": out_size_x, "out_size_y": out_size_y}
    layer.describe(0, bilinear_interp_conf=conf)
    layer.set_image(Image(image.channels, out_size_y, out_size_x))


@define("layer")
def rotate_layer(
    input: LayerOutput,
    height: int,
    width: int,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Each `height` x `width` plane, turned a quarter clockwise."""
    return add_layer(name, "rotate", [input], layer_attr, height=height, width=width)


@builds("rotate")
def _rotate(layer: Draft, height: int, width: int) -> None:
    name, [input] = layer.name, layer.inputs(1)
    if input.size % positive(height * width, f"{name!r}: height * width"):
        raise ValueError(f"{name!r} cannot read {input.size} values as {height} x {width} planes")
    layer.set(input.size, height=height, width=width)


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
    conf: dict[str, Any] = {"channels": channels, "padding_x": padding_x, "padding_y": padding_y}
    conf.update(block_x=block_x, block_y=block_y, stride_x=stride_x, stride_y=stride_y)
    return add_layer(name, "blockexpand", [input], layer_attr, **conf)


@builds("blockexpand")
def _block_expand(layer: Draft, **conf: int) -> None:
    layer.inputs(1)
    for key in ("block_x", "block_y", "stride_x", "stride_y"):
        positive(conf[key], f"{layer.name!r}: {key}")
    # Unless it is given, the image's size comes with each batch.
    unknown = dict.fromkeys(("img_size_x", "img_size_y", "output_x", "output_y"), 0)
    layer.describe(0, block_expand_conf=unknown | conf)
    layer.set(conf["channels"] * conf["block_x"] * conf["block_y"])
