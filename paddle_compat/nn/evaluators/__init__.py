"""The evaluators, one family a file. Importing a file registers its evaluators."""

import importlib
import pkgutil

from paddle_compat.nn.evaluators.base import EVALUATORS, Metric

__all__ = ["EVALUATORS", "Metric"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
