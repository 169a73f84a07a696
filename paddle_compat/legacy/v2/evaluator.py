"""The evaluators, without their suffix: `classification_error`, `auc`..."""

from paddle_compat.legacy.v2._views import view

__getattr__, __dir__ = view(
    "evaluator", ["evaluator"], lambda name: name.removesuffix("_evaluator")
)
