"""The attributes that Python 3 removed or changed.

Translated code reads `x.NAME` as `GETTERS[NAME](x)`. What `x` is shows only at run time, so each
getter leaves alone whatever it does not know.
"""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, ItemsView, KeysView, Mapping, ValuesView
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy as np

from paddle_compat.python2.runtime import (
    boundary,
    frames,
    indexing,
    operators,
    ordering,
    pictures,
    printing,
    sets,
    strings,
)
from paddle_compat.python2.runtime.boundary import Getter
from paddle_compat.python2.runtime.ordering import iterable, ordered

_MISSING = object()


def _or_else(name: str, substitute: Getter) -> Getter:
    """A getter for an attribute that is gone from the standard types."""

    def get(owner: Any) -> Any:
        found = getattr(owner, name, _MISSING)
        if found is not _MISSING:
            return found
        try:
            return substitute(owner)
        except AttributeError:
            pass
        return getattr(owner, name)  # for the error

    return get


def _renamed(name: str, new_name: str) -> Getter:
    return _or_else(name, lambda owner: getattr(owner, new_name))


def _listing(name: str) -> Getter:
    def get(owner: Any) -> Any:
        method = getattr(owner, name)
        if owner is dict:
            return lambda mapping: ordered(mapping, method(mapping))
        if not isinstance(owner, (dict, super, Mapping)):
            return frames.writable(owner, method) if type(method) is np.ndarray else method
        mapping = getattr(method, "__self__", None)
        is_hashed = isinstance(mapping, dict) and not isinstance(mapping, collections.OrderedDict)
        if is_hashed and type(method) is BuiltinMethodType:
            return lambda: ordered(mapping, method())  # type: ignore[arg-type]

        def call(*args: Any) -> Any:
            result = method(*args)
            return list(result) if isinstance(result, KeysView | ValuesView | ItemsView) else result

        return call if isinstance(method, BuiltinMethodType | MethodType) else method

    return get


def _iterating(name: str) -> Getter:
    listing = _listing(name)

    def substitute(owner: Any) -> Any:
        method = listing(owner)

        def call(*args: Any) -> Any:
            if type(owner) not in ordering.HASHED or not (keys := ordering.lazy_keys(owner)):
                return iter(method(*args))
            if name == "items":
                return ((key, owner[key]) for key in keys)
            return keys if name == "keys" else map(owner.get, keys)

        return call

    return _or_else(f"iter{name}", substitute)


class _View:
    """What `viewkeys` and its like gave."""

    _mapping: dict[Any, Any]

    def __iter__(self) -> Any:
        return iter(ordered(self._mapping, super().__iter__()))  # type: ignore[misc]

    _from_iterable = sets.Set


def _viewing(name: str, kind: type) -> Getter:
    view = type(f"dict_{name}", (_View, kind), {})

    def substitute(owner: Any) -> Any:
        return MethodType(view, owner) if type(owner) in ordering.HASHED else getattr(owner, name)

    return _or_else(f"view{name}", substitute)


def _most_common(owner: Any) -> Any:
    is_counter = getattr(type(owner), "most_common", None) is collections.Counter.most_common
    if not is_counter or isinstance(owner, collections.OrderedDict):
        return owner.most_common
    return lambda n=None: sorted(ordered(owner, owner.items()), key=lambda item: -item[1])[:n]


def _of_type(kind: type, name: str, function: Callable[..., Any]) -> Getter:
    """A getter that puts `function` in the place of the method `name` of `kind`."""
    native = getattr(kind, name, None)

    def get(owner: Any) -> Any:
        if isinstance(owner, kind) and getattr(type(owner), name, None) is native:
            return MethodType(function, owner)
        if isinstance(owner, type) and issubclass(owner, kind):
            return function if getattr(owner, name, None) is native else getattr(owner, name)
        return getattr(owner, name)

    return get


def _picture_method(name: str) -> Getter:
    def get(owner: Any) -> Any:
        is_picture = type(owner).__module__.startswith("PIL.") and hasattr(owner, "thumbnail")
        return MethodType(pictures.METHODS[name], owner) if is_picture else getattr(owner, name)

    return get


def _scatter(owner: Any) -> Any:
    method = owner.scatter
    home = getattr(method, "__module__", None)
    if not str(home).startswith("matplotlib."):
        return method

    def call(*args: Any, **options: Any) -> Any:
        # It took the columns of an `np.matrix`.
        plain = (np.asarray(each) if isinstance(each, np.matrix) else each for each in args)
        return method(*plain, **options)

    return call


def _message(error: Any) -> Any:
    if not isinstance(error, BaseException):
        raise AttributeError
    return error.args[0] if len(error.args) == 1 else ""


def _array_function(function: Callable[..., Any]) -> Getter:
    def bind(owner: Any) -> Any:
        if not isinstance(owner, np.ndarray):
            raise AttributeError
        return functools.partial(function, owner)

    return bind


def _of_library(library: str, get: Getter) -> Getter:
    """A substitute that only the objects of `library` have."""

    def substitute(owner: Any) -> Any:
        if not any(kind.__module__.partition(".")[0] == library for kind in type(owner).__mro__):
            raise AttributeError
        return get(owner)

    return substitute


def _pandas_method(name: str) -> Getter:
    method = frames.METHODS[name]
    return _or_else(name, _of_library("pandas", lambda table: MethodType(method, table)))


def _changed_pandas_method(name: str) -> Getter:
    def get(owner: Any) -> Any:
        is_table = type(owner).__name__ in ("DataFrame", "Series")
        return MethodType(frames.CHANGED_METHODS[name], owner) if is_table else getattr(owner, name)

    return get


def _copy(owner: Any) -> Any:
    return MethodType(ordering.copy_of, owner) if type(owner) is dict else owner.copy


def _update(owner: Any) -> Any:
    if type(owner) is collections.Counter:
        return MethodType(ordering.update_counts, owner)
    if type(owner) in ordering.HASHED:
        return MethodType(ordering.update, owner)
    if type(owner) is collections.OrderedDict:
        return MethodType(ordering.update_ordered, owner)
    return boundary.GETTERS["update"](owner)


def _from_keys(owner: Any) -> Any:
    if owner is collections.OrderedDict:
        return functools.partial(ordering.call_in_order, owner.fromkeys, 0)
    return ordering.from_keys if owner is dict else owner.fromkeys


def _iterator(owner: Any) -> Any:
    return (lambda: iter(iterable(owner))) if type(owner) in ordering.HASHED else owner.__iter__


def _elements(owner: Any) -> Any:
    if type(owner) is not collections.Counter:
        return owner.elements
    return lambda: (key for key in iterable(owner) for _ in range(owner[key]))


def _fill(owner: Any) -> Any:
    return indexing.wrapping_around(owner.fill) if isinstance(owner, np.ndarray) else owner.fill


def _itemset(array: Any, *args: Any) -> None:
    *index, value = args
    if len(index) > 1 or (index and isinstance(index[0], tuple)):
        array[index[0] if len(index) == 1 else tuple(index)] = value
    else:
        array.flat[index[0] if index else 0] = value


def _mixing(name: str) -> Getter:
    """A string method that decodes the byte strings when it also meets a `unicode`."""

    def call(string: str, *args: Any) -> Any:
        if name == "join":
            parts = list(iterable(*args))
            return printing.modulo("%s", string.join(parts))
        if any(strings.are_mixed(string, argument) for argument in args):
            string, *args = map(strings.to_text, (string, *args))  # type: ignore[assignment]
        return getattr(string, name)(*args)

    return _of_type(str, name, call)


_NEW_NAMES = {
    "func_closure": "__closure__",
    "func_code": "__code__",
    "func_defaults": "__defaults__",
    "func_dict": "__dict__",
    "func_doc": "__doc__",
    "func_globals": "__globals__",
    "func_name": "__name__",
    "im_func": "__func__",
    "im_self": "__self__",
    "isAlive": "is_alive",
    "getiterator": "iter",
    "next": "__next__",
}

# Gone from Python 3: supplying these changes no program that works without them.
REMOVED: dict[str, Getter] = {
    **{name: _renamed(name, new_name) for name, new_name in _NEW_NAMES.items()},
    **{f"iter{name}": _iterating(name) for name in ("keys", "values", "items")},
    "viewitems": _viewing("items", ItemsView),
    "viewkeys": _viewing("keys", KeysView),
    "viewvalues": _viewing("values", ValuesView),
    "has_key": _or_else("has_key", lambda owner: owner.keys and owner.__contains__),
    "im_class": _or_else("im_class", lambda method: type(method.__self__)),
    "message": _or_else("message", _message),
    "getchildren": _or_else("getchildren", lambda node: node.tag and (lambda: list(node))),
    "decode": _of_type(str, "decode", strings.decode),
    "itemset": _or_else("itemset", _array_function(_itemset)),
    "A": _or_else("A", _of_library("scipy", lambda matrix: matrix.toarray())),
    "H": _or_else("H", _of_library("scipy", lambda matrix: matrix.conj().T)),
    "ix": _or_else("ix", _of_library("pandas", frames.MixedIndexer)),
    **{name: _pandas_method(name) for name in frames.METHODS.keys() - frames.HOT},
    "ptp": _or_else("ptp", _array_function(np.ptp)),
    "newbyteorder": _or_else(
        "newbyteorder",
        _array_function(lambda array, order="S": array.view(array.dtype.newbyteorder(order))),
    ),
}

GETTERS: dict[str, Getter] = {
    **REMOVED,
    **{name: _listing(name) for name in ("keys", "values", "items")},
    **boundary.GETTERS,
    "clear": _of_type(dict, "clear", ordering.clear),
    "copy": _copy,
    "popitem": _of_type(dict, "popitem", ordering.pop_item),
    "update": _update,
    "elements": _elements,
    "fill": _fill,
    "fromkeys": _from_keys,
    **{name: _picture_method(name) for name in pictures.METHODS},
    "argsort": _of_type(np.ndarray, "argsort", indexing.argsort),
    "__iter__": _iterator,
    "scatter": _scatter,
    "most_common": _most_common,
    "sort": _of_type(list, "sort", operators.sort),
    "encode": _of_type(str, "encode", strings.encode),
    "translate": _of_type(str, "translate", strings.translate),
    "splitlines": _of_type(str, "splitlines", strings.splitlines),
    "format": _of_type(str, "format", printing.format_method),
}

# Too hot to divert everywhere: only where byte strings and `unicode` can be expected to meet.
MIXING: dict[str, Getter] = {
    name: _mixing(name)
    for name in (
        *("count", "endswith", "find", "index", "join", "lstrip", "partition", "replace"),
        *("rfind", "rindex", "rpartition", "rsplit", "rstrip", "split", "startswith", "strip"),
    )
}

# Too hot as well: only in a file that imports the library.
BY_LIBRARY: dict[str, dict[str, Getter]] = {
    "pandas": {
        "str": frames.string_methods,
        **{name: _pandas_method(name) for name in frames.HOT},
        **{name: _changed_pandas_method(name) for name in frames.CHANGED_METHODS},
    },
    "h5py": {"value": _or_else("value", _of_library("h5py", lambda dataset: dataset[()]))},
}

ALL = functools.reduce(dict.__or__, BY_LIBRARY.values(), GETTERS | MIXING)
