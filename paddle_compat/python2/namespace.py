"""The builtins of translated code: Python 2's own, and the helpers that the translation calls."""

from __future__ import annotations

import builtins
import functools
import importlib
import itertools
import operator
import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

import numpy as np

from paddle_compat.python2 import adapting, dynamic, imports
from paddle_compat.python2.marks import helper_name
from paddle_compat.python2.runtime import (
    attributes,
    classes,
    frames,
    indexing,
    operators,
    ordering,
    printing,
    promotion,
    sets,
    strings,
)
from paddle_compat.python2.runtime.files import File
from paddle_compat.python2.runtime.ordering import iterable
from paddle_compat.python2.scope import BUILTINS, HELPERS

_MISSING = object()


class _NoHighBytes(type):
    def __instancecheck__(cls, instance: object) -> bool:
        if cls is not Unicode:
            return super().__instancecheck__(instance)
        return isinstance(instance, str) and not strings.has_high_bytes(instance)


class Unicode(str, metaclass=_NoHighBytes):
    def __new__(cls, value: Any = "", encoding: Any = None, errors: str = "strict") -> Any:
        if hasattr(value, "__unicode__"):
            value = value.__unicode__()
        text = strings.decode(printing.to_string(value), encoding, errors)
        return text if cls is Unicode else super().__new__(cls, text)


Unicode.__name__ = "unicode"


class _AnyString(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, str | bytes)


class BaseString(metaclass=_AnyString):
    pass


def _isinstance(value: Any, kinds: Any) -> bool:
    if type(value) is np.int64:  # it was a kind of int
        return isinstance(value, kinds) or isinstance(0, kinds)
    if type(value) is str and strings.is_text(value):
        return any(kind is not str and isinstance(value, kind) for kind in _flattened(kinds))
    return isinstance(value, kinds)


def _flattened(kinds: Any) -> list[Any]:
    return (
        [kind for part in kinds for kind in _flattened(part)] if type(kinds) is tuple else [kinds]
    )


def _type(value: Any) -> Any:
    kind = type(value)
    if kind is set or kind is frozenset:
        return sets.Set if kind is set else sets.FrozenSet
    return Unicode if kind is str and strings.is_text(value) else kind


def _getattr(owner: Any, name: str, default: Any = _MISSING) -> Any:
    try:
        getter = attributes.GETTERS.get(name)
        return getter(owner) if getter else getattr(owner, name)
    except AttributeError:
        if default is _MISSING:
            raise
        return default


def _hasattr(owner: Any, name: str) -> bool:
    if name == "__iter__" and isinstance(owner, str):  # how programs told a list from a string
        return False
    try:
        _getattr(owner, name)
    except Exception:
        return False
    return True


def _map(function: Any, *sequences: Iterable[Any]) -> list[Any]:
    if len(sequences) != 1:
        rows = itertools.zip_longest(*map(iterable, sequences))
        return list(rows if function is None else itertools.starmap(function, rows))
    items = list(iterable(sequences[0]))
    if function is int or function is float:
        try:
            return list(map(function, items))
        except TypeError:
            pass
    if function is list or function is tuple:
        items = list(map(iterable, items))
    return items if function is None else list(map(_callee(function), items))


def _filter(function: Any, sequence: Iterable[Any]) -> Any:
    kept = filter(function, iterable(sequence))
    if isinstance(sequence, str):
        return "".join(kept)
    return tuple(kept) if isinstance(sequence, tuple) else list(kept)


def _raw_input(prompt: Any = "") -> str:
    printing.print_item(None, prompt)
    sys.stdout.softspace = False  # type: ignore[union-attr]
    getattr(sys.stdout, "flush", bool)()
    line: str = strings.from_bytes(adapting.adapted("sys").stdin.readline())
    if not line:
        raise EOFError("EOF when reading a line")
    return line.removesuffix("\n")


def _input(prompt: Any = "") -> Any:
    caller = sys._getframe(1)
    return dynamic.evaluate(_raw_input(prompt), caller.f_globals, caller.f_locals)


def _reload(module: ModuleType) -> ModuleType:
    return module if adapting.is_adapted(module) else importlib.reload(module)


def _buffer(data: Any, offset: int = 0, size: int | None = None) -> str:
    string: str = data if isinstance(data, str) else strings.from_bytes(bytes(memoryview(data)))
    return string[offset : None if size is None else offset + size]


def _bytearray(source: Any = b"", *encoding: str) -> bytearray:
    return bytearray(strings.to_text(source) if encoding else strings.to_bytes(source), *encoding)


def _coerce(left: Any, right: Any) -> tuple[Any, Any]:
    kind = type(left + right)
    return kind(left), kind(right)


def _exception(kind: Any, value: Any, traceback: Any = None) -> BaseException:
    """What `raise kind, value, traceback` raises."""
    if isinstance(kind, BaseException):
        error = kind
    elif isinstance(value, kind):
        error = value
    else:
        error = kind(*(() if value is None else value if isinstance(value, tuple) else (value,)))
    return error if traceback is None else error.with_traceback(traceback)


def _dict(*args: Any, **options: Any) -> dict[Any, Any]:
    if not args:
        return ordering.copy_of(options)
    is_copy = len(args) == 1 and type(args[0]) in ordering.HASHED
    made = ordering.copy_of(args[0]) if is_copy else dict(*args)
    ordering.update(made, options)
    return made


def _dict_of_keywords(*args: Any, **options: Any) -> dict[Any, Any]:
    """A builtin got the keywords that were written out last first."""
    return _dict(*args, **dict(reversed(options.items())))


# These names must stay the real types, so only their calls are diverted.
CALLS: dict[str, Callable[..., Any]] = {
    "str": printing.to_str,
    "bytes": printing.to_str,
    "int": operators.to_int,
    "long": operators.to_long,
    "float": operators.to_float,
    "type": _type,
    "dict": _dict,
    "bytearray": _bytearray,
    "memoryview": lambda data: memoryview(strings.to_bytes(data)),
}
_CALLS_BY_TYPE = {getattr(builtins, name): CALLS[name] for name in CALLS.keys() - {"long"}}


def _callee(function: Any) -> Any:
    return _CALLS_BY_TYPE.get(function, function) if type(function) is type else function


def _addend(total: Any, value: Any) -> Any:
    return iterable(value) if type(total) is list else promotion.beside(total, value)


_HELPERS: dict[str, Any] = {
    "adapt_modules": adapting.adapt_modules,
    "add": promotion.promoting(operator.add),
    "addend": _addend,
    "call_in_order": ordering.call_in_order,
    "column": frames.column_to_change,
    "callee": _callee,
    "complete_class": classes.complete,
    "dict_of_keywords": _dict_of_keywords,
    "display": ordering.note_display,
    "divide": operators.divide,
    "divide_in_place": operators.divide_in_place,
    "equal": strings.equal,
    "exception": _exception,
    "exec": dynamic.execute,
    "globals": globals,
    "greater": operators.greater,
    "greater_or_equal": operators.greater_or_equal,
    "index": np.s_,
    "is_in": strings.is_in,
    "is_not_in": strings.is_not_in,
    "iterable": iterable,
    "taking_order": ordering.taking_order,
    "to_loop_over": ordering.to_loop_over,
    "less": operators.less,
    "less_or_equal": operators.less_or_equal,
    "locals": locals,
    "modulo": printing.modulo,
    "modulo_in_place": printing.modulo_in_place,
    "multiply": promotion.promoting(operator.mul),
    "not_equal": strings.not_equal,
    "storable": lambda value: indexing.storable(value, sys.exc_info()[1]),
    "sorting_keys": frames.sorting_keys,
    "indexed": indexing.indexed,
    "wrapping_around": indexing.wrapping_around,
    "print_item": printing.print_item,
    "print_newline": printing.print_newline,
    "repr": printing.to_repr,
    "restore_hash": classes.restore_hash,
    "set": sets.Set,
    "shift_left": promotion.promoting(operator.lshift),
    "subtract": promotion.promoting(operator.sub),
    "unicode": Unicode,
    **{f"call_{name}": function for name, function in CALLS.items()},
    **{f"get_{name}": get for name, get in attributes.ALL.items()},
}
HELPERS.update({helper_name(name): helper for name, helper in _HELPERS.items()})

# Those that do not depend on how strings are held.
PLAIN_BUILTINS: dict[str, Any] = {
    "StandardError": Exception,
    "apply": lambda function, args=(), kwargs=None: function(*args, **(kwargs or {})),
    "basestring": BaseString,
    "cmp": operators.compare,
    "coerce": _coerce,
    "filter": _filter,
    "intern": sys.intern,
    "long": int,
    "map": _map,
    "range": lambda *bounds: list(range(*bounds)),
    "reduce": lambda add, items, *start: functools.reduce(add, iterable(items), *start),
    "reload": _reload,
    "round": operators.round_half_away,
    "sorted": operators.sorted_list,
    "unichr": chr,
    "unicode": Unicode,
    "xrange": range,
    "zip": lambda *sequences: list(zip(*map(iterable, sequences), strict=False)),
}

BUILTINS.update(vars(builtins) | HELPERS | PLAIN_BUILTINS)
BUILTINS.update(
    __import__=imports.import_module,
    buffer=_buffer,
    bytes=str,
    chr=strings.byte_chr,
    compile=dynamic.compile_source,
    eval=dynamic.evaluate,
    execfile=dynamic.execute_file,
    file=File,
    format=printing.format_value,
    getattr=_getattr,
    hasattr=_hasattr,
    hash=ordering.hash_of,
    input=_input,
    isinstance=_isinstance,
    max=operators.largest,
    min=operators.smallest,
    oct=lambda number: oct(number).replace("0o0", "0").replace("0o", "0"),
    open=File,
    ord=strings.byte_ord,
    print=printing.print_function,
    raw_input=_raw_input,
    repr=printing.to_repr,
    set=sets.Set,
    frozenset=sets.FrozenSet,
    sum=operators.add_up,
)
