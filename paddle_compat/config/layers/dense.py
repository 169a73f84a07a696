"""Data layers, and layers with a weight matrix."""

from __future__ import annotations

import math
from collections.abc import Sequence

from paddle_compat.config import source
from paddle_compat.config.activations import BaseActivation, IdentityActivation, TanhActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, Link, add_layer, builds
from paddle_compat.config.graph import LayerOutput, Layers, frame_of, layer_list
from paddle_compat.config.parameters import (
    BiasOptions,
    bias_options,
    options_of,
)
from paddle_compat.config.values import positive


@define("layer")
def data_layer(
    name: str,
    size: int,
    depth: int | None = None,
    height: int | None = None,
    width: int | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """An input slot. `size` is the length of a vector, or the number of distinct ids."""
    if layer_attr is not None and set(layer_attr.attr) - {"device"}:
        source.refuse(f"{layer_attr} on the data layer {name!r}")
    if depth and height and width is None:  # releases 0.9 and 0.10 had no `depth` before these
        depth, height, width = None, depth, height
    return add_layer(
        name, "data", [], layer_attr, size=size, depth=depth, height=height, width=width
    )


@builds("data")
def _data(
    layer: Draft, depth: int | None = None, height: int | None = None, width: int | None = None
) -> None:
    layer.inputs(0)
    layer.set(layer.size, depth=depth or None)
    if height and width:
        layer.set(height=height, width=width)
        layer.channels, rest = divmod(layer.size, height * width * (depth or 1))
        if rest:
            raise ValueError(
                f"data layer {layer.name!r}: size {layer.size} is no whole number of "
                f"{height} x {width} planes"
            )


def weighted(
    name: str, input: Layers, param_attr: ParameterAttribute | Sequence[ParameterAttribute] | None
) -> list[Link]:
    """Layers that each have a parameter, with one `param_attr` for all or one for each."""
    layers = layer_list(name, input)
    attributes = param_attr if isinstance(param_attr, Sequence) else [param_attr] * len(layers)
    if len(attributes) != len(layers):
        raise ValueError(f"{name!r} has {len(layers)} inputs but {len(attributes)} param_attr")
    return list(map(Link, layers, map(options_of, attributes)))


@define("layer")
def fc_layer(
    input: Layers,
    size: int,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    param_attr: ParameterAttribute | Sequence[ParameterAttribute] | None = None,
    bias_attr: BiasAttribute = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A fully connected layer, with one matrix for each input. `act` defaults to tanh."""
    links, act = weighted(name, input, param_attr), act or TanhActivation()
    return add_layer(
        name, "fc", links, layer_attr, act=act, size=size, bias=bias_options(bias_attr)
    )


@builds("fc")
def _fc(layer: Draft, bias: BiasOptions = True) -> None:
    for index, each in enumerate(layer.inputs(1, math.inf)):
        layer.weights(index, each._config.size, layer.size)
    layer.bias(bias, layer.size)


@define("layer")
def tensor_layer(
    a: LayerOutput,
    b: LayerOutput,
    size: int,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    param_attr: ParameterAttribute | None = None,
    bias_attr: BiasAttribute = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A bilinear form `a W[i] b'` for each of the `size` outputs."""
    links = [Link(a, options_of(param_attr)), Link(b)]
    act, bias = act or IdentityActivation(), bias_options(bias_attr)
    return add_layer(name, "tensor", links, layer_attr, act=act, size=size, bias=bias)


@builds("tensor")
def _tensor(layer: Draft, bias: BiasOptions = True) -> None:
    a, b = layer.inputs(2)
    layer.weights(0, a.size, b.size, layer.size)
    layer.bias(bias, layer.size)


@define("layer", prefix="scale_shift")
def scale_shift_layer(
    input: LayerOutput,
    name: str = AUTO_NAME,
    param_attr: ParameterAttribute | None = None,
    bias_attr: BiasAttribute = None,
) -> LayerOutput:
    """`w * x + b`, with two learned numbers."""
    link = Link(input, options_of(param_attr))
    return add_layer(name, "scale_shift", [link], bias=bias_options(bias_attr))


@builds("scale_shift")
def _scale_shift(layer: Draft, bias: BiasOptions = True) -> None:
    layer.set(layer.inputs(1)[0].size)
    layer.weights(0, 1, 1)
    layer.bias(bias, 1)


@define("layer")
def prelu_layer(
    input: LayerOutput,
    name: str = AUTO_NAME,
    partial_sum: int = 1,
    channel_shared: bool | None = None,
    num_channels: int | None = None,
    param_attr: ParameterAttribute | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A ReLU with a learned slope below zero, one for each run of `partial_sum` values.

    On images, `channel_shared` gives one slope in all (True) or one for each channel (False).
    """
    if channel_shared is not None:
        if not (input.height and input.width):
            raise ValueError(f"{name!r}: channel_shared needs an input with a height and a width")
        partial_sum = input.size if channel_shared else input.height * input.width
    attribute = param_attr or ParameterAttribute(initial_mean=0.25, initial_std=0.0)
    link = Link(input, options_of(attribute))
    output = add_layer(name, "prelu", [link], layer_attr, partial_sum=partial_sum)
    output.num_filters = num_channels or input.num_filters
    return output


@builds("prelu")
def _prelu(layer: Draft, partial_sum: int = 1) -> None:
    [input] = layer.inputs(1)
    slopes, rest = divmod(input.size, positive(partial_sum, f"{layer.name!r}: partial_sum"))
    if rest:
        raise ValueError(f"{layer.name!r}: partial_sum {partial_sum} does not divide {input.size}")
    layer.set(input.size, partial_sum=partial_sum, **frame_of(input))
    layer.weights(0, 1, slopes)
