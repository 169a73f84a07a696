"""Division, rounding and comparison as Python 2 did them."""

from __future__ import annotations

import contextlib
import decimal
import functools
import math
import numbers
import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from paddle_compat.python2.runtime.ordering import iterable
from paddle_compat.python2.runtime.promotion import beside

_EXACT = decimal.Context(prec=decimal.MAX_PREC, rounding=decimal.ROUND_HALF_UP)


def scalar(value: Any) -> Any:
    """The element of a one-element array, which old NumPy let stand for a number."""
    return value.item() if isinstance(value, np.ndarray) and value.size == 1 else value


def _is_integral(value: Any) -> bool:
    if isinstance(value, int):
        return True
    if isinstance(value, list | tuple):  # the other operand is an array
        value = np.asarray(value)
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iub"


def divide(left: Any, right: Any) -> Any:
    if type(left) is int and type(right) is int:
        return left // right
    left, right = beside(right, left), beside(left, right)
    if type(left) is float or type(right) is float:
        return left / right
    if _is_integral(left) and _is_integral(right):
        return left // right
    return left.__div__(right) if hasattr(left, "__div__") else left / right


def divide_in_place(left: Any, right: Any) -> Any:
    if _is_integral(left) and _is_integral(right):
        return operator.ifloordiv(left, right)
    return operator.itruediv(left, right)


def to_int(*args: Any, **kwargs: Any) -> int:
    try:
        return int(*args, **kwargs)
    except TypeError:
        return int(*map(scalar, args), **kwargs)
    except ValueError:
        base = args[1] if len(args) > 1 else kwargs.get("base")
        if base == 0 and re.fullmatch(r"\s*[-+]?0[0-7]+\s*", str(args[0])):
            return int(args[0], 8)
        raise


def to_long(*args: Any, **kwargs: Any) -> int:
    if args and isinstance(args[0], str):
        args = (re.sub(r"(?<=\d)[lL]\s*$", "", args[0]), *args[1:])
    return to_int(*args, **kwargs)


def to_float(value: Any = 0.0) -> float:
    try:
        return float(value)
    except TypeError:
        return float(scalar(value))


def round_half_away(number: Any, ndigits: int = 0) -> float:
    if isinstance(number, str):
        raise TypeError("a float is required")
    number = to_float(number)
    if not math.isfinite(number):
        return number
    # Beyond 400 digits either way a double has nothing left to round.
    unit = decimal.Decimal(1).scaleb(-max(-400, min(400, operator.index(ndigits))))
    return float(decimal.Decimal(number).quantize(unit, context=_EXACT))


def _rank(value: Any) -> tuple[int, str]:
    """Values of different types went by this: None, numbers, then the rest by type name."""
    if value is None:
        return 0, ""
    if isinstance(value, numbers.Number | np.bool_):
        return 1, ""
    return 2, type(value).__name__


def _compare_dicts(left: dict[Any, Any], right: dict[Any, Any]) -> int:
    if len(left) != len(right) or left == right:
        return compare(len(left), len(right))

    def first_difference(own: dict[Any, Any], other: dict[Any, Any]) -> tuple[Any, Any]:
        keys = [key for key in own if key not in other or own[key] != other[key]]
        key = min(keys, key=by_comparison)
        return key, own[key]

    return compare(first_difference(left, right), first_difference(right, left))


def compare(left: Any, right: Any) -> int:
    try:
        return -1 if left < right else (1 if right < left else 0)
    except TypeError:
        if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
            raise
    if isinstance(left, dict) and isinstance(right, dict):
        return _compare_dicts(left, right)
    if any(isinstance(left, kind) and isinstance(right, kind) for kind in (list, tuple)):
        for own, other in zip(left, right, strict=False):
            if own is not other and own != other:
                return compare(own, other)
        return compare(len(left), len(right))
    if _rank(left) != _rank(right):
        return compare(_rank(left), _rank(right))
    if isinstance(left, complex) or isinstance(right, complex) or hasattr(left, "__cmp__"):
        return -1 if left < right else 1  # raises the error again
    return 0 if left == right else compare(id(left), id(right))


def _comparison(relation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def holds(left: Any, right: Any) -> Any:
        try:
            return relation(left, right)
        except TypeError:
            return relation(compare(left, right), 0)

    return holds


less, less_or_equal = _comparison(operator.lt), _comparison(operator.le)
greater, greater_or_equal = _comparison(operator.gt), _comparison(operator.ge)
by_comparison = functools.cmp_to_key(compare)


def sort(items: list[Any], cmp: Any = None, key: Any = None, reverse: Any = False) -> None:
    items[:] = sorted_list(items, cmp, key, reverse)


def sorted_list(
    values: Iterable[Any], cmp: Any = None, key: Any = None, reverse: Any = False
) -> list[Any]:
    if cmp is None and key is None and isinstance(values, dict):
        values = dict.keys(values)  # distinct keys do not tie, so their order cannot matter
    items = list(iterable(values))
    if cmp is None:
        with contextlib.suppress(TypeError):
            return sorted(items, key=key, reverse=bool(reverse))
    comparable = functools.cmp_to_key(cmp or compare)
    items.sort(key=lambda item: comparable(key(item) if key else item), reverse=bool(reverse))
    return items


def _extreme(choose: Callable[..., Any]) -> Callable[..., Any]:
    def find(*args: Any, key: Any = None) -> Any:
        items = args if len(args) > 1 else list(iterable(*args))
        try:
            return choose(items, key=key)
        except TypeError:
            return choose(items, key=lambda item: by_comparison(key(item) if key else item))

    return find


smallest, largest = _extreme(min), _extreme(max)


def add_up(values: Iterable[Any], start: Any = 0) -> Any:
    if isinstance(values, np.ndarray) and values.ndim == 1 and type(start) is int:
        start = np.int64(start)  # old NumPy added its scalars to an int in 64 bits
    return sum(iterable(values), start)
