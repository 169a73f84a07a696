"""Reading one batch, which may be stored in parts."""

from __future__ import annotations

import os
from itertools import count, takewhile
from typing import Any

import numpy as np

from paddle_compat.datasets import pickled
from paddle_compat.datasets.source import FormatError
from paddle_compat.datasets.unpickle import UnpickleError

Batch = dict[Any, Any]


def load(path: str) -> Batch:
    try:
        return pickled.load_dict(path)
    except FileNotFoundError:
        raise UnpickleError(f"{path}: there is no such file") from None
    except FormatError as error:
        raise UnpickleError(str(error)) from None


def load_batch(path: str, num_vis: int | None, usual_case_axis: int) -> Batch:
    """`path.1`, `path.2` and so on, joined; or `path` if there are no parts."""
    names = list(takewhile(os.path.exists, (f"{path}.{number}" for number in count(1))))
    if len(names) < 2:
        return load(names[0] if names else path)
    parts = {name: load(name) for name in names}
    batch = dict(parts[names[0]])
    data = [pickled.numbers(name, part, "data") for name, part in parts.items()]
    batch["data"] = _join(path, data, num_vis, usual_case_axis)
    if any("labels" in part for part in parts.values()):
        labels = [pickled.numbers(name, part, "labels") for name, part in parts.items()]
        width = None if labels[0].ndim < 2 else 1
        joined = _join(path, labels, width, usual_case_axis)
        batch["labels"] = joined.tolist() if isinstance(batch["labels"], list) else joined
    return batch


def _join(path: str, arrays: list[np.ndarray], dim: int | None, usual_axis: int) -> np.ndarray:
    """Join along the axis of the cases, which is the one whose length is not `dim`."""
    shapes = [array.shape for array in arrays]
    if all(len(shape) == 1 for shape in shapes):
        return np.concatenate(arrays)
    if all(len(shape) == 2 for shape in shapes):
        for wanted in (dim, None):
            for axis in (usual_axis, 1 - usual_axis):
                others = {shape[1 - axis] for shape in shapes}
                if len(others) == 1 and wanted in (None, *others):
                    return np.concatenate(arrays, axis)
    raise FormatError(f"{path}: cannot join parts of the shapes {shapes}")
