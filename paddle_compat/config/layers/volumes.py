"""Convolution and pooling of volumes. Options with three numbers give them as (x, y, z)."""

from __future__ import annotations

import math
from typing import Any

from paddle_compat.base.geometry import Image, Window
from paddle_compat.config import source
from paddle_compat.config.activations import BaseActivation, ReluActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, Link, add_layer, builds
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.layers.convolution import filter_options
from paddle_compat.config.layers.extents import Extent, named, volume_conf
from paddle_compat.config.layers.images import pool_type_name
from paddle_compat.config.parameters import BiasOptions, bias_options
from paddle_compat.config.poolings import BasePoolingType, MaxPooling
from paddle_compat.config.values import as_list, positive, whole

Triple = tuple[int, ...]
_SIDES = ("img_size", "img_size_y", "img_size_z")
_OUTPUTS = ("output_x", "output_y", "output_z")


def _triple(what: str, x: Extent, y: int | None = None, z: int | None = None) -> Triple:
    sides = [whole(side, what) for side in as_list(x)]
    if len(sides) == 1:
        return tuple(sides[0] if side is None else side for side in (sides[0], y, z))
    if len(sides) != 3 or y is not None or z is not None:
        raise ValueError(f"{what} must be one number, or three")
    return tuple(sides)


def _fields(name: str, sides: Triple) -> dict[str, int]:
    return dict(zip((name, f"{name}_y", f"{name}_z"), sides, strict=True))


def _set_volume(layer: Draft, channels: int, sides: Triple) -> None:
    layer.set(channels * math.prod(sides), width=sides[0], height=sides[1], depth=sides[2])
    layer.channels = channels


def _moved(layer: Draft, conf: dict[str, int], window: list[Triple], how: str) -> Triple:
    """The output's sides. The window moves along each axis as along an image of one line."""
    sides = []
    with named(layer.name):
        for field, size, stride, padding in zip(_SIDES, *window, strict=True):
            along = Window((1, size), (1, stride), (0, padding)).checked()
            line = Image(1, 1, conf[field])
            moved = along.spread(line, 1) if how == "spread" else along.slide(line, 1, how == "up")
            sides.append(moved.width)
    return tuple(sides)


@define("layer", prefix="conv3d")
def img_conv3d_layer(
    input: LayerOutput,
    filter_size: Extent,
    num_filters: int,
    name: str = AUTO_NAME,
    num_channels: int | None = None,
    act: BaseActivation | None = None,
    groups: int = 1,
    stride: Extent = 1,
    padding: Extent = 0,
    bias_attr: BiasAttribute = None,
    param_attr: ParameterAttribute | None = None,
    shared_biases: bool = True,
    layer_attr: ExtraLayerAttribute | None = None,
    trans: bool = False,
    layer_type: str | None = None,
) -> LayerOutput:
    """A convolution of volumes, or with `trans` a transposed one. `act` defaults to ReLU."""
    allowed = ("deconv3d",) if trans else ("conv3d", "deconv3d")
    if layer_type and layer_type not in allowed:
        raise ValueError(f"{name!r}: layer_type must be one of {allowed}, not {layer_type!r}")
    paddings = _triple(f"{name!r}: padding", padding)
    if paddings[0] and not all(paddings):
        source.warn("a padding of 0 for y or z means the padding of x, as in PaddlePaddle")
    channels = volume_conf(name, input, num_channels)["channels"]
    conv = {
        **_fields("filter_size", _triple(f"{name!r}: filter_size", filter_size)),
        **_fields("stride", _triple(f"{name!r}: stride", stride)),
        **_fields("padding", tuple(each or paddings[0] for each in paddings)),
        "channels": channels,
        "groups": groups,
    }
    width = positive(conv["filter_size"], f"{name!r}: filter_size")
    return add_layer(
        name,
        layer_type or allowed[0],
        [Link(input, filter_options(param_attr, width, channels), conv)],
        layer_attr,
        act=act or ReluActivation(),
        bias=bias_options(bias_attr),
        num_filters=num_filters,
        shared_biases=shared_biases,
    )


def _convolution_conf(layer: Draft, link: Link, filters: int) -> dict[str, Any]:
    """Also sets the layer's size."""
    name, given = layer.name, link.conv
    if not given:
        raise TypeError(f"{name!r} needs inputs such as Input(name, conv=Conv3D(...))")
    conf = volume_conf(name, link.layer, given["channels"])
    groups = positive(given.get("groups", 1), f"{name!r}: groups")
    if conf["channels"] % groups or filters % groups:
        raise ValueError(
            f"{name!r}: {groups} groups do not divide both the "
            f"{conf['channels']} channels and the {filters} filters"
        )
    window = []
    for key, default in (("filter_size", 1), ("stride", 1), ("padding", 0)):
        x, y, z = given.get(key, default), given.get(f"{key}_y"), given.get(f"{key}_z")
        window.append(_triple(f"{name!r}: {key}", x, y, z))
        conf |= _fields(key, window[-1])
    transposed = layer.config.type == "deconv3d"
    own = tuple(conf[field] for field in _SIDES)
    output = _moved(layer, conf, window, "spread" if transposed else "down")
    _set_volume(layer, filters, output)
    # A transposed convolution is described as the ordinary one that it undoes.
    conf.update(zip(_SIDES + _OUTPUTS, output + own if transposed else own + output, strict=True))
    filter_channels = (filters if transposed else conf["channels"]) // groups
    return {**conf, "groups": groups, "filter_channels": filter_channels, "caffe_mode": True}


@builds("conv3d", "deconv3d")
def _convolution(
    layer: Draft, num_filters: int, shared_biases: bool | None = True, bias: BiasOptions = True
) -> None:
    layer.inputs(1, math.inf)
    positive(num_filters, f"{layer.name!r}: num_filters")
    for index, link in enumerate(layer.links):
        conf = _convolution_conf(layer, link, num_filters)
        layer.describe(index, conv_conf=conf)
        taps = conf["filter_size"] * conf["filter_size_y"] * conf["filter_size_z"]
        layer.weights(index, size=num_filters * conf["filter_channels"] * taps)
    layer.set(num_filters=num_filters, shared_biases=shared_biases)
    layer.bias(bias, num_filters if shared_biases else layer.size, column=True)


@define("layer", prefix="pool3d")
def img_pool3d_layer(
    input: LayerOutput,
    pool_size: Extent,
    name: str = AUTO_NAME,
    num_channels: int | None = None,
    pool_type: BasePoolingType | None = None,
    stride: Extent = 1,
    padding: Extent = 0,
    layer_attr: ExtraLayerAttribute | None = None,
    pool_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    pool_size_z: int | None = None,
    stride_z: int | None = None,
    padding_z: int | None = None,
    ceil_mode: bool = True,
) -> LayerOutput:
    """Max (the default) or average pooling of volumes. An average leaves the padding out."""
    pool: dict[str, Any] = {
        **_fields("size", _triple(f"{name!r}: pool_size", pool_size, pool_size_y, pool_size_z)),
        **_fields("stride", _triple(f"{name!r}: stride", stride, stride_y, stride_z)),
        **_fields("padding", _triple(f"{name!r}: padding", padding, padding_y, padding_z)),
    }
    pool.update(size_x=pool.pop("size"), channels=num_channels, ceil_mode=ceil_mode)
    kind = pool_type_name(name, pool_type or MaxPooling())
    return add_layer(name, "pool3d", [input], layer_attr, pool_type=kind, **pool)


@builds("pool3d")
def _pool(
    layer: Draft,
    pool_type: str,
    channels: int | None,
    size_x: int,
    size_y: int | None = None,
    size_z: int | None = None,
    stride: int = 1,
    stride_y: int | None = None,
    stride_z: int | None = None,
    padding: int = 0,
    padding_y: int | None = None,
    padding_z: int | None = None,
    ceil_mode: bool = True,
) -> None:
    if pool_type.removesuffix("-projection") not in ("max", "avg"):
        raise ValueError(f"{layer.name!r} pools by MaxPooling or AvgPooling, not {pool_type!r}")
    conf = volume_conf(layer.name, layer.inputs(1)[0], channels)
    sizes = _triple("pool_size", size_x, size_y, size_z)
    strides = _triple("stride", stride, stride_y, stride_z)
    paddings = _triple("padding", padding, padding_y, padding_z)
    output = _moved(layer, conf, [sizes, strides, paddings], "up" if ceil_mode else "down")
    conf.update(zip(("size_x", "size_y", "size_z", *_OUTPUTS), sizes + output, strict=True))
    conf |= _fields("stride", strides) | _fields("padding", paddings)
    layer.describe(0, pool_conf={**conf, "pool_type": pool_type})
    _set_volume(layer, conf["channels"], output)
