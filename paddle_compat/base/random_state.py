"""The global generators of `random` and NumPy, from which old providers draw."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np


def seed(number: int) -> None:
    random.seed(number)
    np.random.seed(number)


def capture() -> list[Any]:
    return [random.getstate(), np.random.get_state(legacy=False)]


def restore(state: list[Any]) -> None:
    (version, words, spare), numpy_state = state
    random.setstate((version, tuple(words), spare))
    np.random.set_state(numpy_state)


@contextlib.contextmanager
def preserved() -> Iterator[None]:
    state = capture()
    try:
        yield
    finally:
        restore(state)
