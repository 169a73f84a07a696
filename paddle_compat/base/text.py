"""Bytes as text, and users' text as something that is safe to print."""

from __future__ import annotations

import codecs
import io
import os
import warnings
from collections.abc import Iterator
from typing import Any

_PIECE_BYTES = 1 << 18
_WINDOWS = "cp1252"
_NARROW = ["utf_8", _WINDOWS]
_WIDE = [f"utf_{bits}{order}" for bits in (16, 32) for order in ("", "_le", "_be")]


class TextError(ValueError):
    """A file's bytes are not text in the encoding that was given or found."""


class Decoder:
    """Turns one file's bytes into text, as often as the file is read.

    Without an `encoding`, the file is in a Unicode encoding, or else in Windows-1252. Any bytes
    pass for Windows-1252, so that is a guess, and gets a warning unless `warn` is off.
    """

    def __init__(self, name: str, encoding: str | None = None, *, warn: bool = True) -> None:
        if encoding is not None:
            "".encode(encoding)  # A LookupError now says more than one in the middle of a pass.
        self.name = name
        self.encoding = encoding  # It stays None for as long as the file is plain ASCII.
        self._warn = warn
        self._errors = "strict"

    @property
    def description(self) -> str:
        """The encoding of the text so far."""
        return (self.encoding or "ascii").replace("_", "-")

    def decode(self, stream: Any) -> Iterator[str]:
        """The text of a binary stream, in pieces, with every kind of line end as `\\n`."""
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        decoder = None
        while piece := stream.read(_PIECE_BYTES):
            if self.encoding is None and (not piece.isascii() or b"\0" in piece):
                self._find_encoding(piece)
            if decoder is None and self.encoding is not None:
                decoder = codecs.getincrementaldecoder(self.encoding)(self._errors)
            yield newlines.decode(self._text_of(piece, decoder) if decoder else piece.decode())
        yield newlines.decode(self._text_of(b"", decoder) if decoder else "", final=True)

    def as_file_name(self, text: str) -> str:
        """A part of the text as the name of a file, with the bytes that the list gave it."""
        is_unicode = codecs.lookup(self.encoding or "utf-8").name.startswith("utf")
        return os.fsdecode(text.encode("utf-8" if is_unicode else str(self.encoding), self._errors))

    def _text_of(self, piece: bytes, decoder: codecs.IncrementalDecoder) -> str:
        try:
            return decoder.decode(piece, final=not piece)
        except UnicodeError as error:
            raise TextError(
                f"{self.name}: not all of it is {self.encoding} text ({error}); "
                "pass the right encoding=, or save it as UTF-8"
            ) from None

    def _find_encoding(self, piece: bytes) -> None:
        from charset_normalizer import from_bytes

        has_nul = b"\0" in piece  # As every line end has in UTF-16 and UTF-32.
        if len(piece) == _PIECE_BYTES and not has_nul:
            piece = piece.rstrip(bytes(range(128, 256)))  # Half a letter would rule UTF-8 out.
        # Its measure of disorder is made for prose, and a table of numbers fails any threshold.
        matches = from_bytes(
            piece,
            cp_isolation=_NARROW + _WIDE * has_nul,
            threshold=float("inf"),
            preemptive_behaviour=False,
        )
        # Other text is hardly ever valid UTF-8 by chance, however odd its letters look.
        best = min(matches, key=lambda match: has_nul or match.encoding != "utf_8", default=None)
        self.encoding = best.encoding if best else _WINDOWS
        if self.encoding == _WINDOWS:
            self._errors = "surrogateescape"  # File names keep the bytes that it has no letter for.
            if self._warn and not has_nul:
                warnings.warn(
                    f"{printable(self.name)} is not Unicode text, and was read as Windows-1252; "
                    "pass encoding= to confirm that or to name another, such as encoding='gbk'",
                    stacklevel=2,
                )


def byte_lines(content: bytes) -> list[bytes]:
    """The lines, whatever their ends. UTF-16 becomes UTF-8, and any other encoding is kept."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", "replace").encode()
    return content.removeprefix(codecs.BOM_UTF8).splitlines()


def printable(text: str) -> str:
    """`text` with its control characters escaped, so that it cannot command a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
