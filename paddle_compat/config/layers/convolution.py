"""Convolution, as a layer and as a term of a mixed layer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from paddle_compat.config.activations import BaseActivation, ReluActivation
from paddle_compat.config.attributes import (
    NORMAL,
    BiasAttribute,
    ExtraLayerAttribute,
    ParameterAttribute,
)
from paddle_compat.config.builder import current
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput, Link, add_layer, require_size
from paddle_compat.config.layers.geometry import Extent, Image, Window, image_of, pair
from paddle_compat.config.layers.projections import Operator, Projection
from paddle_compat.config.parameters import Weights, bias, options_of
from paddle_compat.config.values import positive

# Each of these names is the same computation here, on every device.
_LAYER_TYPES = {False: ("exconv", "cudnn_conv"), True: ("exconvt", "cudnn_convt")}


_Option = tuple[Extent, int | None]  # an argument, and its `..._y`


def _window(
    owner: str, size: _Option, stride: _Option, padding: _Option, dilation: _Option = (1, None)
) -> Window:
    return Window(
        pair(f"{owner!r}: filter_size", *size),
        pair(f"{owner!r}: stride", *stride),
        pair(f"{owner!r}: padding", *padding, minimum=0),
        pair(f"{owner!r}: dilation", *dilation),
    )


@dataclass
class _Convolution:
    owner: str
    image: Image
    window: Window
    filters: int
    groups: int
    transposed: bool

    def __post_init__(self) -> None:
        positive(self.filters, f"{self.owner!r}: num_filters")
        positive(self.groups, f"{self.owner!r}: groups")
        if self.image.channels % self.groups or self.filters % self.groups:
            raise ValueError(
                f"{self.owner!r}: {self.groups} groups do not divide both the "
                f"{self.image.channels} channels and the {self.filters} filters"
            )

    @property
    def output(self) -> Image:
        move = self.window.spread if self.transposed else self.window.slide
        return move(self.owner, self.image, self.filters)

    def conv_conf(self) -> dict[str, Any]:
        # A transposed convolution is described as the ordinary one that it undoes.
        large, small = (self.output, self.image) if self.transposed else (self.image, self.output)
        return {
            "channels": self.image.channels,
            "groups": self.groups,
            "filter_channels": large.channels // self.groups,
            "caffe_mode": True,
            "filter_size": self.window.size[0],
            "filter_size_y": self.window.size[1],
            "stride": self.window.stride[0],
            "stride_y": self.window.stride[1],
            "padding": self.window.padding[0],
            "padding_y": self.window.padding[1],
            "img_size": large.width,
            "img_size_y": large.height,
            "output_x": small.width,
            "output_y": small.height,
        }

    def weights(self, attribute: ParameterAttribute | None) -> Weights:
        width, height = self.window.size
        options = options_of(attribute)
        if options.get("initial_smart"):
            deviation = (2.0 / (width**2 * self.image.channels)) ** 0.5
            options.update(initial_mean=0.0, initial_std=deviation)
            options.update(initial_strategy=NORMAL, initial_smart=False)
            if attribute is not None:
                # In the legacy library an attribute keeps the deviation of its first convolution.
                current().settled_attributes[attribute] = options
        return Weights(options, self.filters * self.image.channels // self.groups * width * height)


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
    window = _window(
        name,
        (filter_size, filter_size_y),
        (stride, stride_y),
        (padding, padding_y),
        (dilation, dilation_y),
    )
    image = image_of(name, input, num_channels)
    convolution = _Convolution(name, image, window, num_filters, groups, trans)
    output = convolution.output
    conf = convolution.conv_conf()
    conf["dilation"], conf["dilation_y"] = window.dilation
    biases = bias(bias_attr, num_filters if shared_biases else output.size)
    if biases is not None:
        biases.dims = (biases.size, 1)
    return add_layer(
        name,
        layer_types[0],
        [Link(input, convolution.weights(param_attr), {"conv_conf": conf})],
        output.size,
        layer_attr,
        act=act or ReluActivation(),
        bias=biases,
        channels=num_filters,
        num_filters=num_filters,
        shared_biases=shared_biases,
        height=output.height,
        width=output.width,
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
    owner = "conv_projection"
    window = _window(owner, (filter_size, filter_size_y), (stride, stride_y), (padding, padding_y))
    image = image_of(owner, input, num_channels)
    convolution = _Convolution(owner, image, window, num_filters, groups, trans)
    filters = convolution.weights(param_attr)
    fields = {"num_filters": num_filters, "conv_conf": convolution.conv_conf()}
    size = convolution.output.size
    return Projection("convt" if trans else "conv", input, size, lambda _: filters, fields)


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
    owner = "conv_operator"
    window = _window(owner, (filter_size, filter_size_y), (stride, stride_y), (padding, padding_y))
    image = image_of(owner, img, num_channels)
    convolution = _Convolution(owner, image, window, num_filters, 1, trans)
    require_size(owner, filter, convolution.weights(None).size)
    fields = {"num_filters": num_filters, "conv_conf": convolution.conv_conf()}
    return Operator("convt" if trans else "conv", (img, filter), convolution.output.size, fields)
