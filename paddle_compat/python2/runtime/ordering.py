"""Python 2's hashes, and the order in which its dicts and sets gave their keys.

Programs number their words and labels by that order, so a saved model is only right with it. It is
found by replaying the insertions, whose order Python 3 remembers, into Python 2's hash table.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import operator
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from paddle_compat.python2.marks import is_translated
from paddle_compat.python2.runtime import deletions
from paddle_compat.python2.runtime.deletions import EMPTY, Table
from paddle_compat.python2.runtime.strings import has_high_bytes, to_bytes

HASHED = (dict, defaultdict, Counter)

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


class _Merge(NamedTuple):
    """An `update` with another dict, for which the table grew at most once, and beforehand."""

    start: int  # the number of keys before it
    offered: int
    end: int  # and after it
    newest: Any  # the last key after it, which tells whether the address is still that dict's


_merges: OrderedDict[int, list[_Merge]] = OrderedDict()  # of the latest dicts, by address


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


def _insert(table: list[int], position: int, key_hash: int) -> int:
    """Returns what the slot held."""
    mask = len(table) - 1
    slot, perturbation = key_hash & mask, key_hash
    while table[slot] >= 0:
        slot = (5 * slot + perturbation + 1) & mask
        perturbation >>= 5
    held, table[slot] = table[slot], position
    return held


def table_size(room: int) -> int:
    return max(_SMALLEST_TABLE, 1 << room.bit_length())


def grown(used: int) -> int:
    """The room that a crowded table with this many keys asked for."""
    return used * (2 if used > 50_000 else 4)


def _resized(old: list[int], room: int, hashes: list[int]) -> list[int]:
    table = [EMPTY] * table_size(room)
    for moved in old:
        if moved >= 0:
            _insert(table, moved, hashes[moved])
    return table


def _filled(
    table: list[int], keys: tuple[Any, ...], start: int, merged: int, merges: Iterable[_Merge]
) -> Table:
    """`table`, which holds the first `start` keys, after it has taken the others one by one.

    It does not grow while it takes the first `merged` keys.
    """
    try:
        hashes = [unsigned_hash(key) for key in keys]
    except AddressHash:
        return Table([], list(range(len(keys))))
    waiting = [merge for merge in merges if merge.start >= start][::-1]
    taken = len(table) - table.count(EMPTY)  # by keys, and by the marks of deleted ones
    for position in range(start, len(keys) + 1):
        while waiting and waiting[-1].start == position:
            _, offered, merged, _ = waiting.pop()
            if (taken + offered) * 3 >= len(table) * 2:
                table, taken = _resized(table, (position + offered) * 2, hashes), position
        if position < len(keys):
            taken += _insert(table, position, hashes[position]) == EMPTY
            used = position + 1
            if taken * 3 >= len(table) * 2 and used > merged:
                table, taken = _resized(table, grown(used), hashes), used
    return Table(table, [position for position in table if position >= 0])


def _replay(keys: tuple[Any, ...], room: int, merged: int, merges: tuple[_Merge, ...]) -> Table:
    return _filled([EMPTY] * table_size(room), keys, 0, merged, merges)


_replay_small = functools.lru_cache(maxsize=512)(_replay)
_replay_large = functools.lru_cache(maxsize=4)(_replay)


def _table(
    keys: tuple[Any, ...], room: int = 0, merged: int = 0, merges: tuple[_Merge, ...] = ()
) -> Table:
    return (_replay_large if len(keys) > _LARGE else _replay_small)(keys, room, merged, merges)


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
        noted = _merges.get(id(mapping), ())
        merges = tuple(each for each in noted if keys[each.end - 1 : each.end] == (each.newest,))
        if listing and listing.has_lost_keys(keys):
            slots, kept = listing.slots_for(keys)
            table = _filled(slots, keys, kept, 0, merges)
        else:
            table, listing = _table(keys, room, merged, merges), None
        places = table.places
        deletions.remember(mapping, keys, table, has_lost_keys=listing is not None)
    return list(operator.itemgetter(*places)(tuple(view)))


def lazy_keys(value: Any) -> Iterator[Any] | None:
    """The keys of a dict that a loop takes apart or peeps into, without first listing them."""
    if not (listing := deletions.LISTINGS.get(id(value))):
        return None
    if first := listing.first_if_unchanged():
        return itertools.chain.from_iterable(_first_and_rest(value, first))
    return listing.remaining() if listing.is_being_emptied() else None


def _first_and_rest(mapping: dict[Any, Any], first: list[Any]) -> Iterator[list[Any]]:
    yield first
    rest = ordered(mapping, dict.keys(mapping))
    with contextlib.suppress(ValueError):
        rest.remove(first[0])
    yield rest


def to_loop_over(value: Any) -> Any:
    """Like `iterable`, for a loop that may take only the first item."""
    if not isinstance(value, (dict, set, frozenset)):
        return value
    return (type(value).__iter__ is dict.__iter__ and lazy_keys(value)) or iterable(value)


def pop_item(mapping: dict[Any, Any]) -> tuple[Any, Any]:
    listing = deletions.LISTINGS.get(id(mapping))
    # Python 2 also went on from the last place, and met the keys that had come since later.
    keys = listing.listed() if listing and listing.is_a_work_list() else ()
    for key in list(itertools.islice(keys, 1)) or to_loop_over(mapping):
        if listing := deletions.LISTINGS.get(id(mapping)):
            listing.length_after_pop = len(mapping) - 1
        return key, dict.pop(mapping, key)
    raise KeyError("popitem(): dictionary is empty")


def clear(mapping: dict[Any, Any]) -> None:
    """It starts again with a new table."""
    deletions.LISTINGS.pop(id(mapping), None)
    _rooms.pop(id(mapping), None)
    _merges.pop(id(mapping), None)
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
        return [keys[place] for place in _table(keys).places]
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


def _merge(mapping: dict[Any, Any], other: dict[Any, Any]) -> None:
    start = len(mapping)
    dict.update(mapping, ordered(other, dict.items(other)))
    merges = _merges.pop(id(mapping), [])
    if merges and merges[-1].end > start:  # it has lost keys, or is another dict
        merges = []
    merge = _Merge(start, len(other), len(mapping), next(reversed(dict.keys(mapping))))
    # A loop may refresh the same keys for ever, and only a larger offer can make the table grow.
    if not merges or merges[-1].start < merge.end or merges[-1].offered < merge.offered:
        merges.append(merge)
    if len(_merges) >= _MOST_DISPLAYS:
        _merges.popitem(last=False)
    _merges[id(mapping)] = merges


def update(mapping: dict[Any, Any], other: Any = (), /, **more: Any) -> None:
    """The keys of another dict arrived in its order."""
    for source in (other, more):
        if type(source) not in HASHED:
            dict.update(mapping, source)
        elif source and source is not mapping:
            _merge(mapping, source)


def update_counts(counts: Counter[Any], other: Any = None, /, **more: Any) -> None:
    if type(other) in HASHED and not counts:
        update(counts, other)
        other = None
    counts.update(_in_order(other), **more)


def from_keys(keys: Iterable[Any], value: Any = None) -> dict[Any, Any]:
    room = len(keys) // 2 * 3 if isinstance(keys, dict | set | frozenset) else 0
    return _presized(dict.fromkeys(iter(iterable(keys)), value), room)


def call_in_order(function: Any, place: int, /, *args: Any, **options: Any) -> Any:
    """For a function that iterates over one argument. The program's own gets it as it is."""
    if isinstance(args[place], (dict, set, frozenset)):
        code = getattr(function, "__code__", None)
        if code is None or not is_translated(code):
            args = (*args[:place], iterable(args[place]), *args[place + 1 :])
    return function(*args, **options)


def update_ordered(mapping: OrderedDict[Any, Any], other: Any = (), /, **more: Any) -> None:
    mapping.update(_in_order(other), **_in_order(more))


def _in_order(value: Any) -> Any:
    return dict(ordered(value, value.items())) if type(value) in HASHED else value


def _counter(other: Any = None, /, **more: Any) -> Counter[Any]:
    counts: Counter[Any] = Counter()
    update_counts(counts, other, **more)
    return counts


def taking_order(make: Any) -> Any:
    """For the classes that would take a dict in the order that it was filled in."""
    if make is OrderedDict or make is deque:
        return lambda *args, **options: make(*map(_in_order, args), **_in_order(options))
    return _counter if make is Counter else make
