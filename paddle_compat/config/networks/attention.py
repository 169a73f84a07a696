"""Attention: a weighted sum of a sequence's steps, with weights that depend on a state."""

from __future__ import annotations

from paddle_compat.config.activations import (
    BaseActivation,
    SequenceSoftmaxActivation,
    TanhActivation,
)
from paddle_compat.config.attributes import ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.layers.dense import fc_layer
from paddle_compat.config.layers.elementwise import scaling_layer
from paddle_compat.config.layers.mixed import mixed_layer
from paddle_compat.config.layers.products import dot_prod_layer
from paddle_compat.config.layers.projections import full_matrix_projection, identity_projection
from paddle_compat.config.layers.sequences import expand_layer, pooling_layer
from paddle_compat.config.poolings import SumPooling


def _attend(
    name: str, scores: LayerOutput, steps: LayerOutput, attribute: ParameterAttribute | None
) -> LayerOutput:
    softmax = SequenceSoftmaxActivation()
    weights = fc_layer(scores, 1, softmax, f"{name}_softmax", attribute, bias_attr=False)
    weighted = scaling_layer(steps, weights, f"{name}_scaling")
    return pooling_layer(weighted, SumPooling(), f"{name}_pooling")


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
