"""The evaluators, one family a file. Importing a file registers its evaluators."""

from paddle_compat.nn.evaluators import auc, chunks, means, precision_recall, text_printer  # noqa: F401
from paddle_compat.nn.evaluators.base import EVALUATORS, Metric

__all__ = ["EVALUATORS", "Metric"]
