"""`paddle.v2.dataset`: readers of public data sets, which are fetched on first use."""

from __future__ import annotations

import importlib
from types import ModuleType

from paddle_compat.legacy.names import NOT_BUILT
from paddle_compat.legacy.v2.dataset import cifar, common, imdb, imikolov, mnist, uci_housing

__all__ = ["cifar", "common", "imdb", "imikolov", "mnist", "uci_housing"]


def __getattr__(name: str) -> ModuleType:
    if f"paddle.v2.dataset.{name}" in NOT_BUILT:
        return importlib.import_module(f"paddle.v2.dataset.{name}")
    raise AttributeError(f"module 'paddle.v2.dataset' has no attribute {name!r}")
