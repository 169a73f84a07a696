"""The linear-chain conditional random field."""

from __future__ import annotations

from paddle_compat.config.attributes import ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, Link, add_layer, builds
from paddle_compat.config.graph import LayerOutput, require_size
from paddle_compat.config.parameters import (
    options_of,
)


@builds("crf", "crf_decoding")
def _crf(layer: Draft) -> None:
    """The weights are a row of start scores, one of end scores, and the transitions."""
    is_cost = layer.config.type == "crf"
    scores, *_ = layer.inputs(2, 3) if is_cost else layer.inputs(1, 2)
    require_size(layer.name, scores, layer.size)
    layer.weights(0, layer.size + 2, layer.size)
    if is_cost:
        layer.set(coeff=layer.config.coeff)


@define("cost")
def crf_layer(
    input: LayerOutput,
    label: LayerOutput,
    size: int | None = None,
    weight: LayerOutput | None = None,
    param_attr: ParameterAttribute | None = None,
    name: str = AUTO_NAME,
    coeff: float = 1.0,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The negative log likelihood of each sequence of tags."""
    size = size or input.size
    require_size(name, label, size)
    links = [Link(input, options_of(param_attr)), Link(label)]
    if weight is not None:
        links.append(Link(weight))
    output = add_layer(name, "crf", links, layer_attr, size=size, coeff=coeff)
    output.size = 1  # the message's size is the number of tags
    return output


@define("layer")
def crf_decoding_layer(
    input: LayerOutput,
    size: int,
    label: LayerOutput | None = None,
    param_attr: ParameterAttribute | None = None,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The likeliest tags, as ids. With a `label`, the values are 1 where they are wrong."""
    links = [Link(input, options_of(param_attr))]
    if label is not None:
        links.append(Link(label))
    output = add_layer(name, "crf_decoding", links, layer_attr, size=size)
    output.size = 1
    return output
