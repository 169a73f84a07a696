"""The text file that lists a provider's data files."""

from __future__ import annotations

import os
from pathlib import Path

from paddle_compat.base.text import byte_lines


def read_file_list(path: Path) -> list[str]:
    """One name a line, whatever the line ends. Blank lines and spaces round a name are dropped."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise FileNotFoundError(
            f"the file list {str(path)!r} was not found (the working directory is {Path.cwd()})"
        ) from None
    lines = byte_lines(content)
    if any(b"\0" in line for line in lines):
        raise ValueError(f"the file list {str(path)!r} must be text, with one file name a line")
    names = [line.strip() for line in lines if line.strip()]
    # Projects whose provider makes up its data list one blank name, so that it is called once.
    return [os.fsdecode(name) for name in names or lines]
