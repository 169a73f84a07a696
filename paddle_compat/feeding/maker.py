"""The work on one batch, which is the same here and in a worker: load > map > pack > map_batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from paddle_compat._native import Storage
from paddle_compat.feeding.forms import Form, take_apart
from paddle_compat.feeding.indexed import load
from paddle_compat.feeding.inference import infer_schema
from paddle_compat.feeding.mapping import MapTime, SampleStream, add_remark
from paddle_compat.feeding.outputs import to_numpy
from paddle_compat.feeding.packer import Frozen, SamplePacker
from paddle_compat.feeding.schema import Rules, Schema
from paddle_compat.feeding.seeding import generator
from paddle_compat.feeding.snapshots import snapshot_data
from paddle_compat.feeding.stages import Entry

# The entries of a batch, or their indices in the dataset.
Items = list[Entry] | np.ndarray
# Wraps an iterator, so as to end the work early when it is no longer wanted.
Guard = Callable[[Iterator[Any]], Iterator[Any]] | None
# What `map_batch` may return beside arrays, and lists of objects.
_NOT_ARRAYS = (str, bytes, type(None))


class Recipe(NamedTuple):
    """What holds for all of a feeder's batches. It travels to the workers."""

    dataset: Any
    function: Callable[[Any], Any] | None
    map_batch: Callable[[Any, np.random.Generator], Any] | None
    rules: Rules
    sample_name: Callable[[int], str]


class Maker:
    """`schema` must be set before anything but `infer`. Finished blocks come from `allocate`."""

    schema: Schema

    def __init__(
        self, recipe: Recipe, allocate: Callable[[int], Storage] | None, spare_blocks: int = 3
    ) -> None:
        self.recipe = recipe
        self._map_time = MapTime()
        self._map_batch_seconds = 0.0
        self._blocks = allocate, spare_blocks
        # `map_batch` sees the declared dtypes, and only its result is narrowed.
        self._rules = recipe.rules._replace(narrow=recipe.rules.narrow and not recipe.map_batch)
        self._forms: dict[object, Form] = {}
        # What `infer` made of item 0, by the key of its pass, so that `map` sees the item once.
        self.first_samples: dict[tuple[int, int], Any] = {}

    @cached_property
    def outlet(self) -> SamplePacker:
        """Its blocks are those that leave this process, or go to a device."""
        return SamplePacker(self.schema, self._rules, *self._blocks)

    @cached_property
    def packer(self) -> SamplePacker:
        """It holds the batch in hand."""
        return SamplePacker(self.schema, self._rules) if self.recipe.map_batch else self.outlet

    @cached_property
    def freezer(self) -> SamplePacker:
        return SamplePacker(self.schema, self._rules)

    def map_seconds(self) -> float:
        return self._map_time.seconds + self._map_batch_seconds

    def native_seconds(self) -> tuple[float, float]:
        """The time that `packer.fill` has spent in the reader, and on packing."""
        if "packer" not in vars(self):
            return 0.0, 0.0
        native = self.packer.native
        return max(native.reader_seconds() - self._map_time.seconds, 0.0), native.packing_seconds()

    def form(self) -> Form | None:
        """How the packer's slots are arranged in a plain batch."""
        if not self._rules.plain:
            return None
        tuple_class = self.schema.tuple_class
        if tuple_class not in self._forms:
            self._forms[tuple_class] = self.schema.batch_form(self._rules.valid)
        return self._forms[tuple_class]

    def stream(self, pass_key: tuple[int, int]) -> SampleStream:
        recipe = self.recipe
        return SampleStream(
            recipe.function, recipe.sample_name, pass_key, self._map_time, self.first_samples
        )

    def infer(
        self, items: Items, pass_key: tuple[int, int], copy: Callable[[Any], Any] | None
    ) -> Schema:
        """`map` gets a `copy` of the item, since it may change it, and may yet get it again."""
        stream = self.stream(pass_key)
        entries = list(self._entries(items, None))
        _check_count(len(entries), items)
        is_mapped = self.recipe.function is not None
        [sample] = stream.samples(map(copy, entries) if is_mapped and copy else entries)
        schema = infer_schema(sample, stream.locate(0))
        if is_mapped:
            self.first_samples[pass_key] = snapshot_data(sample)  # `map` may reuse its buffers
        return schema

    def fill(self, items: Items, pass_key: tuple[int, int], size: int, guard: Guard) -> None:
        """Leaves the samples in `packer`, with room for `size`."""
        if isinstance(items, np.ndarray) and self.recipe.function is None:
            indices = items.tolist()
            samples, locate = load(self.recipe.dataset, indices, guard), indices.__getitem__
        else:
            stream = self.stream(pass_key)
            samples, locate = stream.samples(self._entries(items, guard)), stream.locate
        _check_count(self.packer.fill(samples, len(items), size, locate), items)

    def freeze(self, items: Items, pass_key: tuple[int, int], guard: Guard) -> list[Frozen]:
        stream, freeze = self.stream(pass_key), self.freezer.freeze
        samples = stream.samples(self._entries(items, guard))
        frozen = [freeze(sample, stream.position, stream.locate) for sample in samples]
        _check_count(len(frozen), items)
        return frozen

    def take_for_map_batch(self, size: int) -> Any:
        """Ends the batch in `packer`, and gives it as NumPy arrays."""
        leaves = self.packer.native.take(size)._viewed()
        return self.form().build(map(to_numpy, leaves))  # type: ignore[union-attr]

    def remap(self, batch: Any, key: tuple[int, ...], size: int) -> tuple[Storage, Any, Form]:
        """The result of `map_batch` as a block, its layout and its form. With None for the
        `batch`, it is the one in `packer`.
        """
        batch = self.take_for_map_batch(size) if batch is None else batch
        if size and self.recipe.map_batch:
            start = perf_counter()
            try:
                batch = self.recipe.map_batch(batch, generator(*key, "batch"))
            except Exception as error:
                add_remark(error, f"raised by `map_batch` on batch {key[-1]}")
                raise
            finally:
                self._map_batch_seconds += perf_counter() - start
        if batch is None:
            raise TypeError("map_batch must return the batch, but it returned None")
        form, parts = take_apart(batch, _is_list, _NOT_ARRAYS)
        del batch  # an array that only `parts` refers to needs no copy
        parts = list(map(_bundled, parts))
        return *self.outlet.bundle(parts, form, self.recipe.rules.narrow), form

    def _entries(self, items: Items, guard: Guard) -> Iterator[Entry]:
        if isinstance(items, np.ndarray):
            indices = items.tolist()
            return zip(indices, load(self.recipe.dataset, indices, guard), strict=False)
        return guard(iter(items)) if guard else iter(items)


def _check_count(count: int, items: Items) -> None:
    if count < len(items):
        raise RuntimeError(f"the dataset raised StopIteration for item {items[count]}")


def _is_list(part: Any) -> bool:
    return isinstance(part, list)


def _bundled(leaf: Any) -> Any:
    """An array of numbers, or a list of objects."""
    if isinstance(leaf, np.ndarray):
        return leaf.tolist() if leaf.dtype.kind in "OSTU" and leaf.ndim else leaf
    if type(leaf) is float:
        return np.array(leaf, np.float32)
    return np.array(leaf) if isinstance(leaf, int | np.generic) else leaf
