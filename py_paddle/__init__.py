"""The legacy entry point. Importing it also makes `paddle` mean the legacy interface."""

from __future__ import annotations

import importlib
from typing import Any

import _paddle_compat_hook

__all__ = [
    "DataProviderConverter",
    "DataProviderWrapperConverter",
    "loadParameterFile",
    "paddle",
    "swig_paddle",
]

_HOMES = {
    "DataProviderConverter": "py_paddle.dataprovider_converter",
    "DataProviderWrapperConverter": "py_paddle.util",
    "loadParameterFile": "py_paddle.util",
}

_paddle_compat_hook.shadow()


def __getattr__(name: str) -> Any:
    if name in ("swig_paddle", "util", "dataprovider_converter"):
        return importlib.import_module(f"py_paddle.{name}")
    if name == "paddle":
        return importlib.import_module(name)
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'py_paddle' has no attribute {name!r}")
