"""The hash table of a Python 2.7 set, kept beside the real set for the sake of its order.

Where a key lands depends on the table's whole history: its growth, and the marks that removed keys
leave. Each method follows the rules of CPython 2.7.
"""

from __future__ import annotations

import operator
import threading
from collections.abc import Collection, Iterator
from typing import Any

from paddle_compat.python2.runtime.ordering import AddressHash, grown, table_size, unsigned_hash

_REMOVED = ()  # false like an empty slot, which holds None; a used one holds (key, hash)
_KEY = operator.itemgetter(0)


class SetTable:
    def __init__(self) -> None:
        # New keys wait here until the order matters. In most sets it never does.
        self.waiting: list[Any] = []
        self.lock = threading.RLock()  # even reading changes the table, and threads share sets
        self._numbered = 0
        self._start_anew(room=0)

    def _start_anew(self, room: int) -> None:
        self._slots: list[Any] = [None] * table_size(room)
        self._places: dict[Any, int] = {}
        self._filled = 0  # slots that are not None
        self._first = len(self._slots)  # no key lies before it
        self._finger = 0  # where `pop` looks next

    def __len__(self) -> int:
        return len(self._places) + len(self.waiting)

    def __iter__(self) -> Iterator[Any]:
        self._settle()
        slots = self._slots
        while self._first < len(slots) and not slots[self._first]:
            self._first += 1
        return map(_KEY, filter(None, map(slots.__getitem__, range(self._first, len(slots)))))

    def _entry(self, key: Any) -> tuple[Any, int]:
        try:
            return key, unsigned_hash(key)
        except AddressHash:  # any order was possible, so take one that repeats
            self._numbered += 1
            return key, self._numbered

    def _insert(self, entry: tuple[Any, int]) -> None:
        slots, mask = self._slots, len(self._slots) - 1
        place, perturbation = entry[1] & mask, entry[1]
        while slots[place]:
            place = (5 * place + perturbation + 1) & mask
            perturbation >>= 5
        self._filled += slots[place] is None
        slots[place], self._places[entry[0]] = entry, place
        if place < self._first:
            self._first = place
        if place == 0:  # the finger was kept where the first slot keeps its hash
            self._finger = entry[1]

    def _resize(self, room: int) -> None:
        entries = filter(None, self._slots)
        self._start_anew(room)
        for entry in entries:
            self._insert(entry)

    def _is_crowded(self, more: int = 0) -> bool:
        return (self._filled + more) * 3 >= len(self._slots) * 2

    def _settle(self) -> None:
        waiting, self.waiting = self.waiting, []
        for key in waiting:
            self._insert(self._entry(key))
            if self._is_crowded():
                self._resize(grown(len(self._places)))

    def reserve(self, count: int) -> None:
        """Before a whole set or dict is added, the table grows once to take it."""
        self._settle()
        if self._is_crowded(count):
            self._resize((len(self._places) + count) * 2)

    def merge(self, keys: Collection[Any]) -> None:
        """Adds new keys that `reserve` has made room for."""
        for key in keys:
            self._insert(self._entry(key))

    def remove(self, key: Any) -> None:
        self._settle()
        if (place := self._places.pop(key, None)) is not None:
            self._slots[place] = _REMOVED

    def compact(self) -> None:
        """After a difference, if more than a fifth of the slots are marks of removal."""
        self._settle()
        if (self._filled - len(self._places)) * 5 >= len(self._slots) - 1:
            self._resize(grown(len(self._places)))

    def pop(self) -> Any:
        self._settle()
        slots, place = self._slots, 0
        if not slots[0]:
            place = self._finger if 0 < self._finger < len(slots) else 1
            while not slots[place]:
                place = place + 1 if place + 1 < len(slots) else 1
        key = slots[place][0]
        self.remove(key)
        self._finger = place + 1
        return key
