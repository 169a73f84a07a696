"""Errors and warnings that name the line of the user's own code."""

from __future__ import annotations

import os
import sysconfig
import traceback
import warnings
from collections.abc import Iterable
from types import FrameType

from paddle_compat.config.builder import current
from paddle_compat.errors import UnsupportError

# A config's `__name__`. As in the legacy parser, `if __name__ == "__main__"` does not run.
CONFIG_MODULE = "__config__"


def _is_library(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    if module == CONFIG_MODULE:  # a config can lie in a library's folder too
        return False
    folders = [sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")]
    is_installed = frame.f_code.co_filename.startswith(("<frozen", *folders))
    return is_installed or module.startswith("paddle_compat.")


def _first_user_line(frames: Iterable[tuple[FrameType, int]]) -> tuple[str, int] | None:
    for frame, line in frames:
        if not _is_library(frame):
            return frame.f_code.co_filename, line
    return None


def _calling_line() -> tuple[str, int]:
    return _first_user_line(traceback.walk_stack(None)) or ("<config>", 0)


def refuse(what: str) -> None:
    """Raise `UnsupportError`; or, while a config is surveyed, note the user's line and return."""
    found = current().unsupported
    if found is None:
        raise UnsupportError(f"{what} is not supported")
    found.append((what, *_calling_line()))


def warn(message: str) -> None:
    """Warn at the user's line, once for each config."""
    filename, line = _calling_line()
    if (message, filename, line) not in current().warned:
        current().warned.add((message, filename, line))
        warnings.warn_explicit(message, UserWarning, filename, line)


def add_location(error: Exception, fallback: str) -> None:
    """Make the error name the user's file and line, keeping its type and its traceback."""
    if isinstance(error, SyntaxError) or hasattr(error, "_config_location"):
        return
    found = _first_user_line(reversed(list(traceback.walk_tb(error.__traceback__))))
    location = "{}, line {}".format(*found) if found else fallback
    vars(error)["_config_location"] = location
    message = str(error)
    if error.args in ((), (message,)):
        error.args = (f"{location}: {message or type(error).__name__}",)
    if location not in str(error):  # some types, such as OSError, do not print their arguments
        vars(error).setdefault("__notes__", []).append(f"{type(error).__name__} in {location}")
