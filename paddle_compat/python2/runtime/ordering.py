"""Python 2's hashes, and the order in which its dicts and sets gave their keys.

Programs number their words and labels by that order, so a saved model is only right with it. It is
found by replaying the insertions, whose order Python 3 remembers, into Python 2's hash table.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from paddle_compat.python2.runtime import deletions
from paddle_compat.python2.runtime.strings import has_high_bytes, to_bytes

_MASK = 2**64 - 1
_SMALLEST_TABLE = 8
_LARGE = 1000  # keys; few orders longer than this are remembered

# A dict display with this many entries or more began with a larger table. The sizes of those that
# were evaluated, by their first keys:
PRESIZED = 8
_display_sizes: dict[tuple[Any, ...], int] = {}
_MOST_DISPLAYS = 10_000
# So did a copy. For the latest ones, by address: the first keys, which tell whether the address is
# still theirs; the room; and the number of keys that were copied.
_rooms: OrderedDict[int, tuple[tuple[Any, ...], int, int]] = OrderedDict()


class AddressHash(Exception):
    """The hash was an address, so no order can be relied on."""


@functools.lru_cache(maxsize=2**16)
def _string_hash(string: str) -> int:
    if not string:
        return 0
    is_bytes = string.isascii() or has_high_bytes(string)
    codes = to_bytes(string) if is_bytes else [ord(character) for character in string]
    value = codes[0] << 7
    for code in codes:
        value = (1000003 * value ^ code) & _MASK
    return value ^ len(codes)


def _number_hash(number: Any) -> int:
    if not isinstance(number, int) and not math.isfinite(number):
        return 0 if math.isnan(number) else (314159 if number > 0 else -271828)
    if number == int(number):
        magnitude = (abs(int(number)) - 1) % _MASK + 1 if number else 0
        return -magnitude if number < 0 else magnitude
    fraction, exponent = math.frexp(number)
    low, high = math.modf(fraction * 2**31)
    return int(high) + int(low * 2**31) + (exponent << 15)


def _tuple_hash(items: tuple[Any, ...]) -> int:
    value, multiplier = 0x345678, 1000003
    for left, item in zip(range(len(items) - 1, -1, -1), items, strict=True):
        value = (value ^ unsigned_hash(item)) * multiplier & _MASK
        multiplier += 82520 + 2 * left
    return value + 97531


def _frozenset_hash(items: frozenset[Any]) -> int:
    value = 1927868237 * (len(items) + 1)
    for item in map(unsigned_hash, frozenset.__iter__(items)):
        value ^= (item ^ item << 16 ^ 89869747) * 3644798167
    return value * 69069 + 907133923


def unsigned_hash(key: Any) -> int:
    if isinstance(key, str):
        value = _string_hash(key)
    elif isinstance(key, int | float | np.integer | np.floating):
        value = _number_hash(key)
    elif isinstance(key, tuple):
        value = _tuple_hash(key)
    elif isinstance(key, frozenset):
        value = _frozenset_hash(key)
    else:
        raise AddressHash
    value &= _MASK
    return _MASK - 1 if value == _MASK else value


def hash_of(value: Any) -> int:
    native = hash(value)
    try:
        unsigned = unsigned_hash(value)
    except AddressHash:
        return native
    return unsigned - 2**64 if unsigned >= 2**63 else unsigned


def _insert(table: list[int], position: int, key_hash: int) -> None:
    mask = len(table) - 1
    slot, perturbation = key_hash & mask, key_hash
    while table[slot] >= 0:
        slot = (5 * slot + perturbation + 1) & mask
        perturbation >>= 5
    table[slot] = position


def table_size(room: int) -> int:
    return max(_SMALLEST_TABLE, 1 << room.bit_length())


def grown(used: int) -> int:
    """The room that a crowded table with this many keys asked for."""
    return used * (2 if used > 50_000 else 4)


def _replay(keys: tuple[Any, ...], room: int, merged: int) -> list[int]:
    """The positions in `keys`, in the order of a table that they were put in one by one.

    The table began with `room`, and did not grow while it took the first `merged` keys.
    """
    try:
        hashes = [unsigned_hash(key) for key in keys]
    except AddressHash:
        return list(range(len(keys)))
    table = [-1] * table_size(room)
    for position, key_hash in enumerate(hashes):
        _insert(table, position, key_hash)
        used = position + 1
        if used * 3 >= len(table) * 2 and used > merged:
            old, table = table, [-1] * table_size(grown(used))
            for moved in old:
                if moved >= 0:
                    _insert(table, moved, hashes[moved])
    return [position for position in table if position >= 0]


_replay_small = functools.lru_cache(maxsize=512)(_replay)
_replay_large = functools.lru_cache(maxsize=4)(_replay)


def _places(keys: tuple[Any, ...], room: int = 0, merged: int = 0) -> list[int]:
    return (_replay_large if len(keys) > _LARGE else _replay_small)(keys, room, merged)


def note_display(display: dict[Any, Any]) -> dict[Any, Any]:
    if len(_display_sizes) < _MOST_DISPLAYS:
        _display_sizes[tuple(itertools.islice(display, PRESIZED))] = len(display)
    return display


def ordered(mapping: dict[Any, Any], view: Iterable[Any]) -> list[Any]:
    """`view` (the keys, values or items of `mapping`) as Python 2 listed it."""
    keys = tuple(dict.keys(mapping))
    if len(keys) < 2:
        return list(view)
    listing = deletions.LISTINGS.get(id(mapping))
    if not (places := listing and listing.places_of(keys)):
        first, room, merged = _rooms.get(id(mapping), ((), 0, 0))
        if not room or keys[: len(first)] != first:
            room, merged = _display_sizes.get(keys[:PRESIZED], 0), 0
        places = _places(keys, room, merged)
        deletions.remember(mapping, keys, places)
    return list(operator.itemgetter(*places)(tuple(view)))


def being_emptied(value: Any) -> Iterator[Any] | None:
    """The keys of a dict that a loop takes apart, without the cost of listing them all."""
    listing = deletions.LISTINGS.get(id(value))
    return listing.remaining() if listing and listing.is_being_emptied() else None


def to_loop_over(value: Any) -> Any:
    """Like `iterable`, for a loop that may take only the first item."""
    if not isinstance(value, (dict, set, frozenset)):
        return value
    return (type(value).__iter__ is dict.__iter__ and being_emptied(value)) or iterable(value)


def pop_item(mapping: dict[Any, Any]) -> tuple[Any, Any]:
    for key in to_loop_over(mapping):
        return key, dict.pop(mapping, key)
    raise KeyError("popitem(): dictionary is empty")


def clear(mapping: dict[Any, Any]) -> None:
    """It starts again with a new table."""
    deletions.LISTINGS.pop(id(mapping), None)
    _rooms.pop(id(mapping), None)
    dict.clear(mapping)


def iterable(value: Any) -> Any:
    """What to iterate over in place of `value`."""
    if not isinstance(value, (dict, set, frozenset)):
        return value
    method = type(value).__iter__
    if method is dict.__iter__:
        return ordered(value, value)  # type: ignore[arg-type]
    if method is set.__iter__ or method is frozenset.__iter__:
        keys = tuple(value)
        return [keys[place] for place in _places(keys)]
    return value


def _presized(mapping: dict[Any, Any], room: int) -> dict[Any, Any]:
    if room >= _SMALLEST_TABLE:
        if len(_rooms) >= _MOST_DISPLAYS:
            _rooms.popitem(last=False)
        _rooms[id(mapping)] = tuple(itertools.islice(mapping, PRESIZED)), room, len(mapping)
    return mapping


def copy_of(mapping: dict[Any, Any]) -> dict[Any, Any]:
    """A copy went through the old table in order, into a new one that was sized for it."""
    is_crowded = len(mapping) * 3 >= _SMALLEST_TABLE * 2
    return _presized(dict(ordered(mapping, dict.items(mapping))), len(mapping) * 2 * is_crowded)


def from_keys(keys: Iterable[Any], value: Any = None) -> dict[Any, Any]:
    room = len(keys) // 2 * 3 if isinstance(keys, dict | set | frozenset) else 0
    return _presized(dict.fromkeys(iter(iterable(keys)), value), room)
