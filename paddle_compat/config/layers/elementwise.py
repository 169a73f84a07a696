"""Layers without weights that keep the size of their input."""

from __future__ import annotations

import math
from collections.abc import Sequence

from paddle_compat.config.activations import BaseActivation, IdentityActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, add_layer, builds
from paddle_compat.config.graph import LayerOutput, Layers, frame_of, layer_list, require_size
from paddle_compat.config.parameters import (
    BiasOptions,
    bias_options,
)


@define("layer", prefix="addto")
def addto_layer(
    input: Layers,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    bias_attr: BiasAttribute = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The sum of layers of one size."""
    act, bias = act or IdentityActivation(), bias_options(bias_attr, by_default=False)
    return add_layer(name, "addto", layer_list(name, input), layer_attr, act=act, bias=bias)


@builds("addto")
def _addto(layer: Draft, bias: BiasOptions = True) -> None:
    terms = layer.inputs(1, math.inf)
    for term in terms:
        require_size(layer.name, term, terms[0].size)
    # Where the inputs disagree on the image geometry, the last that has one wins.
    image = next((term for term in reversed(terms) if term.height), terms[0])
    layer.channels = next((term.num_filters for term in reversed(terms) if term.num_filters), None)
    layer.set(image.size, **frame_of(image))
    layer.bias(bias, image.size)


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
    return add_layer(name, "slope_intercept", [input], layer_attr, slope=slope, intercept=intercept)


@builds("slope_intercept")
def _slope_intercept(layer: Draft, slope: float = 1.0, intercept: float = 0.0) -> None:
    layer.set(layer.inputs(1)[0].size, slope=slope, intercept=intercept)


@define("layer", prefix="clip")
def clip_layer(input: LayerOutput, min: float, max: float, name: str = AUTO_NAME) -> LayerOutput:
    """Each value, clipped to `[min, max]`."""
    return add_layer(name, "clip", [input], min=min, max=max)


@builds("clip")
def _clip(layer: Draft, min: float, max: float) -> None:
    if min >= max:
        raise ValueError(f"{layer.name!r}: min ({min}) must be below max ({max})")
    layer.set(layer.inputs(1)[0].size)
    layer.describe(0, clip_conf={"min": min, "max": max})


@define("layer")
def scaling_layer(
    input: LayerOutput,
    weight: LayerOutput,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Each row of `input`, times its one `weight`."""
    return add_layer(name, "scaling", [weight, input], layer_attr)


@define("layer")
def power_layer(
    input: LayerOutput,
    weight: LayerOutput,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Each row of `input`, to the power of its one `weight`."""
    output = add_layer(name, "power", [weight, input], layer_attr)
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
    return add_layer(name, "interpolation", [weight, *layers], layer_attr)


@builds("scaling", "power", "interpolation")
def _weighted_rows(layer: Draft) -> None:
    weight, *rows = layer.inputs(3 if layer.config.type == "interpolation" else 2)
    require_size(layer.name, weight, 1)
    require_size(layer.name, rows[-1], rows[0].size)
    layer.set(rows[0].size)


@define("layer")
def sum_to_one_norm_layer(
    input: LayerOutput, name: str = AUTO_NAME, layer_attr: ExtraLayerAttribute | None = None
) -> LayerOutput:
    """Each row, divided by its sum."""
    return add_layer(name, "sum_to_one_norm", [input], layer_attr)


@define("layer")
def row_l2_norm_layer(
    input: LayerOutput, name: str = AUTO_NAME, layer_attr: ExtraLayerAttribute | None = None
) -> LayerOutput:
    """Each row, divided by its length."""
    return add_layer(name, "row_l2_norm", [input], layer_attr)


@builds("sum_to_one_norm", "row_l2_norm", "trans")
def same_size(layer: Draft) -> None:
    layer.set(layer.inputs(1)[0].size)
