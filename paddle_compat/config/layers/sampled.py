"""Layers over many classes that score only a few of them for each sample."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from paddle_compat.config.activations import BaseActivation, SigmoidActivation, TanhActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, Link, add_layer, builds
from paddle_compat.config.graph import LayerOutput, Layers, require_size
from paddle_compat.config.layers.costs import add_cost
from paddle_compat.config.layers.dense import weighted
from paddle_compat.config.parameters import BiasOptions, bias_options
from paddle_compat.config.values import positive

Attributes = ParameterAttribute | Sequence[ParameterAttribute] | None


def _class_weights(layer: Draft, inputs: int, classes: int, bias: BiasOptions) -> None:
    for index, link in enumerate(layer.links[:inputs]):
        layer.weights(index, classes, link.layer.size)
    layer.bias(bias, classes)


@define("cost")
def hsigmoid(
    input: Layers,
    label: LayerOutput,
    num_classes: int | None = None,
    name: str = AUTO_NAME,
    bias_attr: BiasAttribute = None,
    param_attr: Attributes = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A classification cost whose time grows with the logarithm of the number of classes."""
    links, bias = [*weighted(name, input, param_attr), Link(label)], bias_options(bias_attr)
    classes = label.size if num_classes is None else num_classes
    return add_cost(name, "hsigmoid", links, None, layer_attr, num_classes=classes, bias=bias)


@builds("hsigmoid")
def _hsigmoid(layer: Draft, num_classes: int, bias: BiasOptions = True) -> None:
    if num_classes < 2:
        raise ValueError(f"{layer.name!r} needs at least 2 classes, not {num_classes}")
    layer.set(1, num_classes=num_classes)
    _class_weights(layer, len(layer.inputs(2, math.inf)) - 1, num_classes - 1, bias)


@define("cost")
def nce_layer(
    input: Layers,
    label: LayerOutput,
    num_classes: int | None = None,
    param_attr: Attributes = None,
    weight: LayerOutput | None = None,
    num_neg_samples: int = 10,
    neg_distribution: Sequence[float] | None = None,
    name: str = AUTO_NAME,
    bias_attr: BiasAttribute = None,
    layer_attr: ExtraLayerAttribute | None = None,
    *,
    act: BaseActivation | None = None,
) -> LayerOutput:
    """Noise-contrastive estimation: the cost of telling the label from classes drawn at random.

    They are drawn by `neg_distribution`, or else evenly. `act` defaults to the sigmoid.
    """
    return add_cost(
        name,
        "nce",
        [*weighted(name, input, param_attr), label],
        weight,
        layer_attr,
        act=act or SigmoidActivation(),
        num_classes=label.size if num_classes is None else num_classes,
        num_neg_samples=num_neg_samples,
        neg_sampling_dist=neg_distribution,
        bias=bias_options(bias_attr),
    )


@builds("nce")
def _nce(
    layer: Draft,
    num_classes: int,
    num_neg_samples: int = 10,
    neg_sampling_dist: Sequence[float] | None = None,
    bias: BiasOptions = True,
) -> None:
    name, (*others, last) = layer.name, layer.inputs(2, math.inf)
    # The legacy rule: of two data layers at the end, a last one of size 1 is the weight.
    has_weight = len(others) > 1 and last.size == 1 and others[-1].layer_type == "data"
    if last.layer_type != "data":
        raise ValueError(f"{name!r} needs its label and its weight to be data layers")
    layer.set(1, num_classes=positive(num_classes, f"{name!r}: num_classes"))
    layer.set(num_neg_samples=positive(num_neg_samples, f"{name!r}: num_neg_samples"))
    layer.set(neg_sampling_dist=neg_sampling_dist)
    chances = layer.config.neg_sampling_dist
    if neg_sampling_dist is not None and not (
        len(chances) == num_classes and min(chances) >= 0 and abs(sum(chances) - 1) < 1e-5
    ):
        raise ValueError(f"{name!r} needs {num_classes} probabilities of noise that add up to 1")
    _class_weights(layer, len(others) - has_weight, num_classes, bias)


@define("layer")
def selective_fc_layer(
    input: Layers,
    size: int,
    select: LayerOutput | None = None,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    pass_generation: bool = False,
    has_selected_colums: bool = True,
    mul_ratio: float = 0.02,
    param_attr: Attributes = None,
    bias_attr: BiasAttribute = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A fully connected layer that computes only the columns in the sparse rows of `select`.

    Without `select` it computes them all. `act` defaults to tanh.
    """
    return add_layer(
        name,
        "selective_fc",
        [*weighted(name, input, param_attr), *([] if select is None else [select])],
        layer_attr,
        act=act or TanhActivation(),
        size=size,
        bias=bias_options(bias_attr),
        selective_fc_pass_generation=pass_generation,
        has_selected_colums=has_selected_colums and select is not None,
        selective_fc_full_mul_ratio=mul_ratio,
    )


@builds("selective_fc")
def _selective_fc(
    layer: Draft,
    bias: BiasOptions = True,
    selective_fc_pass_generation: bool = False,
    has_selected_colums: bool = True,
    selective_fc_full_mul_ratio: float = 0.02,
    selective_fc_parallel_plain_mul_thread_num: int | None = None,
) -> None:
    """The last two keywords tuned the legacy's speed, and have no effect."""
    layer.set(
        selective_fc_pass_generation=selective_fc_pass_generation,
        has_selected_colums=has_selected_colums,
        selective_fc_full_mul_ratio=selective_fc_full_mul_ratio,
        selective_fc_parallel_plain_mul_thread_num=selective_fc_parallel_plain_mul_thread_num,
    )
    inputs = layer.inputs(1 + has_selected_colums, math.inf)
    if has_selected_colums:
        require_size(layer.name, inputs.pop(), layer.size)
    for index, link in enumerate(layer.links):  # The legacy message says so even if it is False.
        is_sparse = link.options.get("format") in ("csr", "csc")
        layer.links[index] = replace(link, options={"is_sparse": is_sparse, **link.options})
    _class_weights(layer, len(inputs), layer.size, bias)


@define("layer")
def sampling_id_layer(
    input: LayerOutput, name: str = AUTO_NAME, layer_attr: ExtraLayerAttribute | None = None
) -> LayerOutput:
    """One id for each row of probabilities, drawn at random by them."""
    return add_layer(name, "sampling_id", [input], layer_attr)


@builds("sampling_id")
def _sampling_id(layer: Draft) -> None:
    layer.set(layer.inputs(1)[0].size)
