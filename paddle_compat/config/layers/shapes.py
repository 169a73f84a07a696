"""Layers that join, repeat, reshape or select values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddle_compat.config.activations import BaseActivation, IdentityActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute
from paddle_compat.config.builder import current
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, add_layer, builds
from paddle_compat.config.graph import LayerOutput, Layers, frame_of, layer_list, require_size
from paddle_compat.config.layers.projections import Projection
from paddle_compat.config.parameters import (
    BiasOptions,
    explicit_bias,
)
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
        return add_layer(name, "concat2", parts, layer_attr, act=act, bias=explicit_bias(bias_attr))
    return add_layer(name, "concat", layer_list(name, parts), layer_attr, act=act, bias=bias_attr)


@builds("concat")
def _concat(layer: Draft, bias: BiasOptions = False) -> None:
    parts = layer.inputs(1, math.inf)
    if bias:
        raise ValueError(f"{layer.name!r} joins layers, so it cannot have a bias")
    frame = frame_of(parts[0])
    if any(frame_of(part) != frame for part in parts):
        frame = {"height": 0, "width": 0, "depth": 1}  # the result is a plain vector
    layer.set(sum(part._config.size for part in parts), **frame)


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
    options: dict[str, Any] = {"num_filters": num_repeats, "as_row_vector": as_row_vector}
    act = act or IdentityActivation()
    return add_layer(name, "featmap_expand", [input], layer_attr, act=act, **options)


@builds("featmap_expand")
def _repeat(
    layer: Draft, num_filters: int, as_row_vector: bool = True, bias: object = False
) -> None:
    """`bias` makes no parameter, as in PaddlePaddle."""
    layer.set(layer.inputs(1)[0].size * num_filters, num_filters=num_filters)
    layer.set(user_arg=None if as_row_vector else "as_col_vec")


@define("layer")
def trans_layer(
    input: LayerOutput, name: str = AUTO_NAME, layer_attr: ExtraLayerAttribute | None = None
) -> LayerOutput:
    """The whole batch, transposed."""
    return add_layer(name, "trans", [input], layer_attr)


@define("layer", prefix="resize")
def resize_layer(input: LayerOutput, size: int, name: str = AUTO_NAME) -> LayerOutput:
    """The values of the whole batch, cut into rows of `size`."""
    return add_layer(name, "resize", [input], size=size)


@builds("resize")
def _resize(layer: Draft) -> None:
    layer.inputs(1)
    layer.set(layer.size)


@define("layer")
def multiplex_layer(
    input: Sequence[LayerOutput],
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Each row from the layer of `input[1:]` that the id in `input[0]` picks."""
    return add_layer(name, "multiplex", layer_list(name, input), layer_attr)


@builds("multiplex")
def _multiplex(layer: Draft) -> None:
    _, *choices = layer.inputs(3, math.inf)
    for choice in choices:
        require_size(layer.name, choice, choices[0].size)
    layer.set(choices[0].size)


@define("layer")
def maxid_layer(
    input: LayerOutput, name: str = AUTO_NAME, layer_attr: ExtraLayerAttribute | None = None
) -> LayerOutput:
    """The column of each row's largest value, as an id."""
    return add_layer(name, "maxid", [input], layer_attr)


@builds("maxid")
def _maxid(layer: Draft, beam_size: int | None = None) -> None:
    if beam_size is None and current().sub_model.HasField("generator"):
        beam_size = current().sub_model.generator.beam_size
    layer.set(layer.inputs(1)[0].size, beam_size=beam_size)
