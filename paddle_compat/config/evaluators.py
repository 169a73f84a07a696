"""Evaluators: metrics that are summed over batches, and take no part in training."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle_compat.config import messages
from paddle_compat.config.builder import current
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput, Layers, layer_list, require_current
from paddle_compat.config.registry import register
from paddle_compat.config.values import as_list, fill, positive

_CHUNK_SCHEMES = ("plain", "IOB", "IOE", "IOBES")


@register("low-level call")
def Evaluator(name: str, type: str, inputs: str | Sequence[str], **options: Any) -> None:
    """An evaluator over the layers named. `options` are fields of `EvaluatorConfig`."""
    for option in options:
        if option not in messages.EvaluatorConfig.DESCRIPTOR.fields_by_name:
            raise TypeError(f"evaluator {name!r} has no option named {option!r}")
    name, *layers = map(current().full_name, [name, *as_list(inputs)])
    config = fill(messages.EvaluatorConfig(), name=name, type=type, input_layers=layers)
    current().evaluators.append(fill(config, **options))
    current().sub_model.evaluator_names.append(config.name)


@register("evaluator")
def evaluator_base(
    input: Layers,
    type: str,
    label: LayerOutput | None = None,
    weight: LayerOutput | None = None,
    name: str | None = None,
    **options: Any,
) -> None:
    """An evaluator of any type."""
    name = name or current().next_name("evaluator")
    optional = [layer for layer in (label, weight) if layer is not None]
    layers = layer_list(name, [*as_list(input), *optional])
    for layer in layers:
        require_current(name, layer)
    Evaluator(name, type, [layer.name for layer in layers], **options)


@define("evaluator")
def classification_error_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    name: str = AUTO_NAME,
    weight: LayerOutput | None = None,
    top_k: int | None = None,
    threshold: float | None = None,
) -> None:
    """The share of samples whose label is not among the `top_k` highest scores."""
    options: dict[str, Any] = {"top_k": top_k, "classification_threshold": threshold}
    evaluator_base(input, "classification_error", label, weight, name, **options)


@define("evaluator")
def auc_evaluator(
    input: LayerOutput, label: LayerOutput, name: str = AUTO_NAME, weight: LayerOutput | None = None
) -> None:
    """The area under the ROC curve, with the last column as the positive score."""
    evaluator_base(input, "last-column-auc", label, weight, name)


@define("evaluator")
def precision_recall_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    positive_label: int | None = None,
    weight: LayerOutput | None = None,
    name: str = AUTO_NAME,
) -> None:
    """Precision, recall and F1: of `positive_label`, or averaged over all the classes."""
    evaluator_base(input, "precision_recall", label, weight, name, positive_label=positive_label)


@define("evaluator")
def chunk_evaluator(
    input: Layers,
    label: LayerOutput | None = None,
    chunk_scheme: str | None = None,
    num_chunk_types: int | None = None,
    name: str = AUTO_NAME,
    excluded_chunk_types: Sequence[int] | None = None,
) -> None:
    """Precision, recall and F1 over the tagged chunks of sequences.

    Up to release 0.9 there was no `label`, and `input` held both layers.
    """
    if len(as_list(input)) + (label is not None) != 2:
        raise TypeError(f"{name!r} needs a layer of tags and a label")
    if chunk_scheme not in _CHUNK_SCHEMES:
        raise ValueError(f"chunk_scheme must be one of {_CHUNK_SCHEMES}, not {chunk_scheme!r}")
    evaluator_base(
        input,
        "chunk",
        label,
        name=name,
        chunk_scheme=chunk_scheme,
        num_chunk_types=positive(num_chunk_types, f"{name!r}: num_chunk_types"),
        excluded_chunk_types=excluded_chunk_types,
    )


@define("evaluator")
def sum_evaluator(
    input: LayerOutput, name: str = AUTO_NAME, weight: LayerOutput | None = None
) -> None:
    """The sum of a layer's values, for each sample."""
    evaluator_base(input, "sum", weight=weight, name=name)


@define("evaluator")
def column_sum_evaluator(
    input: LayerOutput, name: str = AUTO_NAME, weight: LayerOutput | None = None
) -> None:
    """The mean of a layer's last column."""
    evaluator_base(input, "last-column-sum", weight=weight, name=name)


@define("evaluator")
def pnpair_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    query_id: LayerOutput,
    weight: LayerOutput | None = None,
    name: str = AUTO_NAME,
) -> None:
    """Among the items of each query, the pairs in the right order over those in the wrong one."""
    evaluator_base([input, label, query_id], "pnpair", weight=weight, name=name)


@define("evaluator")
def ctc_error_evaluator(input: LayerOutput, label: LayerOutput, name: str = AUTO_NAME) -> None:
    """The edit distance from the best path to the labels. The last class is the blank."""
    evaluator_base(input, "ctc_edit_distance", label, name=name)


@define("evaluator")
def detection_map_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    overlap_threshold: float = 0.5,
    background_id: int = 0,
    evaluate_difficult: bool = False,
    ap_type: str = "11point",
    name: str = AUTO_NAME,
) -> None:
    """The mean average precision of a `detection_output_layer`, in percent.

    `ap_type` is "11point", as in VOC 2007, or "Integral".
    """
    evaluator_base(
        [input, label],  # The legacy message names the label twice.
        "detection_map",
        label,
        name=name,
        overlap_threshold=overlap_threshold,
        background_id=background_id,
        evaluate_difficult=evaluate_difficult,
        ap_type=ap_type,
    )
