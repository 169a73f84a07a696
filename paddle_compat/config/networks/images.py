"""Blocks of convolutions, and the VGG networks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle_compat.config.activations import (
    BaseActivation,
    IdentityActivation,
    ReluActivation,
    SoftmaxActivation,
)
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.layers.convolution import img_conv_layer
from paddle_compat.config.layers.dense import fc_layer
from paddle_compat.config.layers.elementwise import dropout_layer
from paddle_compat.config.layers.extents import Extent
from paddle_compat.config.layers.images import batch_norm_layer, img_pool_layer
from paddle_compat.config.poolings import BasePoolingType


@define("network", prefix="conv_pool")
def simple_img_conv_pool(
    input: LayerOutput,
    filter_size: Extent,
    num_filters: int,
    pool_size: int,
    name: str = AUTO_NAME,
    pool_type: BasePoolingType | None = None,
    act: BaseActivation | None = None,
    groups: int = 1,
    conv_stride: Extent = 1,
    conv_padding: Extent = 0,
    bias_attr: BiasAttribute = None,
    num_channel: int | None = None,
    param_attr: ParameterAttribute | None = None,
    shared_bias: bool = True,
    conv_layer_attr: ExtraLayerAttribute | None = None,
    pool_stride: int = 1,
    pool_padding: int = 0,
    pool_layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A convolution, then pooling."""
    convolved = img_conv_layer(
        input,
        filter_size,
        num_filters,
        f"{name}_conv",
        num_channel,
        act,
        groups,
        stride=conv_stride,
        padding=conv_padding,
        bias_attr=bias_attr,
        param_attr=param_attr,
        shared_biases=shared_bias,
        layer_attr=conv_layer_attr,
    )
    return _pool(convolved, name, pool_size, pool_type, pool_stride, pool_padding, pool_layer_attr)


@define("network", prefix="conv_bn_pool")
def img_conv_bn_pool(
    input: LayerOutput,
    filter_size: Extent,
    num_filters: int,
    pool_size: int,
    name: str = AUTO_NAME,
    pool_type: BasePoolingType | None = None,
    act: BaseActivation | None = None,
    groups: int = 1,
    conv_stride: Extent = 1,
    conv_padding: Extent = 0,
    conv_bias_attr: BiasAttribute = None,
    num_channel: int | None = None,
    conv_param_attr: ParameterAttribute | None = None,
    shared_bias: bool = True,
    conv_layer_attr: ExtraLayerAttribute | None = None,
    bn_param_attr: ParameterAttribute | None = None,
    bn_bias_attr: BiasAttribute = None,
    bn_layer_attr: ExtraLayerAttribute | None = None,
    pool_stride: int = 1,
    pool_padding: int = 0,
    pool_layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A convolution, batch normalisation, then pooling."""
    linear = IdentityActivation()
    convolved = img_conv_layer(
        input,
        filter_size,
        num_filters,
        f"{name}_conv",
        num_channel,
        linear,
        groups,
        stride=conv_stride,
        padding=conv_padding,
        bias_attr=conv_bias_attr,
        param_attr=conv_param_attr,
        shared_biases=shared_bias,
        layer_attr=conv_layer_attr,
    )
    normal = batch_norm_layer(
        convolved,
        act,
        f"{name}_bn",
        bias_attr=bn_bias_attr,
        param_attr=bn_param_attr,
        layer_attr=bn_layer_attr,
    )
    return _pool(normal, name, pool_size, pool_type, pool_stride, pool_padding, pool_layer_attr)


def _pool(
    input: LayerOutput,
    block: str,
    size: int,
    pool_type: BasePoolingType | None,
    stride: int,
    padding: int,
    extra: ExtraLayerAttribute | None,
) -> LayerOutput:
    return img_pool_layer(input, size, f"{block}_pool", None, pool_type, stride, padding, extra)


@define("network")
def img_conv_group(
    input: LayerOutput,
    conv_num_filter: Sequence[int],
    pool_size: int,
    num_channels: int | None = None,
    conv_padding: int | Sequence[int] = 1,
    conv_filter_size: int | Sequence[int] = 3,
    conv_act: BaseActivation | Sequence[BaseActivation] | None = None,
    conv_with_batchnorm: bool | Sequence[bool] = False,
    conv_batchnorm_drop_rate: float | Sequence[float] = 0,
    pool_stride: int = 1,
    pool_type: BasePoolingType | None = None,
    param_attr: ParameterAttribute | None = None,
) -> LayerOutput:
    """Convolutions in a row, then pooling. A `conv_...` option is one value, or one for each."""

    def pick(option: Any, index: int) -> Any:
        if not isinstance(option, Sequence):
            return option
        if len(option) < len(conv_num_filter):
            raise ValueError(
                f"img_conv_group has {len(conv_num_filter)} convolutions, "
                f"but the option {option} has only {len(option)} values"
            )
        return option[index]

    layer = input
    for index, filters in enumerate(conv_num_filter):
        act = pick(conv_act, index)
        is_normalised = pick(conv_with_batchnorm, index)
        layer = img_conv_layer(
            layer,
            pick(conv_filter_size, index),
            filters,
            num_channels=None if index else num_channels,
            act=IdentityActivation() if is_normalised else act,
            padding=pick(conv_padding, index),
            param_attr=param_attr,
        )
        if is_normalised:
            dropout = ExtraLayerAttribute(drop_rate=pick(conv_batchnorm_drop_rate, index))
            layer = batch_norm_layer(layer, act, layer_attr=dropout)
    return img_pool_layer(layer, pool_size, pool_type=pool_type, stride=pool_stride)


@define("network")
def small_vgg(input_image: LayerOutput, num_channels: int, num_classes: int) -> LayerOutput:
    """A VGG with batch normalisation, for small images. It ends in a softmax."""
    blocks = [(64, [0.3, 0]), (128, [0.4, 0]), (256, [0.4, 0.4, 0]), (512, [0.4, 0.4, 0])]
    layer = input_image
    for filters, drop_rates in blocks:
        layer = img_conv_group(
            layer,
            [filters] * len(drop_rates),
            pool_size=2,
            pool_stride=2,
            num_channels=num_channels if layer is input_image else None,
            conv_with_batchnorm=True,
            conv_batchnorm_drop_rate=drop_rates,
        )
    layer = dropout_layer(img_pool_layer(layer, pool_size=2, stride=2), 0.5)
    dropout = ExtraLayerAttribute(drop_rate=0.5)
    layer = batch_norm_layer(fc_layer(layer, 512, IdentityActivation(), layer_attr=dropout))
    return fc_layer(layer, num_classes, SoftmaxActivation())


@define("network")
def vgg_16_network(
    input_image: LayerOutput, num_channels: int, num_classes: int = 1000
) -> LayerOutput:
    """VGG-16. It ends in a softmax."""
    layer = input_image
    for filters in ([64] * 2, [128] * 2, [256] * 3, [512] * 3, [512] * 3):
        channels = num_channels if layer is input_image else None
        layer = img_conv_group(layer, filters, pool_size=2, num_channels=channels, pool_stride=2)
    dropout = ExtraLayerAttribute(drop_rate=0.5)
    for _ in range(2):
        layer = fc_layer(layer, 4096, ReluActivation(), layer_attr=dropout)
    return fc_layer(layer, num_classes, SoftmaxActivation())
