"""Products, distances and similarities between the rows of two layers."""

from __future__ import annotations

from paddle_compat.config.attributes import ExtraLayerAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput, add_layer, require_size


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
    require_size(name, b, a.size * size)
    layer_type = "cos" if size == 1 else "cos_vm"
    return add_layer(name, layer_type, [a, b], size, layer_attr, cos_scale=scale)


@define("layer")
def dot_prod_layer(
    input1: LayerOutput,
    input2: LayerOutput,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The dot product."""
    require_size(name, input2, input1.size)
    return add_layer(name, "dot_prod", [input1, input2], 1, layer_attr)


@define("layer")
def out_prod_layer(
    input1: LayerOutput,
    input2: LayerOutput,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The outer product, flattened."""
    return add_layer(name, "out_prod", [input1, input2], input1.size * input2.size, layer_attr)


@define("layer")
def l2_distance_layer(
    x: LayerOutput,
    y: LayerOutput,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The Euclidean distance."""
    require_size(name, y, x.size)
    return add_layer(name, "l2_distance", [x, y], 1, layer_attr)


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
    require_size(name, vectors, weights.size * size)
    return add_layer(name, "convex_comb", [weights, vectors], size, layer_attr)
