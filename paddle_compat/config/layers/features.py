"""Interactions between features or neighbouring values, and the normalisation of raw features."""

from __future__ import annotations

import dataclasses

from paddle_compat.config.activations import BaseActivation, IdentityActivation
from paddle_compat.config.attributes import ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, Link, add_layer, builds
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.parameters import options_of
from paddle_compat.config.values import positive

_STRATEGIES = ("z-score", "min-max", "decimal-scaling")


@define("layer")
def factorization_machine(
    input: LayerOutput,
    factor_size: int,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    param_attr: ParameterAttribute | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The sum over all pairs of features of `x[i] * x[j] * dot(v[i], v[j])`."""
    links, act = [Link(input, options_of(param_attr))], act or IdentityActivation()
    return add_layer(
        name, "factorization_machine", links, layer_attr, act=act, factor_size=factor_size
    )


@builds("factorization_machine")
def _factorization_machine(layer: Draft, factor_size: int) -> None:
    layer.set(1, factor_size=positive(factor_size, f"{layer.name!r}: factor_size"))
    layer.weights(0, layer.inputs(1)[0].size, factor_size)


@define("layer")
def row_conv_layer(
    input: LayerOutput,
    context_len: int,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    param_attr: ParameterAttribute | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A look-ahead: each column is a weighted sum of itself over `context_len` steps from here."""
    links, act = [Link(input, options_of(param_attr))], act or IdentityActivation()
    return add_layer(name, "row_conv", links, layer_attr, act=act, context_length=context_len)


@builds("row_conv")
def _row_convolution(layer: Draft, context_length: int) -> None:
    steps = positive(context_length, f"{layer.name!r}: context_len")
    layer.set(layer.inputs(1)[0].size)
    layer.describe(0, row_conv_conf={"context_length": steps})
    layer.weights(0, steps, layer.size)


@define("layer")
def conv_shift_layer(
    a: LayerOutput,
    b: LayerOutput,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The circular convolution of each row of `a` with its row of `b`, whose size is odd."""
    if b.size % 2 == 0:
        raise ValueError(f"{name!r} needs {b.name!r} to have an odd size, not {b.size}")
    return add_layer(name, "conv_shift", [a, b], layer_attr)


@builds("conv_shift")
def _circular_convolution(layer: Draft) -> None:
    layer.set(layer.inputs(2)[0].size)


@builds("data_norm")
def _data_norm(layer: Draft, data_norm_strategy: str = "z-score") -> None:
    if data_norm_strategy not in _STRATEGIES:
        raise ValueError(f"{layer.name!r}: data_norm_strategy must be one of {_STRATEGIES}")
    layer.set(layer.inputs(1)[0].size, data_norm_strategy=data_norm_strategy)
    [link] = layer.links
    layer.links = [dataclasses.replace(link, options={**link.options, "is_static": True})]
    layer.weights(0, 5, layer.size)
