"""Image layers that work on regions, or on the channels of each pixel."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from paddle_compat.base.geometry import Image
from paddle_compat.config.activations import BaseActivation, IdentityActivation
from paddle_compat.config.attributes import ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, Link, add_layer, builds
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.layers.extents import image_conf, image_of, named
from paddle_compat.config.parameters import options_of


def framed_image(owner: str, layer: LayerOutput) -> Image:
    """The output of a layer that records its height and width."""
    if not (layer.height and layer.width):
        raise ValueError(f"{owner!r} needs {layer.name!r} to have a height and a width")
    return image_of(owner, layer, layer.size // (layer.height * layer.width))


@define("layer", prefix="cross_channel_norm")
def cross_channel_norm_layer(
    input: LayerOutput, name: str = AUTO_NAME, param_attr: ParameterAttribute | None = None
) -> LayerOutput:
    """Scales each pixel to the length 1, and then each channel by a learned factor."""
    link, kind = Link(input, options_of(param_attr)), "cross-channel-norm"
    return add_layer(
        name, "norm", [link], norm_type=kind, channels=None, window=input.size, scale=0, pow=0
    )


@define("layer", prefix="scale_sub_region")
def scale_sub_region_layer(
    input: LayerOutput, indices: LayerOutput, value: float, name: str = AUTO_NAME
) -> LayerOutput:
    """Multiplies a box of each image by `value`.

    A row of `indices` has the box's first and last channel, line and column, counted from 1.
    """
    return add_layer(name, "scale_sub_region", [input, indices], value=value)


@builds("scale_sub_region")
def _scale_sub_region(layer: Draft, value: float) -> None:
    image = framed_image(layer.name, layer.inputs(2)[0])
    layer.describe(0, scale_sub_region_conf={"image_conf": image_conf(image), "value": value})
    layer.set_image(image)


@define("layer", prefix="roi_pool")
def roi_pool_layer(
    input: LayerOutput,
    rois: LayerOutput,
    pooled_width: int,
    pooled_height: int,
    spatial_scale: float,
    num_channels: int | None = None,
    name: str = AUTO_NAME,
) -> LayerOutput:
    """Max pooling of each region of interest to one size. It gives a row for each region.

    A row of `rois` is the number of an image in the batch, and then x1, y1, x2 and y2.
    `spatial_scale` turns those into pixels of `input`.
    """
    return add_layer(
        name,
        "roi_pool",
        [input, rois],
        pooled_width=pooled_width,
        pooled_height=pooled_height,
        spatial_scale=spatial_scale,
        num_channels=num_channels or image_of(name, input, None).channels,
    )


@builds("roi_pool")
def _roi_pool(
    layer: Draft, pooled_width: int, pooled_height: int, spatial_scale: float, num_channels: int
) -> None:
    layer.inputs(2)
    with named(layer.name):
        layer.set_image(Image(num_channels, pooled_height, pooled_width).checked())
    conf = {"pooled_width": pooled_width, "pooled_height": pooled_height}
    layer.describe(0, roi_pool_conf={**conf, "spatial_scale": spatial_scale})


@define("layer", prefix="switch_order")
def switch_order_layer(
    input: LayerOutput,
    name: str = AUTO_NAME,
    reshape_axis: int | None = None,
    act: BaseActivation | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Reorders a batch from (image, channel, y, x) to (image, y, x, channel).

    The first `reshape_axis` of those axes make the rows: with 3, each pixel is a row.
    """
    if reshape_axis is None or not 1 <= reshape_axis <= 3:
        raise ValueError(f"{name!r}: reshape_axis must be 1, 2 or 3, not {reshape_axis}")
    reshape = {"height": range(reshape_axis), "width": range(reshape_axis, 4)}
    act = act or IdentityActivation()
    return add_layer(name, "switch_order", [input], layer_attr, act=act, reshape=reshape)


@builds("switch_order")
def _switch_order(layer: Draft, reshape: Mapping[str, Sequence[int]] | None = None) -> None:
    [input] = layer.inputs(1)
    rows, columns = (reshape["height"], reshape["width"]) if reshape else ([0], [1, 2, 3])
    if not (rows and columns) or [*rows, *columns] != [0, 1, 2, 3]:
        raise ValueError(f"{layer.name!r}: reshape must cut the axes 0, 1, 2 and 3 in two")
    planes = framed_image(layer.name, input)
    image = planes._replace(channels=planes.channels // input.depth)
    layer.describe(0, image_conf={**image_conf(image), "img_size_z": input.depth})
    sides = (input.depth * image.height, image.width, image.channels)
    axes = {"height_axis": rows, "width_axis": columns}
    layer.set(math.prod(sides[len(rows) - 1 :]), reshape_conf=axes)
