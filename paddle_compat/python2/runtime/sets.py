"""`set` and `frozenset`, which give their items in Python 2's order after any operation."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from paddle_compat.python2.runtime.ordering import iterable
from paddle_compat.python2.runtime.set_table import SetTable


class _AnyOfBase(type):
    """The sets that libraries make count as instances too."""

    def __instancecheck__(cls, instance: object) -> bool:
        if cls is Set or cls is FrozenSet:
            return isinstance(instance, set if cls is Set else frozenset)
        return super().__instancecheck__(instance)


def _operator(name: str, reflected: bool = False) -> Callable[[Any, Any], Any]:
    def apply(self: Any, other: Any) -> Any:
        if not isinstance(other, set | frozenset):
            return NotImplemented
        if reflected:
            self, other = (Set if isinstance(other, set) else FrozenSet)(other), self
        result = getattr(self, name)(other)
        return self if result is None else result

    return apply


class _Ordered:
    """The operations that both kinds have. Each builds its result as Python 2 did."""

    _table: SetTable

    def _as_own_kind(self: Any, made: Set) -> Any:
        if isinstance(self, frozenset):
            result: Any = frozenset.__new__(type(self), made)
        else:
            result = set.__new__(type(self))
            set.update(result, made)
        result._table = made._table
        return result

    def __iter__(self: Any) -> Iterator[Any]:
        with self._table.lock:
            if len(self._table) != len(self):  # changed by native code, which calls no method
                native = frozenset if isinstance(self, frozenset) else set
                self._table = Set(list(native.__iter__(self)))._table
            return iter(self._table)

    def __reduce__(self: Any) -> tuple[Any, ...]:
        state = {name: value for name, value in vars(self).items() if name != "_table"}
        return type(self), (list(self),), state or None

    def copy(self: Any) -> Any:
        return self._as_own_kind(Set(self))

    def union(self: Any, *others: Iterable[Any]) -> Any:
        made = Set(self)
        made.update(*others)
        return self._as_own_kind(made)

    def intersection(self: Any, *others: Any) -> Any:
        made = self
        for other in others:
            is_larger = isinstance(other, set | frozenset) and len(other) > len(made)
            walked, searched = (made, other) if is_larger else (other, made)
            made = Set(walked if walked is searched else _kept(walked, searched, True))
        return self._as_own_kind(made if others else Set(self))

    def difference(self: Any, *others: Any) -> Any:
        if others and (isinstance(others[0], set | frozenset) or type(others[0]) is dict):
            made, others = Set(_kept(self, others[0], False)), others[1:]
        else:
            made = Set(self)
        made.difference_update(*others)
        return self._as_own_kind(made)

    def symmetric_difference(self: Any, other: Iterable[Any]) -> Any:
        made = Set(other)
        made.symmetric_difference_update(self)
        return self._as_own_kind(made)

    __copy__ = copy
    __or__, __ror__ = _operator("union"), _operator("union", True)
    __and__, __rand__ = _operator("intersection"), _operator("intersection", True)
    __sub__, __rsub__ = _operator("difference"), _operator("difference", True)
    __xor__, __rxor__ = _operator("symmetric_difference"), _operator("symmetric_difference", True)


def _kept(walked: Any, searched: Any, found: bool) -> list[Any]:
    """The items of `walked` that are, or are not, in `searched`."""
    keep = filter if found else itertools.filterfalse
    if isinstance(walked, Set):
        few = list(itertools.islice(keep(searched.__contains__, set.__iter__(walked)), 2))
        if len(few) < 2:  # they have no order to work out
            return few
    return list(keep(searched.__contains__, iterable(walked)))


class Set(_Ordered, set[Any], metaclass=_AnyOfBase):  # type: ignore[misc]
    def __new__(cls, *args: Any, **kwargs: Any) -> Set:
        self = set.__new__(cls)
        self._table = SetTable()
        return self

    def __init__(self, items: Iterable[Any] = ()) -> None:
        if self:
            Set.clear(self)
        Set.update(self, items)

    def add(self, item: Any) -> None:
        count = len(self)
        set.add(self, item)
        if len(self) > count:
            self._table.waiting.append(item)

    def update(self, *others: Iterable[Any]) -> None:
        for other in others:
            if not isinstance(other, set | frozenset):
                if type(other) is dict:
                    self._table.reserve(len(other))
                new = dict.fromkeys(iter(iterable(other)))
                self._table.waiting += (
                    itertools.filterfalse(self.__contains__, new) if self else new
                )
                set.update(self, new)
            elif other and other is not self:
                self._table.reserve(len(other))
                self._table.merge(_kept(other, self, False))
                set.update(self, other)

    def remove(self, item: Any) -> None:
        set.remove(self, item)
        self._table.remove(frozenset(item) if isinstance(item, set) else item)

    def discard(self, item: Any) -> None:
        if item in self:
            Set.remove(self, item)

    def pop(self) -> Any:
        if not self:
            raise KeyError("pop from an empty set")
        iter(self)
        item = self._table.pop()
        set.remove(self, item)
        return item

    def clear(self) -> None:
        set.clear(self)
        self._table = SetTable()

    def difference_update(self, *others: Iterable[Any]) -> None:
        for other in others:
            if other is self:
                Set.clear(self)
                continue
            for item in list(other):
                Set.discard(self, item)
            self._table.compact()

    def intersection_update(self, *others: Iterable[Any]) -> None:
        made = _Ordered.intersection(self, *others)
        set.intersection_update(self, made)
        self._table = made._table

    def symmetric_difference_update(self, other: Iterable[Any]) -> None:
        if other is self:
            return Set.clear(self)
        is_hashed = isinstance(other, set | frozenset) or type(other) is dict
        for item in iterable(other) if is_hashed else Set(other):
            (Set.remove if item in self else Set.add)(self, item)

    __ior__, __iand__ = _operator("update"), _operator("intersection_update")
    __isub__, __ixor__ = _operator("difference_update"), _operator("symmetric_difference_update")


class FrozenSet(_Ordered, frozenset[Any], metaclass=_AnyOfBase):  # type: ignore[misc]
    def __new__(cls, items: Iterable[Any] = ()) -> FrozenSet:
        if cls is FrozenSet and type(items) is FrozenSet:
            return items
        made = Set(items)
        self = frozenset.__new__(cls, made)
        self._table = made._table
        return self

    def copy(self) -> Any:
        return self if type(self) is FrozenSet else super().copy()

    __copy__ = copy
