"""Layers without weights that keep the size of their input."""

from __future__ import annotations

from collections.abc import Sequence

from paddle_compat.config.activations import BaseActivation, IdentityActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import (
    LayerOutput,
    Layers,
    Link,
    add_layer,
    frame_of,
    layer_list,
    require_size,
)
from paddle_compat.config.parameters import bias


@define("layer", prefix="addto")
def addto_layer(
    input: Layers,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    bias_attr: BiasAttribute = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The sum of layers of one size."""
    layers = layer_list(name, input)
    size = layers[0].size
    for layer in layers:
        require_size(name, layer, size)
    # Where the inputs disagree on the image geometry, the last that has one wins.
    image = next((layer for layer in reversed(layers) if layer.height), layers[0])
    channels = next((layer.num_filters for layer in reversed(layers) if layer.num_filters), None)
    return add_layer(
        name,
        "addto",
        layers,
        size,
        layer_attr,
        act=act or IdentityActivation(),
        bias=bias(bias_attr, size, by_default=False),
        channels=channels,
        **frame_of(image),
    )


@define("layer", prefix="dropout")
def dropout_layer(input: Layers, dropout_rate: float, name: str = AUTO_NAME) -> LayerOutput:
    """Zero a share of the values in training, and scale them by `1 - dropout_rate` otherwise."""
    return addto_layer(input, name=name, layer_attr=ExtraLayerAttribute(drop_rate=dropout_rate))


@define("layer")
def slope_intercept_layer(
    input: LayerOutput,
    name: str = AUTO_NAME,
    slope: float = 1.0,
    intercept: float = 0.0,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """`slope * x + intercept`."""
    return add_layer(
        name, "slope_intercept", [input], input.size, layer_attr, slope=slope, intercept=intercept
    )


@define("layer", prefix="clip")
def clip_layer(input: LayerOutput, min: float, max: float, name: str = AUTO_NAME) -> LayerOutput:
    """Each value, clipped to `[min, max]`."""
    if min >= max:
        raise ValueError(f"{name!r}: min ({min}) must be below max ({max})")
    link = Link(input, fields={"clip_conf": {"min": min, "max": max}})
    return add_layer(name, "clip", [link], input.size)


@define("layer")
def scaling_layer(
    input: LayerOutput,
    weight: LayerOutput,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Each row of `input`, times its one `weight`."""
    require_size(name, weight, 1)
    return add_layer(name, "scaling", [weight, input], input.size, layer_attr)


@define("layer")
def power_layer(
    input: LayerOutput,
    weight: LayerOutput,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Each row of `input`, to the power of its one `weight`."""
    require_size(name, weight, 1)
    output = add_layer(name, "power", [weight, input], input.size, layer_attr)
    output.parents = [input, weight]  # the order in which `outputs` finds the slots
    return output


@define("layer")
def interpolation_layer(
    input: Sequence[LayerOutput],
    weight: LayerOutput,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """`weight * input[0] + (1 - weight) * input[1]`."""
    layers = layer_list(name, input)
    if len(layers) != 2:
        raise ValueError(f"{name!r} interpolates between 2 layers, not {len(layers)}")
    require_size(name, weight, 1)
    require_size(name, layers[1], layers[0].size)
    return add_layer(name, "interpolation", [weight, *layers], layers[0].size, layer_attr)


@define("layer")
def sum_to_one_norm_layer(
    input: LayerOutput, name: str = AUTO_NAME, layer_attr: ExtraLayerAttribute | None = None
) -> LayerOutput:
    """Each row, divided by its sum."""
    return add_layer(name, "sum_to_one_norm", [input], input.size, layer_attr)


@define("layer")
def row_l2_norm_layer(
    input: LayerOutput, name: str = AUTO_NAME, layer_attr: ExtraLayerAttribute | None = None
) -> LayerOutput:
    """Each row, divided by its length."""
    return add_layer(name, "row_l2_norm", [input], input.size, layer_attr)
