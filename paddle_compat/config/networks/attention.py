"""Attention: a weighted sum of a sequence's steps, with weights that depend on a state."""

from __future__ import annotations

import math

from paddle_compat.config.activations import (
    BaseActivation,
    SequenceSoftmaxActivation,
    TanhActivation,
)
from paddle_compat.config.attributes import ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.layers.dense import fc_layer
from paddle_compat.config.layers.elementwise import scaling_layer, slope_intercept_layer
from paddle_compat.config.layers.mixed import mixed_layer
from paddle_compat.config.layers.products import dot_prod_layer
from paddle_compat.config.layers.projections import full_matrix_projection, identity_projection
from paddle_compat.config.layers.sequences import expand_layer, pooling_layer
from paddle_compat.config.layers.shapes import concat_layer
from paddle_compat.config.poolings import SumPooling


def _attend(
    name: str,
    scores: LayerOutput,
    steps: LayerOutput,
    attribute: ParameterAttribute | None,
    suffix: str = "",
) -> LayerOutput:
    softmax = SequenceSoftmaxActivation()
    weights = fc_layer(scores, 1, softmax, f"{name}_softmax{suffix}", attribute, bias_attr=False)
    weighted = scaling_layer(steps, weights, f"{name}_scaling{suffix}")
    return pooling_layer(weighted, SumPooling(), f"{name}_pooling{suffix}")


@define("network")
def simple_attention(
    encoded_sequence: LayerOutput,
    encoded_proj: LayerOutput,
    decoder_state: LayerOutput,
    transform_param_attr: ParameterAttribute | None = None,
    softmax_param_attr: ParameterAttribute | None = None,
    weight_act: BaseActivation | None = None,
    name: str = AUTO_NAME,
) -> LayerOutput:
    """Additive attention: steps are scored by `weight_act(encoded_proj + decoder_state W)`."""
    size = encoded_proj.size
    projection = full_matrix_projection(decoder_state, param_attr=transform_param_attr)
    query = mixed_layer(size, projection, f"{name}_transform")
    queries = expand_layer(query, encoded_sequence, f"{name}_expand")
    terms = [identity_projection(queries), identity_projection(encoded_proj)]
    scores = mixed_layer(size, terms, f"{name}_combine", weight_act or TanhActivation())
    return _attend(name, scores, encoded_sequence, softmax_param_attr)


@define("network")
def dot_product_attention(
    encoded_sequence: LayerOutput,
    attended_sequence: LayerOutput,
    transformed_state: LayerOutput,
    softmax_param_attr: ParameterAttribute | None = None,
    name: str = AUTO_NAME,
) -> LayerOutput:
    """Attention that scores steps by the dot product of `encoded_sequence` with the state."""
    queries = expand_layer(transformed_state, encoded_sequence, f"{name}_expand")
    scores = dot_prod_layer(queries, encoded_sequence, f"{name}_dot-product")
    return _attend(name, scores, attended_sequence, softmax_param_attr)


@define("network")
def multi_head_attention(
    query: LayerOutput,
    key: LayerOutput,
    value: LayerOutput,
    key_proj_size: int,
    value_proj_size: int,
    head_num: int,
    attention_type: str,
    softmax_param_attr: ParameterAttribute | None = None,
    name: str = AUTO_NAME,
) -> LayerOutput:
    """`head_num` attentions side by side, each over its own projections of the three inputs."""
    kinds = ("dot-product attention", "additive attention")
    if attention_type not in kinds:
        raise ValueError(f"{name!r}: attention_type must be one of {kinds}, not {attention_type!r}")

    def projected(layer: LayerOutput, size: int, role: str) -> LayerOutput:
        return mixed_layer(size * head_num, full_matrix_projection(layer), f"{name}_{role}_proj")

    def part(layer: LayerOutput, head: int) -> LayerOutput:
        size = layer.size // head_num
        return mixed_layer(size, identity_projection(layer, size * head, size))

    queries = expand_layer(projected(query, key_proj_size, "query"), key)
    keys, values = projected(key, key_proj_size, "key"), projected(value, value_proj_size, "value")
    heads = []
    for head in range(head_num):
        own_queries, own_keys, own_values = (part(each, head) for each in (queries, keys, values))
        if attention_type == "additive attention":
            terms = [identity_projection(own_queries), identity_projection(own_keys)]
            scores = mixed_layer(key_proj_size, terms, f"{name}_combine_{head}", TanhActivation())
        else:
            scores = slope_intercept_layer(
                dot_prod_layer(own_queries, own_keys, f"{name}_dot-product_{head}"),
                name=f"{name}_dot-product_scaling_{head}",
                slope=math.sqrt(1.0 / key_proj_size),
            )
        heads.append(_attend(name, scores, own_values, softmax_param_attr, f"_{head}"))
    return concat_layer(heads)
