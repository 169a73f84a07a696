"""Costs. Each gives one value for each sample; `coeff` scales its gradient."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddle_compat.config import source
from paddle_compat.config.activations import SoftmaxActivation
from paddle_compat.config.attributes import ExtraLayerAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, Link, add_layer, builds
from paddle_compat.config.evaluators import classification_error_evaluator
from paddle_compat.config.graph import LayerOutput, Layers, layer_list, require_size
from paddle_compat.config.values import as_list

EvaluatorFunction = Callable[..., None]


def add_cost(
    name: str,
    cost_type: str,
    layers: Sequence[LayerOutput | Link],
    weight: LayerOutput | None,
    extra: ExtraLayerAttribute | None,
    **fields: Any,
) -> LayerOutput:
    if extra is not None and set(extra.attr) - {"device"}:
        source.refuse(f"{extra} on the cost {name!r}")
    if weight is not None:
        require_size(name, weight, 1)
        layers = [*layers, weight]
    return add_layer(name, cost_type, layers, extra, **fields)


# The fewest and the most inputs of the costs that have no options of their own.
_INPUT_COUNTS = {
    "multi-class-cross-entropy": (2, 3),
    "multi_binary_label_cross_entropy": (2, 3),
    "square_error": (2, 3),
    "smooth_l1": (2, 3),
    "huber_classification": (2, 3),
    "rank-cost": (3, 4),
    "sum_cost": (1, 1),
    "soft_binary_class_cross_entropy": (2, 3),
    "auc-validation": (2, 3),
    "pnpair-validation": (3, 4),
}


@builds(*_INPUT_COUNTS)
def _cost(layer: Draft) -> None:
    layer.inputs(*_INPUT_COUNTS[layer.config.type])
    layer.set(1, coeff=layer.config.coeff)


@builds("huber_regression")
def _huber_regression(layer: Draft, delta: float = 1.0) -> None:
    layer.inputs(2)
    layer.set(1, coeff=layer.config.coeff, delta=delta)


@builds("multi_class_cross_entropy_with_selfnorm")
def _self_normalising(layer: Draft, softmax_selfnorm_alpha: float = 0.1) -> None:
    layer.inputs(2, 3)
    layer.set(softmax_selfnorm_alpha=softmax_selfnorm_alpha)  # the legacy message has no size


@define("cost", prefix="cost")
def classification_cost(
    input: LayerOutput,
    label: LayerOutput,
    weight: LayerOutput | None = None,
    name: str = AUTO_NAME,
    evaluator: EvaluatorFunction | Sequence[EvaluatorFunction] = classification_error_evaluator,
    layer_attr: ExtraLayerAttribute | None = None,
    coeff: float = 1.0,
    *,
    top_k: int | None = None,
) -> LayerOutput:
    """Cross entropy on a softmax layer, with an evaluator: by default, the error rate."""
    if not isinstance(input.activation, SoftmaxActivation):
        raise ValueError(f"{name!r} needs {input.name!r} to have act=SoftmaxActivation()")
    if label.layer_type != "data":
        raise ValueError(f"{name!r} needs its label {label.name!r} to be a data layer")
    evaluators = [] if evaluator is None else as_list(evaluator)
    if not all(map(callable, evaluators)):
        raise TypeError(f"{name!r}: evaluator must be an evaluator function, not {evaluator!r}")
    cost = cross_entropy(input, label, name, coeff, weight, layer_attr)
    options = {} if top_k is None else {"top_k": top_k}
    for declare in evaluators:
        declare(name=declare.__name__, input=input, label=label, weight=weight, **options)
    return cost


@define("cost")
def cross_entropy(
    input: Layers,
    label: Layers,
    name: str = AUTO_NAME,
    coeff: float = 1.0,
    weight: LayerOutput | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """`-log(input[label])`."""
    layers = layer_list(name, input) + layer_list(name, label)
    return add_cost(name, "multi-class-cross-entropy", layers, weight, layer_attr, coeff=coeff)


@define("cost")
def cross_entropy_with_selfnorm(
    input: LayerOutput,
    label: LayerOutput,
    name: str = AUTO_NAME,
    coeff: float = 1.0,
    softmax_selfnorm_alpha: float = 0.1,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Cross entropy on unnormalised scores, with a penalty that draws their sum to 1."""
    return add_cost(
        name,
        "multi_class_cross_entropy_with_selfnorm",
        [input, label],
        None,
        layer_attr,
        coeff=coeff,
        softmax_selfnorm_alpha=softmax_selfnorm_alpha,
    )


@define("cost")
def multi_binary_label_cross_entropy(
    input: LayerOutput,
    label: LayerOutput,
    name: str = AUTO_NAME,
    coeff: float = 1.0,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Binary cross entropy, summed over the columns of a sigmoid layer."""
    cost_type = "multi_binary_label_cross_entropy"
    return add_cost(name, cost_type, [input, label], None, layer_attr, coeff=coeff)


@define("cost", "regression_cost", "mse_cost")
def square_error_cost(
    input: Layers,
    label: Layers,
    weight: LayerOutput | None = None,
    name: str = AUTO_NAME,
    coeff: float = 1.0,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The sum of the squared differences."""
    layers = layer_list(name, input) + layer_list(name, label)
    return add_cost(name, "square_error", layers, weight, layer_attr, coeff=coeff)


@define("cost")
def smooth_l1_cost(
    input: LayerOutput,
    label: LayerOutput,
    name: str = AUTO_NAME,
    coeff: float = 1.0,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Quadratic in differences below 1, and linear above."""
    require_size(name, label, input.size)
    return add_cost(name, "smooth_l1", [input, label], None, layer_attr, coeff=coeff)


@define("cost")
def huber_regression_cost(
    input: LayerOutput,
    label: LayerOutput,
    name: str = AUTO_NAME,
    delta: float = 1.0,
    coeff: float = 1.0,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Quadratic in differences below `delta`, and linear above."""
    layers = [input, label]
    return add_cost(name, "huber_regression", layers, None, layer_attr, delta=delta, coeff=coeff)


@define("cost", "huber_cost")
def huber_classification_cost(
    input: LayerOutput,
    label: LayerOutput,
    name: str = AUTO_NAME,
    coeff: float = 1.0,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The modified Huber loss of one score, against a label of 0 or 1."""
    require_size(name, input, 1)
    return add_cost(name, "huber_classification", [input, label], None, layer_attr, coeff=coeff)


@define("cost")
def rank_cost(
    left: LayerOutput,
    right: LayerOutput,
    label: LayerOutput,
    weight: LayerOutput | None = None,
    name: str = AUTO_NAME,
    coeff: float = 1.0,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The pairwise logistic loss; `label` is the chance that `left` ranks above `right`."""
    layers = [left, right, label]
    for layer in layers:
        require_size(name, layer, 1)
    return add_cost(name, "rank-cost", layers, weight, layer_attr, coeff=coeff)


@define("cost")
def sum_cost(
    input: LayerOutput, name: str = AUTO_NAME, layer_attr: ExtraLayerAttribute | None = None
) -> LayerOutput:
    """The sum of the input's values."""
    return add_cost(name, "sum_cost", [input], None, layer_attr, coeff=1.0)
