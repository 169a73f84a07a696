"""Reads serialized config messages."""

from __future__ import annotations

from typing import Any

from paddle_compat.config import messages


def parse_message(kind: str, data: bytes | str) -> Any:
    """The message of type `kind` that `data` holds."""
    from google.protobuf.message import DecodeError

    if isinstance(data, str):
        data = data.encode("latin-1")  # a Python 2 program has one string type
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(f"expected a serialized {kind}, got {type(data).__name__}")
    try:
        message = getattr(messages, kind).FromString(bytes(data))
    except (DecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"the bytes are not a serialized {kind}: {error}") from None
    if missing := message.FindInitializationErrors():
        raise ValueError(f"the {kind} lacks its required fields: {', '.join(missing)}")
    return message
