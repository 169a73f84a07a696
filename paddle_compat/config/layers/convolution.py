"""Convolution, as a layer and as a term of a mixed layer."""

from __future__ import annotations

import math
from typing import Any

from paddle_compat.base.geometry import Window
from paddle_compat.config.activations import BaseActivation, ReluActivation
from paddle_compat.config.attributes import (
    NORMAL,
    BiasAttribute,
    ExtraLayerAttribute,
    ParameterAttribute,
)
from paddle_compat.config.builder import current
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, Link, add_layer, builds
from paddle_compat.config.graph import LayerOutput, require_size
from paddle_compat.config.layers.extents import Extent, image_conf, image_of, named, pair
from paddle_compat.config.layers.projections import Operator, Projection
from paddle_compat.config.parameters import (
    BiasOptions,
    Options,
    bias_options,
    options_of,
)
from paddle_compat.config.values import positive

# Each of these names is the same computation here, on every device.
_LAYER_TYPES = {False: ("exconv", "cudnn_conv"), True: ("exconvt", "cudnn_convt")}


def filter_options(attribute: ParameterAttribute | None, width: int, channels: int) -> Options:
    """The helpers start filters with a deviation that suits a ReLU."""
    options = options_of(attribute)
    if options.get("initial_smart"):
        deviation = (2.0 / (width**2 * channels)) ** 0.5
        options.update(initial_mean=0.0, initial_std=deviation)
        options.update(initial_strategy=NORMAL, initial_smart=False)
        if attribute is not None:
            # In the legacy library an attribute keeps the deviation of its first convolution.
            current().settled_attributes[attribute] = options
    return options


class ConvolutionShape:
    """The keywords after `transposed` are those of the raw `Conv`."""

    def __init__(
        self,
        owner: str,
        input: LayerOutput,
        filters: int,
        transposed: bool,
        filter_size: Extent,
        channels: int | None,
        padding: Extent = 0,
        stride: Extent = 1,
        groups: int = 1,
        dilation: Extent = 1,
        filter_size_y: int | None = None,
        padding_y: int | None = None,
        stride_y: int | None = None,
        dilation_y: int | None = None,
        caffe_mode: bool = True,
    ) -> None:
        self.input, self.type = input, "convt" if transposed else "conv"
        self.window = window = Window(
            pair(f"{owner!r}: filter_size", filter_size, filter_size_y),
            pair(f"{owner!r}: stride", stride, stride_y),
            pair(f"{owner!r}: padding", padding, padding_y, minimum=0),
            pair(f"{owner!r}: dilation", dilation, dilation_y),
        )
        self.image = image = image_of(owner, input, channels)
        positive(filters, f"{owner!r}: num_filters")
        if image.channels % positive(groups, f"{owner!r}: groups") or filters % groups:
            raise ValueError(
                f"{owner!r}: {groups} groups do not divide both the "
                f"{image.channels} channels and the {filters} filters"
            )
        with named(owner):
            self.output = (window.spread if transposed else window.slide)(image, filters)
        if not caffe_mode and (transposed or window.slide(image, filters, True) != self.output):
            raise ValueError(
                f"{owner!r}: caffe_mode=False would round its size up, "
                "which PaddlePaddle 0.11 could not run either"
            )
        self.weights = filters * image.channels // groups * math.prod(window.size)
        # A transposed convolution is described as the ordinary one that it undoes.
        large, small = (self.output, image) if transposed else (image, self.output)
        conf = self.conf = {**image_conf(large), "channels": image.channels, "groups": groups}
        conf.update(filter_channels=large.channels // groups, caffe_mode=caffe_mode)
        conf["filter_size_y"], conf["filter_size"] = window.size
        conf["stride_y"], conf["stride"] = window.stride
        conf["padding_y"], conf["padding"] = window.padding
        conf["output_y"], conf["output_x"] = small.frame

    def projection(self, options: Options) -> Projection:
        return Projection(self.input, options, dims_for=lambda _: [self.weights], **self._term())

    def operator(self, filters: LayerOutput) -> Operator:
        require_size("conv_operator", filters, self.weights)
        return Operator(self.input, second=filters, **self._term())

    def _term(self) -> dict[str, Any]:
        conf = dict(self.conf)
        if self.window.dilation != (1, 1):
            conf["dilation_y"], conf["dilation"] = self.window.dilation
        fields = {"num_filters": self.output.channels, "conv_conf": conf}
        return {"type": self.type, "size": self.output.size, "fields": fields}

    def options(self, attribute: ParameterAttribute | None) -> Options:
        return filter_options(attribute, self.window.size[1], self.image.channels)


@builds("exconv", "exconvt")
def _convolution(
    layer: Draft, num_filters: int, shared_biases: bool | None = False, bias: BiasOptions = True
) -> None:
    transposed = layer.config.type == "exconvt"
    for index, input in enumerate(layer.inputs(1, math.inf)):
        keywords = layer.links[index].conv
        if not keywords:
            raise TypeError(f"{layer.name!r} needs inputs such as Input(name, conv=Conv(...))")
        each = ConvolutionShape(layer.name, input, num_filters, transposed, **keywords)
        if "dilation" in keywords:
            each.conf["dilation_y"], each.conf["dilation"] = each.window.dilation
        layer.describe(index, conv_conf=each.conf)
        layer.weights(index, size=each.weights)
        layer.set_image(each.output)
    layer.set(num_filters=num_filters, shared_biases=shared_biases)
    layer.bias(bias, num_filters if shared_biases else layer.size, column=True)


@define("layer", prefix="conv")
def img_conv_layer(
    input: LayerOutput,
    filter_size: Extent,
    num_filters: int,
    name: str = AUTO_NAME,
    num_channels: int | None = None,
    act: BaseActivation | None = None,
    groups: int = 1,
    stride: Extent = 1,
    padding: Extent = 0,
    dilation: Extent = 1,
    bias_attr: BiasAttribute = None,
    param_attr: ParameterAttribute | None = None,
    shared_biases: bool = True,
    layer_attr: ExtraLayerAttribute | None = None,
    filter_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    dilation_y: int | None = None,
    trans: bool = False,
    layer_type: str | None = None,
) -> LayerOutput:
    """A convolution, or with `trans` a transposed one. `act` defaults to ReLU."""
    layer_types = _LAYER_TYPES[bool(trans)]
    if layer_type and layer_type not in layer_types:
        raise ValueError(f"{name!r}: layer_type must be one of {layer_types}, not {layer_type!r}")
    conv: dict[str, Any] = {"filter_size": filter_size, "filter_size_y": filter_size_y}
    conv.update(channels=num_channels, groups=groups, stride=stride, stride_y=stride_y)
    conv.update(padding=padding, padding_y=padding_y, dilation=dilation, dilation_y=dilation_y)
    options = ConvolutionShape(name, input, num_filters, trans, **conv).options(param_attr)
    return add_layer(
        name,
        layer_types[0],
        [Link(input, options, conv)],
        layer_attr,
        act=act or ReluActivation(),
        bias=bias_options(bias_attr),
        num_filters=num_filters,
        shared_biases=shared_biases,
    )


@define("projection")
def conv_projection(
    input: LayerOutput,
    filter_size: Extent,
    num_filters: int,
    num_channels: int | None = None,
    stride: Extent = 1,
    padding: Extent = 0,
    filter_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    groups: int = 1,
    param_attr: ParameterAttribute | None = None,
    trans: bool = False,
) -> Projection:
    """A convolution, as a term of a mixed layer or a part of a concatenation."""
    sides = (
        filter_size,
        num_channels,
        padding,
        stride,
        groups,
        1,
        filter_size_y,
        padding_y,
        stride_y,
    )
    convolution = ConvolutionShape("conv_projection", input, num_filters, trans, *sides)
    return convolution.projection(convolution.options(param_attr))


@define("projection")
def conv_operator(
    img: LayerOutput,
    filter: LayerOutput,
    filter_size: Extent,
    num_filters: int,
    num_channels: int | None = None,
    stride: Extent = 1,
    padding: Extent = 0,
    filter_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    trans: bool = False,
) -> Operator:
    """A convolution of each image with its own filters, which are the output of a layer."""
    sides = (filter_size, num_channels, padding, stride, 1, 1, filter_size_y, padding_y, stride_y)
    return ConvolutionShape("conv_operator", img, num_filters, trans, *sides).operator(filter)
