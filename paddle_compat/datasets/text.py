"""The lines of a text file, whichever system or spreadsheet saved it."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial

from paddle_compat.datasets.source import Source

MAX_LINE_LENGTH = 1 << 24
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def numbered_lines(source: Source) -> Iterator[tuple[int, str]]:
    """Each line and its number, from 1. Bytes that are not UTF-8 survive as in file names."""
    with source.open() as stream:
        buffered = io.BufferedReader(stream, 1 << 18)
        encoding = _encoding(buffered.peek(4))
        errors = "surrogateescape" if encoding == "utf-8" else "replace"
        text = io.TextIOWrapper(buffered, encoding, errors)
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE_LENGTH + 1), ""), 1):
            line = line.removesuffix("\n")
            if "\0" in line:
                raise source.error("expected text, found binary data", number)
            if len(line) > MAX_LINE_LENGTH:
                raise source.error(f"the line has more than {MAX_LINE_LENGTH} characters", number)
            # Files that were joined keep their marks; DOS ended a file with Ctrl-Z.
            yield number, line.lstrip("\ufeff").rstrip("\x1a")


def looks_like_text(head: bytes) -> bool:
    start = head[:4096].decode(_encoding(head), "replace")
    return re.search(r"[\x00-\x08\x0e-\x19]", start) is None


def as_typed(text: str) -> str:
    """Text from a file that was not UTF-8, read the way Windows would have written it."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="surrogateescape").decode("cp1252", "replace")
    return text


def quoted(text: str) -> str:
    """`text` for an error message, cut short."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def _encoding(head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    zeros = [byte == 0 for byte in head[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    if zeros == [True, False, True, False]:
        return "utf-16-be"
    return "utf-8"
