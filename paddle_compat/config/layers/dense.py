"""Data layers, and layers with a weight matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle_compat.config import source
from paddle_compat.config.activations import BaseActivation, IdentityActivation, TanhActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput, Layers, Link, add_layer, frame_of, layer_list
from paddle_compat.config.parameters import bias, weights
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
    channels = None
    if height and width:
        channels, rest = divmod(size, height * width * (depth or 1))
        if rest:
            raise ValueError(
                f"data layer {name!r}: size {size} is no whole number of {height} x {width} planes"
            )
    else:
        height = width = None
    frame: dict[str, Any] = {"height": height, "width": width, "depth": depth or None}
    return add_layer(name, "data", [], size, layer_attr, channels=channels, **frame)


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
    layers = layer_list(name, input)
    attributes = param_attr if isinstance(param_attr, Sequence) else [param_attr] * len(layers)
    if len(attributes) != len(layers):
        raise ValueError(f"{name!r} has {len(layers)} inputs but {len(attributes)} param_attr")
    links = [
        Link(layer, weights(attribute, layer._config.size, size))
        for layer, attribute in zip(layers, attributes, strict=True)
    ]
    act = act or TanhActivation()
    return add_layer(name, "fc", links, size, layer_attr, act=act, bias=bias(bias_attr, size))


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
    links = [Link(a, weights(param_attr, a.size, b.size, size)), Link(b)]
    act = act or IdentityActivation()
    return add_layer(name, "tensor", links, size, layer_attr, act=act, bias=bias(bias_attr, size))


@define("layer", prefix="scale_shift")
def scale_shift_layer(
    input: LayerOutput,
    name: str = AUTO_NAME,
    param_attr: ParameterAttribute | None = None,
    bias_attr: BiasAttribute = None,
) -> LayerOutput:
    """`w * x + b`, with two learned numbers."""
    link = Link(input, weights(param_attr, 1, 1))
    return add_layer(name, "scale_shift", [link], input.size, bias=bias(bias_attr, 1))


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
    slopes, rest = divmod(input.size, positive(partial_sum, f"{name!r}: partial_sum"))
    if rest:
        raise ValueError(f"{name!r}: partial_sum {partial_sum} does not divide {input.size}")
    attribute = param_attr or ParameterAttribute(initial_mean=0.25, initial_std=0.0)
    return add_layer(
        name,
        "prelu",
        [Link(input, weights(attribute, 1, slopes))],
        input.size,
        layer_attr,
        channels=num_channels or input.num_filters,
        partial_sum=partial_sum,
        **frame_of(input),
    )
