"""The names of `paddle.trainer.PyDataProvider2`."""

from __future__ import annotations

from paddle_compat.feeding import input_types
from paddle_compat.feeding.input_types import *  # noqa: F403
from paddle_compat.feeding.provider.declaration import CacheType, provider
from paddle_compat.feeding.provider.wrapper import (
    DenseSlot,
    IndexSlot,
    SparseNonValueSlot,
    SparseValueSlot,
)

__all__ = [
    "CacheType",
    "DenseSlot",
    "IndexSlot",
    "SparseNonValueSlot",
    "SparseValueSlot",
    "provider",
]
__all__ += input_types.__all__
