"""Lets byte strings pass to and from the extensions that SWIG wraps.

Built for Python 2, such an extension took and gave `str` for a C or C++ string. Built again for
Python 3, it takes and gives text.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import BuiltinFunctionType, ModuleType
from typing import Any

from paddle_compat.python2.marks import is_translated
from paddle_compat.python2.runtime.strings import from_bytes, has_high_bytes


def _encoded(string: str) -> bytes:
    return string.encode("utf-8", "surrogateescape")


def _text(string: str) -> str:
    """The text that SWIG encodes to these bytes. It refuses any that are not UTF-8."""
    return _encoded(string).decode("utf-8", "surrogateescape") if has_high_bytes(string) else string


def _byte_string(string: str) -> str:
    return string if string.isascii() else from_bytes(_encoded(string))


def _each_string(convert: Callable[[str], str], value: Any) -> Any:
    """A container without a string to change is kept, since the extension may write to it."""
    if isinstance(value, str):
        return convert(value)
    if type(value) is dict:
        items = list(value.items())
        changed = _each_string(convert, items)
        return value if changed is items else dict(changed)
    if type(value) not in (list, tuple):
        return value
    if type(value) is list and len(value) > 2 and isinstance(value[0], int | float):
        return value  # not a pair but a vector, which has one type and may be long
    changed = [_each_string(convert, item) for item in value]
    is_same = all(new is old for new, old in zip(changed, value, strict=True))
    return value if is_same else type(value)(changed)


def _adapted(function: Any, namespace: dict[str, Any]) -> Any:
    """`namespace` is that of SWIG's Python module, whose frames do not count as callers."""
    if not isinstance(function, BuiltinFunctionType):
        return function

    @functools.wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        caller = sys._getframe().f_back
        while caller is not None and caller.f_globals is namespace:
            caller = caller.f_back
        if caller is None or not is_translated(caller.f_code):
            return function(*args, **options)
        result = function(*_each_string(_text, args), **_each_string(_text, options))
        return _each_string(_byte_string, result)

    return call


class _Extension:
    """Stands for the compiled module, inside the Python module that SWIG wrote for it."""

    def __init__(self, compiled: ModuleType, namespace: dict[str, Any]) -> None:
        self.__compiled, self.__namespace = compiled, namespace

    def __getattr__(self, name: str) -> Any:
        value = _adapted(getattr(self.__compiled, name), self.__namespace)
        setattr(self, name, value)
        return value


def _adapt_members(owner: type, namespace: dict[str, Any]) -> None:
    """Their properties hold the compiled functions themselves."""
    for name, member in list(vars(owner).items()):
        if type(member) is property and isinstance(member.fget, BuiltinFunctionType):
            get, put = _adapted(member.fget, namespace), _adapted(member.fset, namespace)
            type.__setattr__(owner, name, property(get, put, doc=member.__doc__))


def adapt_if_swig(module: object) -> None:
    """Python 3 code that calls the same module sees no change."""
    if type(module) is not ModuleType or "_swig_repr" not in (namespace := vars(module)):
        return
    name = "_" + module.__name__.rpartition(".")[2]
    if type(namespace.get(name)) is not ModuleType:
        return
    namespace[name] = _Extension(namespace[name], namespace)
    for value in list(namespace.values()):
        if isinstance(value, type) and value.__module__ == module.__name__:
            _adapt_members(value, namespace)
