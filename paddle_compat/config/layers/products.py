"""Products, distances and similarities between the rows of two layers."""

from __future__ import annotations

from paddle_compat.config.attributes import ExtraLayerAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, add_layer, builds
from paddle_compat.config.graph import LayerOutput, require_size


@define("layer")
def cos_sim(
    a: LayerOutput,
    b: LayerOutput,
    scale: float = 1,
    size: int = 1,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """`scale` times the cosine between `a` and each of the `size` vectors that `b` holds."""
    layer_type = "cos" if size == 1 else "cos_vm"
    return add_layer(name, layer_type, [a, b], layer_attr, size=size, cos_scale=scale)


@builds("cos", "cos_vm")
def _cosine(layer: Draft, cos_scale: float = 1.0) -> None:
    a, b = layer.inputs(2)
    layer.set(1 if layer.config.type == "cos" else layer.size, cos_scale=cos_scale)
    require_size(layer.name, b, a.size * layer.size)


@define("layer")
def dot_prod_layer(
    input1: LayerOutput,
    input2: LayerOutput,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The dot product."""
    return add_layer(name, "dot_prod", [input1, input2], layer_attr)


@define("layer")
def out_prod_layer(
    input1: LayerOutput,
    input2: LayerOutput,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The outer product, flattened."""
    return add_layer(name, "out_prod", [input1, input2], layer_attr)


@builds("out_prod")
def _outer_product(layer: Draft) -> None:
    a, b = layer.inputs(2)
    layer.set(a.size * b.size)


@define("layer")
def l2_distance_layer(
    x: LayerOutput,
    y: LayerOutput,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The Euclidean distance."""
    return add_layer(name, "l2_distance", [x, y], layer_attr)


@builds("dot_prod", "l2_distance")
def _one_value_a_pair(layer: Draft) -> None:
    a, b = layer.inputs(2)
    require_size(layer.name, b, a.size)
    layer.set(1)


@define("layer", "convex_comb_layer")
def linear_comb_layer(
    weights: LayerOutput,
    vectors: LayerOutput,
    size: int | None = None,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The weighted sum of the vectors of length `size` that `vectors` holds."""
    size = size or max(vectors.size // weights.size, 1)
    return add_layer(name, "convex_comb", [weights, vectors], layer_attr, size=size)


@builds("convex_comb")
def _combination(layer: Draft) -> None:
    weights, vectors = layer.inputs(2)
    require_size(layer.name, vectors, weights.size * layer.size)
