"""Readers of arrays and text files."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from paddle_compat.errors import UnsupportError
from paddle_compat.feeding.decorators import Reader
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


def recordio(*args: Any, **options: Any) -> Reader:
    raise UnsupportError("recordio is not supported: RecordIO files cannot be read")


def cloud_reader(*args: Any, **options: Any) -> Reader:
    raise UnsupportError("cloud_reader is not supported: split the data with Feeder(shard=...)")
