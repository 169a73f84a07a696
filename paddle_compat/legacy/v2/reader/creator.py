"""Readers of arrays and text files."""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from paddle_compat.errors import UnsupportError
from paddle_compat.feeding.decorators import Reader, buffered
from paddle_compat.legacy.v2 import _recordio
from paddle_compat.python2.marks import is_translated

__all__ = ["cloud_reader", "np_array", "recordio", "text_file"]


def np_array(x: np.ndarray) -> Reader:
    """The rows of an array."""

    def read() -> Iterator[Any]:
        yield from x if np.ndim(x) else [x]

    return read


def text_file(path: str | os.PathLike[str]) -> Reader:
    """The lines of a UTF-8 file, without their ends. A Python 2 program gets them as stored."""
    form: dict[str, Any] = {"encoding": "utf-8-sig"}
    if is_translated(sys._getframe(1).f_code):
        form = {"encoding": "ascii", "errors": "surrogateescape", "newline": "\n"}

    def read() -> Iterator[str]:
        with open(path, **form) as lines:
            for line in lines:
                yield line.removesuffix("\n")

    return read


def recordio(paths: str | Sequence[str], buf_size: int = 100) -> Reader:
    """The pickled samples in RecordIO files. `paths` are patterns, in a list or between commas."""

    def read() -> Iterator[Any]:
        from paddle_compat.python2.stdlib import pickles

        for pattern in paths.split(",") if isinstance(paths, str) else paths:
            if not (found := sorted(glob.glob(pattern))):
                raise FileNotFoundError(f"no file matches {pattern!r}")
            for path in found:
                yield from map(pickles.loads, _recordio.read(path))

    return buffered(read, buf_size)


def cloud_reader(*args: Any, **options: Any) -> Reader:
    raise UnsupportError("cloud_reader is not supported: it needs v2.master. Use Feeder(shard=...)")
