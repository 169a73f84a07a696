"""Finds the parts of a model that cannot be run."""

from __future__ import annotations

from typing import Any

from paddle_compat.nn.evaluators import EVALUATORS
from paddle_compat.nn.groups import PRIVATE_TYPES
from paddle_compat.nn.layers import layer_class


def unsupported_parts(model: Any) -> list[str]:
    """One line for each thing in a `ModelConfig` message that is not supported."""
    parts = []
    if model.type not in ("nn", "recurrent_nn", "multi_nn"):
        parts.append(f"model type {model.type!r}")
    for layer in model.layers:
        kind = None if layer.type in PRIVATE_TYPES else layer_class(layer)
        found = [f"layer type {layer.type!r}"] if kind is None else kind.unsupported(layer)
        parts += [f"{part} (in layer {layer.name!r})" for part in found]
    for parameter in model.parameters:
        if parameter.initial_strategy not in (0, 1):
            strategy = parameter.initial_strategy
            parts.append(f"initial_strategy {strategy} (in parameter {parameter.name!r})")
    for evaluator in model.evaluators:
        if evaluator.type not in EVALUATORS:
            parts.append(f"evaluator type {evaluator.type!r} (in evaluator {evaluator.name!r})")
    return parts
