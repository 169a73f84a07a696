"""The global generators of `random` and NumPy, from which providers and `map` functions draw."""

from __future__ import annotations

import contextlib
import ctypes
import random
from collections.abc import Iterator
from typing import Any

import numpy as np


def seed(number: int) -> None:
    random.seed(number)
    np.random.seed(number)


def seed_apart(entropy: int) -> None:
    """The two are the same algorithm, so the same seed would give both the same numbers."""
    random.seed(entropy)
    np.random.seed([random.getrandbits(32) for _ in range(4)])


def capture() -> list[Any]:
    return [random.getstate(), np.random.get_state(legacy=False)]


def live_memory() -> list[Any]:
    """Views whose bytes change whenever either generator is drawn from.

    All but the first are NumPy's. Reading them takes a hundredth of `capture`'s time.
    """
    python, numpy = random.random.__self__, np.random.random_sample.__self__  # type: ignore[attr-defined]
    return list(map(_memory_of, (python, numpy, numpy._bit_generator)))


def _memory_of(generator: object) -> Any:
    """These are written in C, and each holds its state in the object itself, after the header."""
    header = object.__basicsize__
    kind: Any = ctypes.c_char * (type(generator).__basicsize__ - header)
    view = kind.from_address(id(generator) + header)
    view.owner = generator
    return view


def restore(state: list[Any]) -> None:
    (version, words, spare), numpy_state = state
    random.setstate((version, tuple(words), spare))
    if isinstance(key := numpy_state["state"].get("key"), np.ndarray):
        # NumPy reads the key word by word, which is five times as fast from a list.
        numpy_state = {**numpy_state, "state": {**numpy_state["state"], "key": key.tolist()}}
    np.random.set_state(numpy_state)


@contextlib.contextmanager
def preserved() -> Iterator[None]:
    state = capture()
    try:
        yield
    finally:
        restore(state)
