"""Where the values of a sparsely stored weight matrix lie.

A pattern is the whole numbers that follow the values in the parameter's file. For `csr` they are
the start of each row and then each value's column. For `csc` they are each value's row and then the
start of each column.
"""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np

MOST_CELLS = 2**31 - 1


def is_stored(config: Any) -> bool:
    """With `need_compact` the file is dense, and its zeros give the pattern."""
    return bool(config.is_sparse and not config.need_compact)


def _lines(config: Any) -> tuple[int, int]:
    """How many rows (`csr`) or columns (`csc`) there are, and how long each is."""
    dims = tuple(config.dims)
    if len(dims) != 2 or not 0 < config.size <= dims[0] * dims[1] <= MOST_CELLS:
        raise ValueError(
            f"the sparse parameter {config.name!r} has {config.size} values in shape {list(dims)}; "
            f"they must fit a matrix of up to {MOST_CELLS:,} cells"
        )
    return dims if config.format == "csr" else dims[::-1]


def length(config: Any) -> int:
    return int(config.size + _lines(config)[0] + 1)


def drawn(config: Any) -> np.ndarray:
    """Random places, spread evenly over the lines. The parameter's name is the seed."""
    count, span = _lines(config)
    generator = np.random.default_rng(zlib.crc32(config.name.encode()))
    starts = np.arange(count + 1) * config.size // count
    picks = [np.sort(generator.choice(span, each, replace=False)) for each in np.diff(starts)]
    parts = [starts, *picks] if config.format == "csr" else [*picks, starts]
    return np.concatenate(parts).astype(np.int32)


def cells(config: Any, pattern: np.ndarray) -> np.ndarray:
    """The index of each value in the flat dense matrix."""
    count, span = _lines(config)
    if by_rows := config.format == "csr":
        starts, picks = np.split(pattern.astype(np.int64), [count + 1])
    else:
        picks, starts = np.split(pattern.astype(np.int64), [config.size])
    if starts[0] or starts[-1] != config.size or (np.diff(starts) < 0).any():
        raise ValueError(f"its start positions do not rise from 0 to {config.size}")
    lines = np.repeat(np.arange(count), np.diff(starts))
    found = lines * span + picks if by_rows else picks * count + lines
    if picks.min() < 0 or picks.max() >= span or len(np.unique(found)) < len(found):
        raise ValueError(f"it has an index twice, or outside 0 to {span - 1}")
    return found


def dense(config: Any, values: np.ndarray, pattern: np.ndarray | None) -> np.ndarray:
    """The flat matrix with its zeros."""
    if pattern is None:
        return values
    flat = np.zeros(config.dims[0] * config.dims[1], np.float32)
    flat[cells(config, pattern)] = values.ravel()
    return flat


def make_dense(model: Any) -> None:
    """Change a `ModelConfig` to take what `dense` gives."""
    for config in filter(is_stored, model.parameters):
        config.size = config.dims[0] * config.dims[1]
        config.need_compact = True
