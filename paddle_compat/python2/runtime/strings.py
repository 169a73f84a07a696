"""Python 2's `str` and `unicode`, both held in Python 3's `str`.

A `unicode` is ordinary text. A byte string keeps one character a byte: ASCII as itself, and a byte
above 127 as the lone surrogate that the "surrogateescape" error handler gives it. So lengths,
slices and order are those of the bytes; `split`, `lower` and `\\w` leave high bytes alone, as they
did; and file names and output pass through unharmed. An ASCII string is of both kinds at once.
"""

from __future__ import annotations

import codecs
import re
import warnings
from typing import Any

_HIGH_BYTES = re.compile("[\udc80-\udcff]+")
_NON_ASCII_TEXT = re.compile("[^\0-\x7f\udc80-\udcff]")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_BYTE_CODECS = {"base64", "bz2", "hex", "quopri", "uu", "zlib"}

_default_encoding = "ascii"


def get_default_encoding() -> str:
    return _default_encoding


def set_default_encoding(name: str) -> None:
    global _default_encoding
    codecs.lookup(name)
    _default_encoding = name


def _implicit_encoding() -> str:
    # Where Python 2 would have raised, the text may well have come from a Python 3 library.
    return "utf-8" if _default_encoding == "ascii" else _default_encoding


def has_high_bytes(string: str) -> bool:
    return not string.isascii() and _HIGH_BYTES.search(string) is not None


def is_text(string: str) -> bool:
    """Whether `string` can only be a `unicode`."""
    return not string.isascii() and _NON_ASCII_TEXT.search(string) is not None


def from_bytes(value: Any) -> Any:
    """`bytes` as a byte string; anything else as it is."""
    return str(value, "ascii", "surrogateescape") if isinstance(value, bytes) else value


def to_bytes(value: Any) -> Any:
    """A string as `bytes`; anything else as it is."""
    if not isinstance(value, str):
        return value
    return value.encode(_implicit_encoding(), "surrogateescape")


def to_byte_string(string: str) -> str:
    return string if string.isascii() else from_bytes(to_bytes(string))


def to_text(value: Any, errors: str = "strict") -> Any:
    """A byte string decoded as Python 2 did when it met a `unicode`; anything else as it is."""
    if isinstance(value, str) and has_high_bytes(value):
        return to_bytes(value).decode(_implicit_encoding(), errors)
    return value


def are_mixed(left: object, right: object) -> bool:
    """Whether one is a byte string and the other a `unicode`, neither of them ASCII."""
    if not (isinstance(left, str) and isinstance(right, str)) or left.isascii() or right.isascii():
        return False
    return has_high_bytes(left) != has_high_bytes(right)


def equal(left: Any, right: Any) -> Any:
    if not are_mixed(left, right):
        return left == right
    if _default_encoding != "ascii":
        return to_text(left) == to_text(right)
    message = f"a byte string never equals a unicode one: {left!a} and {right!a}"
    warnings.warn(message, UnicodeWarning, stacklevel=2)
    return False


def not_equal(left: Any, right: Any) -> Any:
    return not equal(left, right) if are_mixed(left, right) else left != right


def is_in(item: Any, container: Any) -> bool:
    if isinstance(item, str) and not item.isascii():
        if are_mixed(item, container):
            return to_text(item) in to_text(container)
        if isinstance(container, list | tuple) and _default_encoding != "ascii":
            return any(equal(item, candidate) for candidate in container)
    return item in container


def is_not_in(item: Any, container: Any) -> bool:
    return not is_in(item, container)


def _is_string_escape(encoding: str) -> bool:
    return encoding.lower().replace("-", "_") == "string_escape"


def encode(string: str, encoding: str | None = None, errors: str = "strict") -> str:
    encoding = encoding or _default_encoding
    if _is_string_escape(encoding):
        return from_bytes(codecs.escape_encode(to_bytes(string))[0])  # type: ignore[attr-defined]
    name = codecs.lookup(encoding).name
    if name in _BYTE_CODECS:
        return from_bytes(codecs.encode(to_bytes(string), name))
    if has_high_bytes(string):
        if name == "utf-8" == _implicit_encoding():
            return to_byte_string(string)
        string = to_bytes(string).decode(_default_encoding)
    return from_bytes(codecs.encode(string, encoding, errors))


def decode(string: str, encoding: str | None = None, errors: str = "strict") -> str:
    encoding = encoding or _default_encoding
    if _is_string_escape(encoding):
        return from_bytes(codecs.escape_decode(to_bytes(string))[0])  # type: ignore[attr-defined]
    if _default_encoding == "ascii" and is_text(string) and not has_high_bytes(string):
        return string  # a Python 3 library has decoded it already
    if codecs.lookup(encoding).name == "rot-13":
        return codecs.decode(string, "rot13")
    return from_bytes(codecs.decode(to_bytes(string), encoding, errors))


def translate(string: str, table: Any, deletechars: str = "") -> str:
    if table is None or isinstance(table, str):
        return from_bytes(to_bytes(string).translate(to_bytes(table), to_bytes(deletechars)))
    return string.translate(table)


def splitlines(string: str, keepends: bool = False) -> list[str]:
    if is_text(string):
        return string.splitlines(keepends)
    lines = _LINE.findall(string)
    return lines if keepends else [line.rstrip("\r\n") for line in lines]


def byte_chr(code: int) -> str:
    if not 0 <= code < 256:
        raise ValueError("chr() arg not in range(256)")
    return chr(code if code < 128 else 0xDC00 + code)


def byte_ord(character: str) -> int:
    code = ord(character)
    return code - 0xDC00 if 0xDC80 <= code <= 0xDCFF else code
