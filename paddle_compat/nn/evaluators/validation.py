"""The evaluators behind the validation layers. As in the legacy, they show only in the log."""

from __future__ import annotations

from typing import Any

from paddle_compat.nn.evaluators.auc import Auc
from paddle_compat.nn.evaluators.ranking import PairRatio


class AucValidation(Auc, types=["auc-validation"]):
    def names(self) -> list[str]:
        return []


class PairValidation(PairRatio, types=["pnpair-validation"]):
    def names(self) -> list[str]:
        return []


def evaluator_configs(model: Any) -> list[Any]:
    """Those of a `ModelConfig`, and one for each of its validation layers."""
    implied = type(model)().evaluators
    for layer in model.layers:
        if layer.type.endswith("-validation"):
            inputs = [each.input_layer_name for each in layer.inputs]
            implied.add(name=layer.name, type=layer.type, input_layers=inputs)
    return [*model.evaluators, *implied]
