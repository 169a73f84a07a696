"""The whole language: importing this module fills the registry."""

from __future__ import annotations

import importlib
import pkgutil
from typing import Any

from paddle_compat.config import layers, networks, registry
from paddle_compat.config.registry import Entry, Kind

_MODULES = ["statements", "optimizers", "data_sources", "evaluators", "custom_layers"]

for _package in (layers, networks):
    for _module in pkgutil.iter_modules(_package.__path__, f"{_package.__name__}."):
        importlib.import_module(_module.name)
for _name in (*_MODULES, "unsupported"):
    importlib.import_module(f"{__package__}.{_name}")


def entries(*kinds: Kind) -> list[Entry]:
    """The entries of these kinds, or all of them."""
    return [entry for entry in registry.ENTRIES.values() if not kinds or entry.kind in kinds]


def names(*kinds: Kind) -> dict[str, Any]:
    return {entry.name: entry.value for entry in entries(*kinds)}
