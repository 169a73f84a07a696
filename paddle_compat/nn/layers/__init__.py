"""The layers, one family a file. Importing a file registers its layers."""

import importlib
import pkgutil

from paddle_compat.nn.layers.base import LAYERS, Layer

__all__ = ["LAYERS", "Layer"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
