"""Layers that join, repeat, reshape or select values."""

from __future__ import annotations

from collections.abc import Sequence

from paddle_compat.config.activations import BaseActivation, IdentityActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import (
    LayerOutput,
    Layers,
    add_layer,
    frame_of,
    layer_list,
    require_size,
)
from paddle_compat.config.layers.mixed import concat_projections
from paddle_compat.config.layers.projections import Projection
from paddle_compat.config.values import as_list


@define("layer", prefix="concat")
def concat_layer(
    input: Layers | Projection | Sequence[Projection],
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
    bias_attr: BiasAttribute = None,
) -> LayerOutput:
    """Layers, or projections, side by side. Only projections can have a bias."""
    parts = as_list(input)
    act = act or IdentityActivation()
    if parts and all(isinstance(part, Projection) for part in parts):
        return concat_projections(name, parts, act, bias_attr, layer_attr)
    layers = layer_list(name, parts)
    if bias_attr:
        raise ValueError(f"{name!r} joins layers, so it cannot have a bias")
    frame = frame_of(layers[0])
    if any(frame_of(layer) != frame for layer in layers):
        frame = {"height": 0, "width": 0, "depth": 1}  # the result is a plain vector
    size = sum(layer._config.size for layer in layers)
    return add_layer(name, "concat", layers, size, layer_attr, act=act, **frame)


@define("layer")
def repeat_layer(
    input: LayerOutput,
    num_repeats: int,
    as_row_vector: bool = True,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """`[a, b, a, b]`, or with `as_row_vector=False`, `[a, a, b, b]`."""
    return add_layer(
        name,
        "featmap_expand",
        [input],
        input.size * num_repeats,
        layer_attr,
        act=act or IdentityActivation(),
        num_filters=num_repeats,
        user_arg=None if as_row_vector else "as_col_vec",
    )


@define("layer")
def trans_layer(
    input: LayerOutput, name: str = AUTO_NAME, layer_attr: ExtraLayerAttribute | None = None
) -> LayerOutput:
    """The whole batch, transposed."""
    return add_layer(name, "trans", [input], input.size, layer_attr)


@define("layer", prefix="resize")
def resize_layer(input: LayerOutput, size: int, name: str = AUTO_NAME) -> LayerOutput:
    """The values of the whole batch, cut into rows of `size`."""
    return add_layer(name, "resize", [input], size)


@define("layer")
def multiplex_layer(
    input: Sequence[LayerOutput],
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Each row from the layer of `input[1:]` that the id in `input[0]` picks."""
    index, *choices = layer_list(name, input)
    if len(choices) < 2:
        raise ValueError(f"{name!r} needs a layer of ids and at least two layers to pick from")
    for choice in choices:
        require_size(name, choice, choices[0].size)
    return add_layer(name, "multiplex", [index, *choices], choices[0].size, layer_attr)


@define("layer")
def maxid_layer(
    input: LayerOutput, name: str = AUTO_NAME, layer_attr: ExtraLayerAttribute | None = None
) -> LayerOutput:
    """The column of each row's largest value, as an id."""
    return add_layer(name, "maxid", [input], input.size, layer_attr)
