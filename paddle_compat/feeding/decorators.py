"""Functions from readers to readers, where a reader is a function that returns an iterable.

Those that hold items back copy their arrays and containers, so a reader may reuse its buffers.
"""

from __future__ import annotations

import itertools
import random
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

from paddle_compat.base.checks import whole_number
from paddle_compat.feeding.background import Background
from paddle_compat.feeding.snapshots import snapshot_data

__all__ = [
    "ComposeNotAligned",
    "buffered",
    "chain",
    "compose",
    "firstn",
    "map_readers",
    "shuffle",
    "xmap_readers",
]

Reader = Callable[[], Iterable[Any]]
_ENDED = object()


class ComposeNotAligned(ValueError):
    """The readers given to `compose` have different lengths."""


def map_readers(func: Callable[..., Any], *readers: Reader) -> Reader:
    """`func` applied to one item of each reader, until the shortest ends."""
    _check_readers(*readers)

    def read() -> Iterator[Any]:
        for items in zip(*(items_of(reader) for reader in readers), strict=False):
            yield func(*items)

    return read


def shuffle(reader: Reader, buf_size: int) -> Reader:
    """The items, shuffled within each run of `buf_size`. It draws from the module `random`."""
    size = max(_count("buf_size", buf_size), 1)
    read_runs = batch(reader, size)

    def read() -> Iterator[Any]:
        for run in read_runs():
            # Python 2's shuffle, so that a seeded program keeps its order.
            for last in range(len(run) - 1, 0, -1):
                other = int(random.random() * (last + 1))
                run[last], run[other] = run[other], run[last]
            yield from run

    return read


def chain(*readers: Reader) -> Reader:
    """The items of one reader after those of another."""
    _check_readers(*readers)

    def read() -> Iterator[Any]:
        for reader in readers:
            yield from items_of(reader)

    return read


def compose(*readers: Reader, check_alignment: bool = True) -> Reader:
    """One flat tuple from an item of each reader: `(1, 2)` and `3` give `(1, 2, 3)`.

    Readers of different lengths raise `ComposeNotAligned`, unless `check_alignment` is off.
    """
    _check_readers(*readers)

    def read() -> Iterator[Any]:
        rows = itertools.zip_longest(*(items_of(reader) for reader in readers), fillvalue=_ENDED)
        for count, items in enumerate(rows):
            fields: list[Any] = []
            for number, item in enumerate(items):
                if item is _ENDED and check_alignment:
                    raise ComposeNotAligned(
                        f"reader {number} ended after {count} items, before the others"
                    )
                if item is _ENDED:
                    return
                fields.extend(item if isinstance(item, tuple) else [item])
            yield tuple(fields)

    return read


def buffered(reader: Reader, size: int) -> Reader:
    """The same items, read up to `size` ahead by a thread; with 0 or less, without limit."""
    _check_readers(reader)
    depth = max(_count("size", size), 0) or sys.maxsize

    def read() -> Iterator[Any]:
        with closing(Background(map(snapshot_data, items_of(reader)), depth)) as items:
            yield from items

    return read


def firstn(reader: Reader, n: int | None) -> Reader:
    """The first `n` items; all of them if `n` is None or negative."""
    _check_readers(reader)
    count = -1 if n is None else _count("n", n)

    def read() -> Iterator[Any]:
        yield from itertools.islice(items_of(reader), None if count < 0 else count)

    return read


def xmap_readers(
    mapper: Callable[[Any], Any],
    reader: Reader,
    process_num: int,
    buffer_size: int,
    order: bool = False,
) -> Reader:
    """`mapper` applied to each item by `process_num` threads, up to `buffer_size` items ahead.

    The order is always kept, which `order=False` allows too.
    """
    _check_readers(reader)
    threads = whole_number("process_num", process_num, 1)
    ahead = max(_count("buffer_size", buffer_size), threads)

    def read() -> Iterator[Any]:
        from concurrent.futures import Future, ThreadPoolExecutor

        pool = ThreadPoolExecutor(threads, "paddle-compat xmap")
        pending: deque[Future[Any]] = deque()
        failure = None
        try:
            items = iter(items_of(reader))
            while True:
                try:
                    for item in itertools.islice(items, ahead - len(pending)):
                        pending.append(pool.submit(apply, snapshot_data(item)))
                except Exception as error:  # what was read before it comes first
                    failure, items = error, iter(())
                if not pending:
                    break
                yield pending.popleft().result()
            if failure:
                raise failure
        finally:
            pool.shutdown(cancel_futures=True)

    def apply(item: Any) -> Any:
        return snapshot_data(mapper(item))

    return read


def batch(reader: Reader, batch_size: int, drop_last: bool = False) -> Reader:
    """Lists of `batch_size` items. The last may be shorter, unless `drop_last` is on."""
    _check_readers(reader)
    size = whole_number("batch_size", _count("batch_size", batch_size), 1)

    def read() -> Iterator[list[Any]]:
        items = map(snapshot_data, items_of(reader))
        while len(group := list(itertools.islice(items, size))) == size:
            yield group
        if group and not drop_last:
            yield group

    return read


def items_of(reader: Reader) -> Iterator[Any]:
    """Start a pass of a reader."""
    items: Any = reader()
    if items is None or (callable(items) and not isinstance(items, Iterable)):
        hint = ": call the function that makes it, as in batch(mnist.train(), 100)" if items else ""
        raise TypeError(
            f"a reader is a function that returns the items, but {reader!r} returns {items!r}{hint}"
        )
    return iter(items)


def _check_readers(*readers: object) -> None:
    for reader in readers:
        if not callable(reader):
            raise TypeError(
                f"a reader is a function that returns the items, not {reader!r}; "
                "pass the function without calling it"
            )


def _count(name: str, value: Any) -> int:
    return min(whole_number(name, value, floats=True), sys.maxsize)
