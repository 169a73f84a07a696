"""Puts off Ctrl-C until a piece of work is whole."""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]  # Quicker, without the enums.
import functools
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# Launchers deliver one signal twice, and an impatient hand presses twice.
_INSISTING_SECONDS = 1.0


class HeldInterrupt:
    """Within this block Ctrl-C is noted, and it takes effect when the block ends.

    Pressing it again a second later takes effect at once. Only the main thread is ever interrupted.
    """

    _handler: Any = None  # The one that this stands in for.
    _pressed_at: float | None = None
    _is_open = False

    def __enter__(self) -> HeldInterrupt:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and callable(handler := signal.getsignal(signal.SIGINT)):
            self._handler, self._hook = handler, sys.unraisablehook
            signal.signal(signal.SIGINT, self._on_signal)
            sys.unraisablehook = self._on_unraisable
        return self

    def __exit__(self, *error: object) -> None:
        if self._handler is None:
            return
        # The program may have put in its own meanwhile.
        if sys.unraisablehook == self._on_unraisable:
            sys.unraisablehook = self._hook
        if signal.getsignal(signal.SIGINT) == self._on_signal:
            signal.signal(signal.SIGINT, self._handler)
        self._deliver()

    def let_through(self, function: Callable[..., T], *args: Any) -> T:
        """Call the program's own code, which Ctrl-C may interrupt as usual."""
        try:
            self._is_open = True
            self._deliver()
            return function(*args)
        finally:
            self._is_open = False

    def _deliver(self) -> None:
        if self._pressed_at is not None:
            self._pressed_at = None
            self._handler(signal.SIGINT, sys._getframe())

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        now = time.monotonic()
        if self._pressed_at is None:
            self._pressed_at = now
        if self._is_open or now - self._pressed_at > _INSISTING_SECONDS:
            self._deliver()

    def _on_unraisable(self, details: Any) -> None:
        """Python drops an exception that is raised in a finalizer, so note it again."""
        if details.exc_type is KeyboardInterrupt:
            self._pressed_at = time.monotonic()
        else:
            self._hook(details)


def uninterrupted(function: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(function)
    def held(*args: P.args, **options: P.kwargs) -> T:
        with HeldInterrupt():
            return function(*args, **options)

    return held
