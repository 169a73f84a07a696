"""The global generators of `random` and NumPy, from which providers and `map` functions draw."""

from __future__ import annotations

import contextlib
import pickle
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


def fingerprint() -> bytes:
    """Changes whenever either generator is drawn from."""
    return pickle.dumps(capture())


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


@contextlib.contextmanager
def seeded(entropy: int) -> Iterator[None]:
    """Seeds both generators for a while, and then gives them their old state back."""
    with preserved():
        seed_apart(entropy)
        yield
