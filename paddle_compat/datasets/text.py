"""The lines of a text file, whichever system or spreadsheet saved it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from paddle_compat.base.text import Decoder, TextError, printable
from paddle_compat.datasets.source import FormatError, Source

MAX_LINE_LENGTH = 1 << 24


def numbered_lines(source: Source, decoder: Decoder | None = None) -> Iterator[tuple[int, str]]:
    """Each line and its number, from 1. A `decoder` that is given remembers the encoding."""
    for number, line in enumerate(_lines(source, decoder or Decoder(source.name)), 1):
        if "\0" in line:
            raise source.error("expected text, found binary data", number)
        if len(line) > MAX_LINE_LENGTH:
            raise source.error(f"the line has more than {MAX_LINE_LENGTH} characters", number)
        # Files that were joined keep their marks; DOS ended a file with Ctrl-Z.
        yield number, line.lstrip("\ufeff").rstrip("\x1a")


def _pieces(source: Source, decoder: Decoder) -> Iterator[str]:
    with source.open() as stream:
        try:
            yield from decoder.decode(stream)
        except TextError as error:
            raise FormatError(printable(str(error))) from None


def _lines(source: Source, decoder: Decoder) -> Iterator[str]:
    unfinished = ""
    for piece in _pieces(source, decoder):
        *lines, unfinished = (unfinished + piece).split("\n")
        yield from lines
        if len(unfinished) > MAX_LINE_LENGTH:
            break
    if unfinished:
        yield unfinished


def first_lines(source: Source, encoding: str | None = None) -> list[str] | None:
    """Enough lines to tell what kind of text a file is, or None if it is not text."""
    start = next(_pieces(source, Decoder(source.name, encoding, warn=False)))
    if len(re.findall(r"[\x00-\x08\x0e-\x19]", start[:4096])) > 1:
        return None  # One stray byte is better reported with its line.
    return list(islice(filter(str.strip, start.split("\n")), 200))


def quoted(text: str) -> str:
    """`text` for an error message, cut short."""
    return repr(text if len(text) <= 40 else text[:40] + "...")
