"""The linear-chain conditional random field."""

from __future__ import annotations

from paddle_compat.config.attributes import ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput, Link, add_layer, require_size
from paddle_compat.config.parameters import weights


def _scores(name: str, input: LayerOutput, size: int, attribute: ParameterAttribute | None) -> Link:
    """The tag scores. The weights are a row of start scores, one of ends, and the transitions."""
    require_size(name, input, size)
    return Link(input, weights(attribute, size + 2, size))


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
    links = [_scores(name, input, size, param_attr), Link(label)]
    if weight is not None:
        links.append(Link(weight))
    output = add_layer(name, "crf", links, size, layer_attr, coeff=coeff)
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
    links = [_scores(name, input, size, param_attr)]
    if label is not None:
        links.append(Link(label))
    output = add_layer(name, "crf_decoding", links, size, layer_attr)
    output.size = 1
    return output
