"""The user's cache folder, for what can be made again. Nothing is ever written beside a program."""

from __future__ import annotations

import os
from pathlib import Path

from paddle_compat.base import atomic


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "paddle-compat")


def store(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Write an entry that other processes may be reading, and make its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic.new_file(path, mode, durable=False) as file:
        file.write(data)
