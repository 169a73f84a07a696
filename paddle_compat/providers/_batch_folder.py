"""The folder of pickled batches that fastnet and cuda-convnet both read."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from paddle_compat.datasets import pickled
from paddle_compat.datasets.pickled import CIFAR_SHAPE
from paddle_compat.datasets.source import FormatError, PathLike
from paddle_compat.providers._checks import class_ids, whole

META_FILE = "batches.meta"
CIFAR_SIZE = math.prod(CIFAR_SHAPE)
_BATCH_FILE = re.compile(r"data_batch_(0|[1-9][0-9]*)(?:\.([0-9]+))?")
_OFFICIAL_FILES = (
    "The official CIFAR-10 Python files are laid out differently: "
    "read those with paddle_compat.datasets.read_cifar"
)


def batch_file(folder: PathLike, number: int) -> str:
    return os.path.join(folder, f"data_batch_{number}")


def batch_file_names(folder: PathLike) -> list[str]:
    """`data_batch_N` and its parts `data_batch_N.K`, in numeric order."""
    matches = filter(None, map(_BATCH_FILE.fullmatch, os.listdir(folder)))
    ordered = sorted(matches, key=lambda match: (int(match[1]), int(match[2] or -1)))
    return [match[0] for match in ordered]


def batch_numbers(names: Iterable[str]) -> list[int]:
    return sorted({int(match[1]) for match in map(_BATCH_FILE.fullmatch, names) if match})


def checked_range(batch_range: Iterable[int], place: object) -> list[int]:
    numbers = [whole("a number in batch_range", number) for number in batch_range]
    if not numbers:
        raise ValueError(f"{place}: there are no batches to read")
    return numbers


def mean_image(name: str, meta: dict[Any, Any], key: str, shape: tuple[int, ...]) -> np.ndarray:
    mean = pickled.numbers(name, meta, key)
    if mean.size != math.prod(shape):
        raise FormatError(f"{name}: expected a mean of {math.prod(shape)} values, not {mean.size}")
    return mean.astype(np.float32).reshape(shape)


def cifar_mean(folder: PathLike, meta: dict[Any, Any]) -> np.ndarray:
    """The mean as a float32 column."""
    name = os.path.join(folder, META_FILE)
    if "data_mean" not in meta:
        raise FormatError(f"{name}: there is no 'data_mean'. {_OFFICIAL_FILES}")
    return mean_image(name, meta, "data_mean", (CIFAR_SIZE, 1))


def cifar_cases(name: str, batch: dict[Any, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The pixels `(3072, n)` as they are stored, and the labels `(n,)`."""
    data = pickled.numbers(name, batch, "data")
    if data.ndim != 2 or len(data) != CIFAR_SIZE:
        raise FormatError(
            f"{name}: expected 'data' of shape ({CIFAR_SIZE}, n), with the cases in columns, "
            f"found {data.shape}. {_OFFICIAL_FILES}"
        )
    return data, labels_of(name, batch, data.shape[1])


def labels_of(name: str, batch: dict[Any, Any], cases: int) -> np.ndarray:
    labels = class_ids(f"{name}: 'labels'", pickled.numbers(name, batch, "labels"))
    if len(labels) != cases or not cases:
        raise FormatError(f"{name}: {cases} cases and {len(labels)} labels")
    return labels
