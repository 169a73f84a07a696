"""PyTorch's datasets whose items are only rows of tensors, and so can be gathered natively."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from paddle_compat.feeding.column_values import is_instance
from paddle_compat.feeding.columns import ColumnTable

_MODULE = "torch.utils.data"


def table_behind(dataset: Any) -> tuple[ColumnTable | None, np.ndarray | None]:
    """The table whose rows the items are, if any; and for a `Subset`, which rows they are."""
    if isinstance(dataset, ColumnTable):
        return dataset, None
    if _acts_as(dataset, "TensorDataset"):
        return ColumnTable(tuple(dataset.tensors)), None
    if not _acts_as(dataset, "Subset"):
        return None, None
    table, rows = table_behind(dataset.dataset)
    if table is None:
        return None, None
    chosen = np.asarray(dataset.indices)
    is_simple = chosen.ndim == 1 and chosen.size and chosen.dtype.kind == "i"
    if not is_simple or chosen.min() < 0 or chosen.max() >= len(dataset.dataset):
        return None, None  # the dataset itself knows what such indices mean
    return table, chosen.astype(np.int64) if rows is None else rows[chosen]


def _acts_as(dataset: Any, name: str) -> bool:
    """Whether it is of this class, or of a subclass that gives the same items."""
    if not is_instance(dataset, _MODULE, name):
        return False
    base = getattr(sys.modules[_MODULE], name)
    methods = ("__getitem__", "__getitems__", "__len__")
    return all(getattr(type(dataset), each, 0) == getattr(base, each, 0) for each in methods)
