"""Checks and conversions of the numbers that a config passes."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

from paddle_compat.base.checks import whole_number


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def number(value: Any, what: str) -> float:
    if not is_number(value):
        raise TypeError(f"{what} must be a number, not {value!r}")
    return float(value)


def whole(value: Any, what: str) -> int:
    """`value` as an int. A whole float passes, since `64 / 2` was an int in Python 2."""
    return whole_number(what, value, floats=True)


def positive(value: Any, what: str) -> int:
    return whole_number(what, value, 1, floats=True)


def text(value: Any, what: str) -> str:
    """`value` as a message holds it. A Python 2 byte string comes as surrogate escapes."""
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a string, not {value!r}")
    try:
        return value.encode("utf-8", "surrogateescape").decode("utf-8")
    except UnicodeError:
        raise ValueError(f"{what} must be UTF-8 text, not {value!r}") from None


def as_list(value: Any) -> list[Any]:
    """Most arguments take one thing, or a list or tuple of them."""
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return list(value)
    return [value]


def fill(message: Any, **fields: Any) -> Any:
    """Set the fields of a message and return it. None leaves one unset; a dict is a sub-message."""
    for name, value in fields.items():
        if value is None:
            continue
        field = message.DESCRIPTOR.fields_by_name[name]
        if isinstance(value, dict):
            fill(getattr(message, name), **value)
        elif not hasattr(getattr(message, name), "extend"):
            scalar = _convert(field, value)
            try:
                setattr(message, name, scalar)
            except ValueError:
                raise ValueError(f"{name} cannot be {value!r}: it is out of range") from None
        elif field.message_type is None:
            getattr(message, name).extend(_convert(field, item) for item in value)
        else:
            for item in value:
                fill(getattr(message, name).add(), **item)
    return message


def _convert(field: Any, value: Any) -> Any:
    if field.type == field.TYPE_STRING:
        return text(value, field.name)
    if field.type == field.TYPE_BOOL:
        if value not in (0, 1):
            raise TypeError(f"{field.name} must be True or False, not {value!r}")
        return bool(value)
    if field.type in (field.TYPE_DOUBLE, field.TYPE_FLOAT):
        return number(value, field.name)
    return whole(value, field.name)
