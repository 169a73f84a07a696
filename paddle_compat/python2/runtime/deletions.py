"""The order of a dict that has lost keys since it was last listed.

Deleting moved no other key in Python 2's table, so the earlier order still holds. Replaying the
keys that are left would give another, and would make a loop that empties a dict quadratic.
"""

from __future__ import annotations

import functools
import itertools
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

EMPTY, _DELETED = -1, -2  # in a slot; any other holds the position of a key

_FEWEST_KEYS = 6  # a table with fewer has never grown
_MANY_KEYS = 100
_MOST_DICTS = 8
_FEW_DELETIONS = 8


class Table(NamedTuple):
    slots: list[int]  # none if the hashes are addresses
    places: list[int]  # the positions of the keys, in the order of the slots


class Listing:
    def __init__(
        self, mapping: dict[Any, Any], keys: tuple[Any, ...], table: Table, has_lost_keys: bool
    ) -> None:
        self.mapping = mapping  # held, so that no other dict can get its address
        self._keys, (self._slots, self._places) = keys, table
        self._has_lost_keys = has_lost_keys
        self._length = len(keys)  # when it was last seen
        self.length_after_pop: int | None = None
        self._start = 0  # in `_places`: the keys before it are gone

    @functools.cached_property
    def _known(self) -> set[Any]:
        return set(self._keys)

    def places_of(self, keys: tuple[Any, ...]) -> list[int] | None:
        """The positions in `keys` in the table's order; None if any key has arrived since."""
        if keys == self._keys:
            return self._places
        if len(keys) >= len(self._keys):
            return None
        positions = dict(zip(keys, itertools.count()))
        if tuple(filter(positions.__contains__, self._keys)) != keys:
            return None
        in_order = map(self._keys.__getitem__, self._places)
        return [positions[key] for key in in_order if key in positions]

    def has_lost_keys(self, keys: tuple[Any, ...]) -> bool:
        """If so, replaying `keys` would not give its table."""
        return bool(self._slots) and (self._has_lost_keys or keys[: len(self._keys)] != self._keys)

    def slots_for(self, keys: tuple[Any, ...]) -> tuple[list[int], int]:
        """The table after the deletions, and how many of `keys` it holds. The rest came later."""
        moved, kept = [_DELETED] * len(self._keys), 0
        for position, key in enumerate(self._keys):
            if keys[kept : kept + 1] == (key,):
                moved[position], kept = kept, kept + 1
        return [moved[slot] if slot >= 0 else slot for slot in self._slots], kept

    def is_being_emptied(self) -> bool:
        """Judged from its length and its newest key alone, so that it takes constant time."""
        lost, self._length = self._length - len(self.mapping), len(self.mapping)
        if not self.mapping or not 0 <= lost <= _FEW_DELETIONS or self._length >= len(self._keys):
            return False
        return next(reversed(dict.keys(self.mapping))) in self._known

    def first_if_unchanged(self) -> list[Any]:
        """Its first key, if it is large, and its length and its newest key are as they were."""
        if len(self.mapping) != len(self._keys) or len(self._keys) < _MANY_KEYS:
            return []
        first, newest = self._keys[self._places[0]], next(reversed(dict.keys(self.mapping)))
        return [first] if newest is self._keys[-1] and first in self.mapping else []

    def is_a_work_list(self) -> bool:
        """Whether only a few keys have come or gone since `popitem`."""
        before = self.length_after_pop
        return before is not None and abs(len(self.mapping) - before) <= _FEW_DELETIONS

    def listed(self) -> Iterator[Any]:
        """The keys that it still has."""
        for index in range(self._start, len(self._places)):
            if (key := self._keys[self._places[index]]) in self.mapping:
                yield key
            elif index == self._start:
                self._start += 1

    def remaining(self) -> Iterator[Any]:
        mapping, given = self.mapping, set()
        for key in self.listed():
            given.add(key)
            yield key
        if len(given) != len(mapping):  # keys had arrived after all
            yield from [key for key in mapping if key not in given]


LISTINGS: dict[int, Listing] = {}  # the latest ones, by the address of the dict


def remember(
    mapping: dict[Any, Any], keys: tuple[Any, ...], table: Table, has_lost_keys: bool
) -> None:
    LISTINGS.pop(id(mapping), None)
    if len(keys) < _FEWEST_KEYS and not has_lost_keys:
        return
    for age, (address, listing) in enumerate(reversed(list(LISTINGS.items())), start=1):
        is_only_held_here = sys.getrefcount(listing.mapping) <= 2
        if is_only_held_here or age >= _MOST_DICTS:
            LISTINGS.pop(address, None)
    LISTINGS[id(mapping)] = Listing(mapping, keys, table, has_lost_keys)
