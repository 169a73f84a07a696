"""The text file that lists a provider's data files."""

from __future__ import annotations

import codecs
import os
from pathlib import Path


def read_file_list(path: Path) -> list[str]:
    """One name a line, whatever the line ends. Blank lines and spaces round a name are dropped."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise FileNotFoundError(
            f"the file list {str(path)!r} was not found (the working directory is {Path.cwd()})"
        ) from None
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", "replace").encode()
    if b"\0" in content:
        raise ValueError(f"the file list {str(path)!r} must be text, with one file name a line")
    lines = content.removeprefix(codecs.BOM_UTF8).splitlines()
    names = [line.strip() for line in lines if line.strip()]
    # Projects whose provider makes up its data list one blank name, so that it is called once.
    return [os.fsdecode(name) for name in names or lines]
