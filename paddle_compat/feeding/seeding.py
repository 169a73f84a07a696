"""Random numbers for the user's code that depend only on where the feeder is."""

from __future__ import annotations

import ctypes
import operator
import random
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

from paddle_compat import _native
from paddle_compat.base import random_state

T = TypeVar("T")


def generator(*key: object) -> np.random.Generator:
    """The same as `np.random.default_rng(entropy(*key))`, in a fifth of the time."""
    return np.random.Generator(np.random.PCG64(_QuickSeed(_text(key))))  # type: ignore[arg-type]


def entropy(*key: object) -> int:
    return int.from_bytes(_text(key), "big")


def seed_torch(*key: object) -> None:
    if torch_generator := _torch_generator():
        torch_generator.manual_seed(int(_native.seed_words(_text((*key, "torch")))[0]))


def _text(key: tuple[object, ...]) -> bytes:
    return ("%s " * len(key) % key)[:-1].encode()  # twice as fast as `join` and `str`


class _QuickSeed(np.random.bit_generator.ISpawnableSeedSequence):
    """Stands for a `SeedSequence`, which is made only if more is asked than PCG64's seed."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    @cached_property
    def _whole(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(int.from_bytes(self._key, "big"))

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if n_words == 4 and dtype is np.uint64:
            return _native.seed_words(self._key)
        return self._whole.generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return self._whole.spawn(n_children)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._whole, name)

    def __reduce__(self) -> Any:
        return self._whole.__reduce__()


class GlobalSeeding:
    """Seeds `random`, `numpy.random` and PyTorch for one batch after another, within one pass.

    With `only_if_used`, those that the first batch draws nothing from are left alone after it.
    With `may_repeat` too, a later batch that does draw is made again, seeded like all after it.
    """

    # NumPy's global state when it was last asked for, after the memory that held it.
    _numpy_state: ClassVar[tuple[bytes, Any]] = b"", None

    def __init__(self, is_on: bool, only_if_used: bool, may_repeat: bool = False) -> None:
        self.is_on = is_on
        self._is_probing = is_on and only_if_used
        self._is_watching = self._is_probing and may_repeat
        self._seeds_python = self._seeds_torch = is_on
        self._memory = random_state.live_memory() if self._is_probing else []

    def call(self, key: tuple[object, ...], work: Callable[..., T], *arguments: Any) -> T:
        """`work(*arguments)`. Afterwards the generators have their old states again."""
        if self.is_on:
            return self._seeded(key, work, arguments)
        if not self._is_watching:
            return work(*arguments)
        before = self._states()
        result = work(*arguments)
        if self._states() == before:
            return result
        self.is_on = self._seeds_python = self._seeds_torch = True
        return self._seeded(key, work, arguments)

    def _seeded(self, key: tuple[object, ...], work: Callable[..., T], arguments: Any) -> T:
        with ExitStack() as stack:
            if self._seeds_python:
                stack.callback(random_state.restore, self._captured())
                random_state.seed_apart(entropy(*key))
            if self._seeds_torch and (torch_generator := _torch_generator()):
                stack.callback(torch_generator.set_state, torch_generator.get_state())
                seed_torch(*key)
            if not self._is_probing:
                return work(*arguments)
            before = self._states()
            result = work(*arguments)
            used = list(map(operator.ne, before, self._states()))
            self.is_on, self._is_probing = any(used), False
            if not self._is_watching:
                self._seeds_python, self._seeds_torch = used
            return result

    def _captured(self) -> list[Any]:
        """Like `random_state.capture`, most of whose time goes on a state that seldom changes."""
        memory = b"".join(random_state.live_memory()[1:])
        seen, state = self._numpy_state
        if memory != seen or state["bit_generator"] != "MT19937":
            state = np.random.get_state(legacy=False)
            GlobalSeeding._numpy_state = memory, state
        return [random.getstate(), state]

    def _states(self) -> tuple[bytes, bytes | None]:
        """Of `random` and NumPy together, and of PyTorch; good only for comparing."""
        torch_generator = _torch_generator()
        return b"".join(self._memory), torch_generator and _bytes_of(torch_generator.get_state())


def _bytes_of(tensor: Any) -> bytes:
    return ctypes.string_at(tensor.data_ptr(), tensor.nbytes)


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)
