"""Random numbers for the user's code that depend only on where the feeder is."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from paddle_compat.base import random_state


def generator(*key: object) -> np.random.Generator:
    """`np.random.default_rng(entropy(*key))`, without NumPy's slow way to split a long integer."""
    text = " ".join(map(str, key)).encode()
    words = np.frombuffer(text[::-1] + bytes(-len(text) % 4), "<u4")
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(words)))


def entropy(*key: object) -> int:
    return int.from_bytes(" ".join(map(str, key)).encode(), "big")


def seed_torch(*key: object) -> None:
    if torch_generator := _torch_generator():
        torch_generator.manual_seed(int(generator(*key, "torch").integers(2**63)))


class GlobalSeeding:
    """Seeds `random`, `numpy.random` and PyTorch for one batch after another, within one pass.

    With `only_if_used`, those that the first batch draws nothing from are left alone after it.
    """

    def __init__(self, is_on: bool, only_if_used: bool) -> None:
        self.is_on = is_on
        self._is_probing = only_if_used
        self._seeds_python = self._seeds_torch = True

    @contextmanager
    def seeded(self, key: tuple[object, ...]) -> Iterator[None]:
        """Afterwards the generators have their old states again."""
        with ExitStack() as stack:
            if self._seeds_python:
                stack.enter_context(random_state.seeded(entropy(*key)))
            if self._seeds_torch and (torch_generator := _torch_generator()):
                stack.callback(torch_generator.set_state, torch_generator.get_state())
                seed_torch(*key)
            before = _fingerprints() if self._is_probing else None
            yield
            if before:
                after = _fingerprints()
                self._seeds_python, self._seeds_torch = before[0] != after[0], before[1] != after[1]
                self.is_on = self._seeds_python or self._seeds_torch
                self._is_probing = False


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)


def _fingerprints() -> tuple[bytes, bytes | None]:
    torch_generator = _torch_generator()
    return (
        random_state.fingerprint(),
        torch_generator and torch_generator.get_state().numpy().tobytes(),
    )
