"""Pooling and normalisation of images."""

from __future__ import annotations

from collections.abc import Sequence

from paddle_compat.config import source
from paddle_compat.config.activations import BaseActivation, ReluActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput, Link, add_layer
from paddle_compat.config.layers.geometry import Image, Window, add_image_layer, image_of, pair
from paddle_compat.config.parameters import Weights, bias, options_of
from paddle_compat.config.poolings import AvgPooling, BasePoolingType, MaxPooling
from paddle_compat.config.values import positive

# Each of these names is the same computation here, on every device.
_BATCH_NORM_TYPES = ("batch_norm", "cudnn_batch_norm", "mkldnn_batch_norm")
_SMALLEST_EPSILON = 1e-5


def _pool_type_name(name: str, pool_type: BasePoolingType) -> str:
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
    window = Window(
        pair(f"{name!r}: pool_size", pool_size, pool_size_y),
        pair(f"{name!r}: stride", stride, stride_y),
        pair(f"{name!r}: padding", padding, padding_y, minimum=0),
    )
    image = image_of(name, input, num_channels)
    output = window.slide(name, image, image.channels, round_up=ceil_mode)
    conf = {
        "pool_type": _pool_type_name(name, pool_type or MaxPooling()),
        **image.image_conf(),
        "size_x": window.size[0],
        "size_y": window.size[1],
        "stride": window.stride[0],
        "stride_y": window.stride[1],
        "padding": window.padding[0],
        "padding_y": window.padding[1],
        "output_x": output.width,
        "output_y": output.height,
        "exclude_mode": exclude_mode,
    }
    link = Link(input, fields={"pool_conf": conf})
    return add_image_layer(name, "pool", link, output, layer_attr)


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
    image = image_of(name, input, num_channels)
    levels = positive(pyramid_height, f"{name!r}: pyramid_height")
    conf = {
        "image_conf": image.image_conf(),
        "pool_type": _pool_type_name(name, pool_type or MaxPooling()),
        "pyramid_height": levels,
    }
    output = Image(image.channels, width=(4**levels - 1) // 3, height=1)
    return add_image_layer(name, "spp", Link(input, fields={"spp_conf": conf}), output, layer_attr)


@define("layer")
def maxout_layer(
    input: LayerOutput,
    groups: int,
    num_channels: int | None = None,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The largest of each `groups` neighbouring channels."""
    image = image_of(name, input, num_channels)
    if image.channels % positive(groups, f"{name!r}: groups"):
        raise ValueError(f"{name!r}: groups ({groups}) must divide the {image.channels} channels")
    link = Link(input, fields={"maxout_conf": {"image_conf": image.image_conf(), "groups": groups}})
    output = Image(image.channels // groups, image.width, image.height)
    return add_image_layer(name, "maxout", link, output, layer_attr)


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
    image = image_of(name, input, num_channels)
    conf = {
        "norm_type": "cmrnorm-projection",
        **image.image_conf(),
        "size": size,
        "scale": scale / positive(size, f"{name!r}: size"),
        "pow": power,
        "blocked": False,
        "output_x": image.width,
        "output_y": image.height,
    }
    link = Link(input, fields={"norm_conf": conf})
    return add_image_layer(name, "norm", link, image, layer_attr)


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
    if img3D:
        source.refuse("batch_norm_layer with img3D")
    if batch_norm_type not in (None, *_BATCH_NORM_TYPES):
        raise ValueError(f"{name!r}: batch_norm_type must be one of {_BATCH_NORM_TYPES}")
    if epsilon < _SMALLEST_EPSILON:
        raise ValueError(f"{name!r}: epsilon must be at least {_SMALLEST_EPSILON}, not {epsilon}")
    image = image_of(name, input, num_channels or input.num_filters or input.size)
    ones = ParameterAttribute(initial_mean=1.0, initial_std=0.0)
    scales = Weights(options_of(param_attr or ones), image.channels)
    links = [Link(input, scales, {"image_conf": image.image_conf()})]
    links += [Link(input, moment) for moment in _moments(name, image.channels, mean_var_names)]
    has_frame = input.width or input.height
    frame = {"height": image.height, "width": image.width, "depth": 1} if has_frame else {}
    return add_layer(
        name,
        "batch_norm",
        links,
        input.size,
        layer_attr,
        act=act or ReluActivation(),
        bias=bias(bias_attr, image.channels),
        channels=image.channels,
        use_global_stats=use_global_stats,
        moving_average_fraction=moving_average_fraction,
        epsilon=epsilon,
        **frame,
    )


def _moments(owner: str, channels: int, names: Sequence[str] | None) -> list[Weights]:
    """The moving mean and the moving variance."""
    options = {"initial_mean": 0.0, "initial_std": 0.0, "is_static": True, "is_shared": True}
    if names is None:
        return [Weights(options, channels, (1, channels))] * 2
    if len(names) != 2:
        raise ValueError(f"{owner!r}: mean_var_names must hold two names, not {names!r}")
    return [Weights({**options, "parameter_name": name}, channels, (1, channels)) for name in names]
