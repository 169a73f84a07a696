"""A layer and evaluators that print what passes through a network, to standard error."""

from __future__ import annotations

import math

from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, add_layer, builds
from paddle_compat.config.evaluators import evaluator_base
from paddle_compat.config.graph import LayerOutput, Layers, layer_list


@define("layer", "print_layer", prefix="print")
def printer_layer(input: Layers, format: str | None = None, name: str = AUTO_NAME) -> None:
    """Print the inputs in every forward pass. `format` has a `%s` for each."""
    add_layer(name, "print", layer_list(name, input), format=format)


@builds("print")
def _print(layer: Draft, format: str | None = None) -> None:
    layer.inputs(1, math.inf)
    lines = [f"layer={each.input_layer_name} %s" for each in layer.config.inputs]
    layer.set(user_arg="\n".join(lines) if format is None else format)


@define("evaluator")
def value_printer_evaluator(input: Layers, name: str = AUTO_NAME) -> None:
    """Print the values, ids and start positions of layers."""
    evaluator_base(input, "value_printer", name=name)


@define("evaluator")
def gradient_printer_evaluator(input: Layers, name: str = AUTO_NAME) -> None:
    """Print the gradients of layers, where they have one."""
    evaluator_base(input, "gradient_printer", name=name)


@define("evaluator")
def maxid_printer_evaluator(
    input: Layers, num_results: int | None = None, name: str = AUTO_NAME
) -> None:
    """Print the `num_results` highest values of each row, with their columns."""
    evaluator_base(input, "max_id_printer", name=name, num_results=num_results)


@define("evaluator")
def maxframe_printer_evaluator(
    input: Layers, num_results: int | None = None, name: str = AUTO_NAME
) -> None:
    """Print the `num_results` highest scores of each sequence, with their steps."""
    evaluator_base(input, "max_frame_printer", name=name, num_results=num_results)


@define("evaluator")
def classification_error_printer_evaluator(
    input: LayerOutput, label: LayerOutput, threshold: float = 0.5, name: str = AUTO_NAME
) -> None:
    """Print the error of each row."""
    kind = "classification_error_printer"
    evaluator_base(input, kind, label, name=name, classification_threshold=threshold)
