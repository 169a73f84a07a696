"""A source with random access. Its indices are shuffled and sharded, and only then loaded."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from paddle_compat import _native
from paddle_compat.feeding.columns import ColumnTable
from paddle_compat.feeding.mapping import add_remark
from paddle_compat.feeding.passes import PassPlan
from paddle_compat.feeding.schema import Schema
from paddle_compat.feeding.sources import ItemSource
from paddle_compat.feeding.stages import draws, emptied, lazily, refuse_resuming, shuffled
from paddle_compat.feeding.torch_datasets import table_behind

_INDICES_AT_ONCE = 1 << 16
_FETCHED_AT_ONCE = 64


class IndexedSource(ItemSource):
    def __init__(self, dataset: Any, schema: Schema | None, is_mapped: bool) -> None:
        self.dataset = dataset
        self.schema = schema
        # Where loading costs nothing, a worker gets the items and not a copy of all the data.
        is_plain = type(dataset) in (list, tuple, range)
        is_plain = is_plain or isinstance(dataset, np.ndarray | ColumnTable)
        self.loads_items = not is_plain and (is_mapped or table_behind(dataset)[0] is None)

    def length(self) -> int:
        return len(self.dataset)

    def first(self) -> np.ndarray:
        return np.arange(min(self.length(), 1))

    def groups(self, run: PassPlan) -> Iterator[tuple[np.ndarray, bool]]:
        plan, length = run.plan, self.length()
        size, (index, count) = plan.batch_size, plan.shard
        places = range(index, length, count)
        run.shard.fell_short = len(places) < len(range(0, length, count))
        if plan.last_batch == "drop":
            places = places[: plan.batches_per_pass(length) * size]
        if run.start.samples > len(places):
            refuse_resuming(run.start.samples, len(places))
        places = places[run.start.samples :]
        indices_at = _order(run, length, places)
        step = max(_INDICES_AT_ONCE // size, 1) * size
        for start in range(0, len(places) + 1, step):
            indices = indices_at(places[start : start + step])
            for first in range(0, min(len(indices) + 1, step), size):
                yield indices[first : first + size], first + size > len(indices)


def _order(run: PassPlan, length: int, places: range) -> Callable[[range], np.ndarray]:
    """Gives the indices at one part of `places` after another."""
    if run.plan.permutes:
        digest = hashlib.sha256(" ".join(map(str, run.key)).encode()).digest()
        key = int.from_bytes(digest[:8], "big") >> 2
        return lambda part: _native.permuted(key, length, part.start, part.step, len(part))
    if not run.plan.shuffle:
        return lambda part: np.arange(part.start, part.stop, part.step, dtype=np.int64)
    rest, draw = iter(range(length)), draws(*run.key)
    buffer = list(islice(rest, run.plan.shuffle))
    order = shuffled(rest, buffer, draw) if length > len(buffer) else emptied(buffer, draw)
    own = islice(run.stop.guard(order) if run.stop else order, places.start, None, places.step)
    return lambda part: np.fromiter(own, np.int64, len(part))


def load(dataset: Any, indices: list[int], guard: Callable[..., Any] | None) -> Iterator[Any]:
    """The items. It ends early if the dataset raises StopIteration, so the caller counts them."""
    if type(dataset) in (list, tuple):
        starts = range(0, len(indices), _FETCHED_AT_ONCE)
        items: Any = lazily(
            _native.fetch(dataset, indices[at : at + _FETCHED_AT_ONCE]) for at in starts
        )
        return guard(items) if guard else items
    load_many = getattr(dataset, "__getitems__", None)
    if load_many is None or not indices:
        items = _one_by_one(dataset, indices)
        return guard(items) if guard else items
    items = load_many(indices)
    if isinstance(items, dict) or len(items) != len(indices):
        raise TypeError(
            f"__getitems__ must return a list of one sample for each of its {len(indices)} "
            f"indices, not a {type(items).__name__} of {len(items)}. To gather whole columns, "
            "use from_columns."
        )
    return guard(iter(items)) if guard else iter(items)


def _one_by_one(dataset: Any, indices: list[int]) -> Iterator[Any]:
    try:
        for index in indices:
            yield dataset[index]
    except StopIteration:
        return
    except Exception as error:
        add_remark(error, f"raised by the dataset for item {index}")
        raise
