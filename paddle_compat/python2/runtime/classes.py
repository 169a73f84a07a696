"""Gives a class that was written for Python 2 the special methods that Python 3 looks for."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import Any

_NEW_NAMES = {
    "next": "__next__",
    "__nonzero__": "__bool__",
    "__div__": "__truediv__",
    "__rdiv__": "__rtruediv__",
    "__idiv__": "__itruediv__",
}


def _forward_to(name: str) -> Callable[..., Any]:
    def method(self: Any, *args: Any) -> Any:
        result = getattr(self, name)(*args)
        return bool(result) if name == "__nonzero__" else result

    return method


def _through_cmp(relation: Callable[[int, int], bool]) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        result = self.__cmp__(other)
        return result if result is NotImplemented else relation(result, 0)

    return method


def _with_getslice(getitem: Any) -> Callable[[Any, Any], Any]:
    def method(self: Any, index: Any) -> Any:
        if isinstance(index, slice) and index.step is None:
            bounds = (index.start or 0, sys.maxsize if index.stop is None else index.stop)
            return self.__getslice__(*(end + len(self) if end < 0 else end for end in bounds))
        if getitem is None:
            raise TypeError(f"{type(self).__name__!r} object does not support indexing")
        return getitem(self, index)

    return method


def complete(cls: Any) -> Any:
    """The innermost decorator of every translated class."""
    if not issubclass(type(cls), type):  # a metaclass may return anything
        return cls
    own = dict(vars(cls))
    added = {new: _forward_to(old) for old, new in _NEW_NAMES.items() if callable(own.get(old))}
    if "__cmp__" in own:
        for name in ("__lt__", "__le__", "__gt__", "__ge__", "__eq__", "__ne__"):
            added[name] = _through_cmp(getattr(operator, name))
    for name in added.keys() - own.keys():
        setattr(cls, name, added[name])
    if "__getslice__" in own:
        cls.__getitem__ = _with_getslice(getattr(cls, "__getitem__", None))
    return cls


def restore_hash(cls: Any) -> Any:
    """Decorates a class with `__eq__` and no `__hash__`, which Python 2 left hashable."""
    if isinstance(cls, type) and vars(cls).get("__hash__", True) is None:
        del cls.__hash__
    return cls
