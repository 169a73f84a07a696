"""CIFAR-10's binary files, and darknet's CSV."""

from __future__ import annotations

import math
import os
import re

import numpy as np

from paddle_compat.base.text import Decoder
from paddle_compat.datasets import cifar
from paddle_compat.datasets.csv_records import records, split_fields, trimmed
from paddle_compat.datasets.source import PathLike, Source
from paddle_compat.datasets.text import numbered_lines, quoted
from paddle_compat.providers._checks import whole
from paddle_compat.providers.darknet._data import adopt, data, is_latest, one_hot

_CLASSES = 10
_SMOOTHING = 0.1
_OTHER_DELIMITER = re.compile(r"\d[;\t][-+]?\d")


def load_cifar10_data(filename: PathLike, *, style: str = "2014") -> data:
    """One file. A byte `v` becomes `(v - 144) / 128`, or `v / 255` in the "latest" style."""
    return _load_cifar([filename], is_latest(style))


def load_all_cifar10(directory: PathLike | None = None, *, style: str = "2014") -> data:
    """The five training files. The "latest" style smooths y to 0.91 and 0.01."""
    latest = is_latest(style)
    if directory is None:
        directory = "data/cifar/cifar-10-batches-bin" if latest else "data/cifar10"
    files = [os.path.join(directory, f"data_batch_{number}.bin") for number in range(1, 6)]
    loaded = _load_cifar(list(files), latest)
    if latest:
        loaded.y.vals[:] = loaded.y.vals.astype(float) * (1 - _SMOOTHING) + _SMOOTHING / _CLASSES
    return loaded


def _load_cifar(files: list[PathLike], latest: bool) -> data:
    pixels, labels = cifar.read_binary("", list(map(Source.of, files)), cifar.CIFAR_10).arrays()
    inputs = pixels.astype(np.float32)
    if not latest:
        inputs -= 144
    inputs /= 255 if latest else 128
    return adopt(inputs, one_hot(np.asarray(labels), _CLASSES))


def load_categorical_data_csv(filename: PathLike, target: int, k: int) -> data:
    """A comma-separated table with no header, whose column `target` holds one of `k` classes.

    Other fields that are empty or not numbers become NaN.
    """
    target, k = whole("target", target), whole("k", k, 1)
    source = Source.of(filename)
    lines = numbered_lines(source, Decoder(source.name, warn=False))  # Text only becomes NaN.
    rows: list[np.ndarray] = []
    labels = []
    used_columns = 0
    for number, text in records(source, lines, ","):
        fields = split_fields(text, ",")
        if not rows and _OTHER_DELIMITER.search(",".join(fields)):
            # Split at its decimal commas, such a table would silently become NaN.
            raise source.error(
                "expected commas between the numbers; read_csv takes semicolons and tabs", number
            )
        if rows and len(fields) != len(rows[0]) + 1:
            raise source.error(f"expected {len(rows[0]) + 1} fields, found {len(fields)}", number)
        used_columns = max(used_columns, len(trimmed(fields)))
        if not 0 <= target < len(fields):
            raise IndexError(
                f"{source.name}, line {number}: there is no column {target} among "
                f"{len(fields)} comma-separated fields"
            )
        field = fields.pop(target)
        if not -1 < (label := _number(field)) < k:
            raise source.error(
                f"expected a class from 0 to {k - 1}, not {quoted(field)} "
                "(the fields are separated by commas, and there is no header)",
                number,
            )
        labels.append(int(label))
        with np.errstate(over="ignore"):
            rows.append(np.array(list(map(_number, fields)), np.float32))
    if not rows:
        raise source.error("the file is empty")
    # Commas at the end of every line start no column.
    return adopt(np.stack([row[: used_columns - 1] for row in rows]), one_hot(np.array(labels), k))


def _number(field: str) -> float:
    try:
        return math.nan if "_" in field else float(field)
    except ValueError:
        return math.nan
