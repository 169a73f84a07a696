"""Running a config file, and finding the user's own line behind an error."""

from __future__ import annotations

import os
import sysconfig
import traceback
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FrameType
from typing import Any


def _run_as_python3(path: str, namespace: dict[str, Any]) -> None:
    exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), namespace)


# Executes a config file in a namespace. The legacy package puts Python 2 meaning in here.
run_config: Callable[[str, dict[str, Any]], None] = _run_as_python3


def _is_library(filename: str) -> bool:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    folders.append(str(Path(__file__).parent.parent))
    return filename.startswith(("<frozen", *(folder + os.sep for folder in folders)))


def _first_user_line(frames: Iterable[tuple[FrameType, int]]) -> tuple[str, int] | None:
    for frame, line in frames:
        # A config can lie in a library's folder too.
        if "get_config_arg" in frame.f_globals and "__package__" not in frame.f_globals:
            return frame.f_code.co_filename, line
        if not _is_library(frame.f_code.co_filename):
            return frame.f_code.co_filename, line
    return None


def _calling_line() -> tuple[str, int]:
    return _first_user_line(traceback.walk_stack(None)) or ("<config>", 0)


def calling_location() -> str:
    """The innermost line of the user's code that is running now."""
    return "{}, line {}".format(*_calling_line())


def warn(message: str) -> None:
    warnings.warn_explicit(message, UserWarning, *_calling_line())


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
