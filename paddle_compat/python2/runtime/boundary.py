"""Getters for the methods through which strings pass to and from Python 3 libraries."""

from __future__ import annotations

import codecs
import functools
import io
import sys
from collections.abc import Callable
from types import MethodType, ModuleType
from typing import Any

from paddle_compat.python2.marks import is_translated
from paddle_compat.python2.runtime import strings
from paddle_compat.python2.runtime.files import File, for_program

Getter = Callable[[Any], Any]


def _is_foreign(method: Any) -> bool:
    """Whether `method` belongs to a Python 3 library, and so deals in `bytes`."""
    if type(method) is MethodType:
        code = getattr(method.__func__, "__code__", None)
        return code is None or not (is_translated(code) or isinstance(method.__self__, File))
    if hasattr(method, "__code__"):
        return not is_translated(method.__code__)
    return callable(method) and type(method).__name__.endswith(("method", "method_descriptor"))


def _giving_bytes(name: str) -> Getter:
    def get(owner: Any) -> Any:
        method = getattr(owner, name)
        if type(owner) is File or not _is_foreign(method):
            return method
        return lambda *args, **kwargs: for_program(method(*args, **kwargs))

    return get


def _taking_bytes(name: str, position: int = 0) -> Getter:
    def get(owner: Any) -> Any:
        method = getattr(owner, name)
        if isinstance(owner, ModuleType) or not _is_foreign(method):
            return method

        def call(*args: Any, **kwargs: Any) -> Any:
            data = map(strings.to_bytes, args[position : position + 1])
            return for_program(method(*args[:position], *data, *args[position + 1 :], **kwargs))

        return call

    return get


def _write(owner: Any) -> Any:
    method = owner.write
    if type(owner) is File or owner is sys.stdout:
        return method
    if isinstance(owner, io.BufferedIOBase | io.RawIOBase):
        return lambda data: method(strings.to_bytes(data))
    is_encoder = isinstance(
        owner, io.TextIOWrapper | codecs.StreamWriter | codecs.StreamReaderWriter
    )
    if is_encoder and owner.errors == "strict":
        return lambda data: method(strings.to_text(data))
    return method


def _update(owner: Any) -> Any:
    method = owner.update
    if hasattr(type(owner), "hexdigest") and _is_foreign(method):
        return lambda data: method(strings.to_bytes(data))
    return method


def _send(owner: Any) -> Any:
    return _taking_bytes("send")(owner) if hasattr(type(owner), "sendall") else owner.send


def _strftime(owner: Any) -> Any:
    method = owner.strftime
    return lambda template, *args: strings.to_byte_string(method(strings.to_text(template), *args))


def _to_csv(owner: Any) -> Any:
    method = owner.to_csv
    return functools.partial(method, errors="surrogateescape") if _is_foreign(method) else method


def _fromstring(owner: Any) -> Any:
    if isinstance(owner, ModuleType) and ".etree" in owner.__name__:
        return lambda text, *args: owner.fromstring(strings.to_bytes(text), *args)
    return owner.fromstring if hasattr(owner, "fromstring") else _taking_bytes("frombytes")(owner)


def _tostring(owner: Any) -> Any:
    return _giving_bytes("tostring" if hasattr(owner, "tostring") else "tobytes")(owner)


_GIVING_BYTES = (
    *("read", "readline", "readlines", "getvalue", "open", "extractfile", "makefile", "recv"),
    *("tobytes", "digest", "flush", "SerializeToString", "SerializePartialToString"),
    "toProtoString",
)
_TAKING_BYTES = (
    *("ParseFromString", "MergeFromString", "FromString", "sendall", "compress", "decompress"),
    *("createByConfigProtoStr", "createFromProtoString"),
)

GETTERS: dict[str, Getter] = {
    **{name: _giving_bytes(name) for name in _GIVING_BYTES},
    **{name: _taking_bytes(name) for name in _TAKING_BYTES},
    "fromstring": _fromstring,
    "tostring": _tostring,
    "writestr": _taking_bytes("writestr", position=1),
    "write": _write,
    "update": _update,
    "send": _send,
    "strftime": _strftime,
    "to_csv": _to_csv,
}
