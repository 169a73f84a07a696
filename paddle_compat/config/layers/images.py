"""Pooling and normalisation of images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle_compat.base.geometry import Image, Window
from paddle_compat.config.activations import BaseActivation, ReluActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, Link, add_layer, builds
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.layers.extents import (
    image_conf,
    image_of,
    input_image,
    named,
    pair,
    volume_conf,
)
from paddle_compat.config.parameters import (
    BiasOptions,
    Options,
    bias_options,
    options_of,
)
from paddle_compat.config.poolings import (
    AvgPooling,
    BasePoolingType,
    MaxPooling,
    MaxWithMaskPooling,
)
from paddle_compat.config.values import positive

# Each of these names is the same computation here, on every device.
_BATCH_NORM_TYPES = ("batch_norm", "cudnn_batch_norm", "mkldnn_batch_norm")
_SMALLEST_EPSILON = 1e-5


def pool_type_name(name: str, pool_type: BasePoolingType) -> str:
    if isinstance(pool_type, MaxPooling):
        return "max-projection"
    if type(pool_type) is AvgPooling:
        return "avg-projection"
    if isinstance(pool_type, AvgPooling):
        raise ValueError(f"{name!r}: {pool_type} pools sequences, not images")
    return pool_type.name


@define("layer", prefix="pool")
def img_pool_layer(
    input: LayerOutput,
    pool_size: int,
    name: str = AUTO_NAME,
    num_channels: int | None = None,
    pool_type: BasePoolingType | None = None,
    stride: int = 1,
    padding: int = 0,
    layer_attr: ExtraLayerAttribute | None = None,
    pool_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    ceil_mode: bool = True,
    exclude_mode: bool | None = None,
) -> LayerOutput:
    """Max (the default) or average pooling.

    `ceil_mode` keeps a last window that hangs over the edge. An average leaves the padding out
    of its count unless `exclude_mode` is False.
    """
    kind = pool_type_name(name, pool_type or MaxPooling())
    pool: dict[str, Any] = {"pool_type": kind, "size_x": pool_size, "size_y": pool_size_y}
    pool.update(stride=stride, stride_y=stride_y, padding=padding, padding_y=padding_y)
    pool.update(channels=num_channels, ceil_mode=ceil_mode, exclude_mode=exclude_mode)
    output = add_layer(name, "pool", [input], layer_attr, **pool)
    if isinstance(pool_type, MaxWithMaskPooling):
        output.outputs.append("mask")
    return output


@builds("pool")
def _pool(
    layer: Draft,
    pool_type: str,
    channels: int | None,
    size_x: int,
    size_y: int | None = None,
    stride: int = 1,
    stride_y: int | None = None,
    padding: int | None = None,
    padding_y: int | None = None,
    ceil_mode: bool = True,
    exclude_mode: bool | None = None,
) -> None:
    window = Window(
        pair(f"{layer.name!r}: pool_size", size_x, size_y),
        pair(f"{layer.name!r}: stride", stride, stride_y),
        pair(f"{layer.name!r}: padding", padding or 0, padding_y, minimum=0),
    )
    image = input_image(layer, channels)
    with named(layer.name):
        output = window.slide(image, image.channels, round_up=ceil_mode)
    conf = {"pool_type": pool_type, **image_conf(image), "exclude_mode": exclude_mode}
    conf["size_y"], conf["size_x"] = window.size
    conf["stride_y"], conf["stride"] = window.stride
    conf.update(padding_y=window.padding[0], padding=padding)
    conf["output_y"], conf["output_x"] = output.frame
    layer.describe(0, pool_conf=conf)
    layer.set_image(output)


@define("layer", prefix="spp")
def spp_layer(
    input: LayerOutput,
    name: str = AUTO_NAME,
    num_channels: int | None = None,
    pool_type: BasePoolingType | None = None,
    pyramid_height: int | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Spatial pyramid pooling: over the whole image, over its 4 quarters, its 16 parts..."""
    kind = pool_type_name(name, pool_type or MaxPooling())
    spp: dict[str, Any] = {"pool_type": kind, "pyramid_height": pyramid_height}
    return add_layer(name, "spp", [input], layer_attr, channels=num_channels, **spp)


@builds("spp")
def _pyramid(layer: Draft, pool_type: str, pyramid_height: int, channels: int | None) -> None:
    image = input_image(layer, channels)
    levels = positive(pyramid_height, f"{layer.name!r}: pyramid_height")
    conf = {"image_conf": image_conf(image), "pool_type": pool_type, "pyramid_height": levels}
    layer.describe(0, spp_conf=conf)
    layer.set_image(Image(image.channels, height=1, width=(4**levels - 1) // 3))


@define("layer")
def maxout_layer(
    input: LayerOutput,
    groups: int,
    num_channels: int | None = None,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The largest of each `groups` neighbouring channels."""
    return add_layer(name, "maxout", [input], layer_attr, channels=num_channels, groups=groups)


@builds("maxout")
def _maxout(layer: Draft, channels: int | None, groups: int) -> None:
    name, image = layer.name, input_image(layer, channels)
    if image.channels % positive(groups, f"{name!r}: groups"):
        raise ValueError(f"{name!r}: groups ({groups}) must divide the {image.channels} channels")
    layer.describe(0, maxout_conf={"image_conf": image_conf(image), "groups": groups})
    layer.set_image(image._replace(channels=image.channels // groups))


# The misspelt prefix is the legacy one.
@define("layer", prefix="crmnorm")
def img_cmrnorm_layer(
    input: LayerOutput,
    size: int,
    scale: float = 0.0128,
    power: float = 0.75,
    name: str = AUTO_NAME,
    num_channels: int | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Local response normalisation over `size` neighbouring channels."""
    norm: dict[str, Any] = {"norm_type": "cmrnorm-projection", "channels": num_channels}
    return add_layer(name, "norm", [input], layer_attr, window=size, scale=scale, pow=power, **norm)


@builds("norm")
def _norm(
    layer: Draft, norm_type: str, channels: int | None, window: int, scale: float, pow: float
) -> None:
    """`window` is the `size` of the raw `Norm`."""
    image = input_image(layer, channels)
    conf = {"norm_type": norm_type, **image_conf(image), "pow": pow, "blocked": False}
    axes = 1 if norm_type == "cmrnorm-projection" else 2
    conf.update(size=window, scale=scale / positive(window, f"{layer.name!r}: size") ** axes)
    if norm_type == "cross-channel-norm":
        layer.weights(0, image.channels, 1)
    conf["output_y"], conf["output_x"] = image.frame
    layer.describe(0, norm_conf=conf)
    layer.set_image(image)


@define("layer", prefix="batch_norm")
def batch_norm_layer(
    input: LayerOutput,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    img3D: bool = False,
    num_channels: int | None = None,
    bias_attr: BiasAttribute = None,
    param_attr: ParameterAttribute | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
    batch_norm_type: str | None = None,
    epsilon: float = 1e-5,
    moving_average_fraction: float | None = 0.9,
    use_global_stats: bool | None = None,
    mean_var_names: Sequence[str] | None = None,
) -> LayerOutput:
    """Batch normalisation of each channel, or each column of a vector. `act` defaults to ReLU.

    The moving mean and variance are static parameters. They are used outside training, unless
    `use_global_stats` is False.
    """
    ones = ParameterAttribute(initial_mean=1.0, initial_std=0.0)
    return add_layer(
        name,
        "batch_norm",
        [Link(input, options_of(param_attr or ones))],
        layer_attr,
        act=act or ReluActivation(),
        bias=bias_options(bias_attr),
        channels=num_channels or input.num_filters or input.size,
        img3D=img3D,
        use_global_stats=use_global_stats,
        moving_average_fraction=moving_average_fraction,
        epsilon=epsilon,
        batch_norm_type=batch_norm_type,
        mean_var_names=mean_var_names,
    )


@builds("batch_norm")
def _batch_norm(
    layer: Draft,
    channels: int,
    bias: BiasOptions = True,
    img3D: bool = False,
    use_global_stats: bool | None = True,
    epsilon: float | None = 1e-5,
    moving_average_fraction: float | None = 0.9,
    batch_norm_type: str | None = None,
    mean_var_names: Sequence[str] | None = None,
) -> None:
    name, [input] = layer.name, layer.inputs(1)
    if batch_norm_type not in (None, *_BATCH_NORM_TYPES):
        raise ValueError(f"{name!r}: batch_norm_type must be one of {_BATCH_NORM_TYPES}")
    if epsilon is not None and epsilon < _SMALLEST_EPSILON:
        raise ValueError(f"{name!r}: epsilon must be at least {_SMALLEST_EPSILON}, not {epsilon}")
    conf = (
        volume_conf(name, input, channels) if img3D else image_conf(image_of(name, input, channels))
    )
    layer.describe(0, image_conf=conf)
    layer.weights(0, size=channels)
    for index, options in enumerate(_moments(name, mean_var_names), start=1):
        layer.add_input(Link(input, options))
        layer.weights(index, 1, channels)
    layer.bias(bias, channels)
    layer.set(input.size, use_global_stats=use_global_stats, epsilon=epsilon)
    layer.set(moving_average_fraction=moving_average_fraction)
    if input.width or input.height:
        layer.set(
            height=conf["img_size_y"], width=conf["img_size"], depth=conf.get("img_size_z", 1)
        )
    layer.channels = channels


def _moments(owner: str, names: Sequence[str] | None) -> list[Options]:
    """The moving mean and the moving variance."""
    options = {"initial_mean": 0.0, "initial_std": 0.0, "is_static": True, "is_shared": True}
    if names is None:
        return [options] * 2
    if len(names) != 2:
        raise ValueError(f"{owner!r}: mean_var_names must hold two names, not {names!r}")
    return [{**options, "parameter_name": name} for name in names]
