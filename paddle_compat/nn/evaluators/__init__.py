"""The evaluators, one family a file. Importing a file registers its evaluators."""

from paddle_compat.nn.evaluators import (  # noqa: F401
    auc,
    chunks,
    detection,
    edits,
    means,
    precision_recall,
    printers,
    ranking,
    text_printer,
    validation,
)
from paddle_compat.nn.evaluators.base import EVALUATORS, Metric

__all__ = ["EVALUATORS", "Metric"]
