"""Does the tasks of a worker process, and puts their blocks into shared memory."""

from __future__ import annotations

import os
import pickle
import sys
from importlib.machinery import ModuleSpec, PathFinder
from time import perf_counter
from typing import Any

from paddle_compat._native import Storage
from paddle_compat.base import random_state
from paddle_compat.feeding.maker import Guard, Maker, Recipe
from paddle_compat.feeding.seeding import entropy, seed_torch
from paddle_compat.feeding.snapshots import snapshot_data
from paddle_compat.feeding.workers import segments
from paddle_compat.feeding.workers.messages import Done, Task
from paddle_compat.feeding.workers.pickling import dumps


class TaskRunner:
    def __init__(self, recipe: Recipe, segments_in_all: int) -> None:
        self._maker = Maker(recipe, self._allocate)
        self._seeder = _Seeder()
        self._segments_in_all = segments_in_all
        self._segments: dict[int, segments.Segment] = {}
        self._unsent_descriptors: dict[int, int] = {}
        self._segment_number = 0
        self._has_block = False
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self._seeder)

    def run(self, task: Task, guard: Guard) -> Done:
        maker = self._maker
        self._segment_number, self._has_block = task.segment, False
        if task.is_segment_lost:
            self._segments.pop(task.segment, None)
        if task.schema and not hasattr(maker, "schema"):
            maker.schema = pickle.loads(task.schema)
        call = pickle.loads(task.call)
        start, mapping, loading = perf_counter(), maker.map_seconds(), maker.native_seconds()[0]
        block, value = self._do(guard, *call)
        mapping, loading = maker.map_seconds() - mapping, maker.native_seconds()[0] - loading
        seconds = loading, mapping, perf_counter() - start - loading - mapping
        try:
            pickled = dumps((value, task.schema and maker.schema.tuple_class))
        except Exception as error:
            raise TypeError(f"a field cannot be sent back from a worker: {error}") from error
        return Done(None if block is None else block.nbytes, pickled, seconds)

    def take_new_descriptor(self, number: int) -> int | None:
        return self._unsent_descriptors.pop(number, None)

    def _do(
        self, guard: Guard, action: str, items: Any, pass_key: Any, batch_key: Any, size: int
    ) -> tuple[Storage | None, Any]:
        maker = self._maker
        if action != "remap":
            self._seeder.seed(*batch_key)
            if action == "infer":
                schema = maker.infer(items, pass_key, snapshot_data)
                maker.first_samples.clear()  # the item's batch has a seed of its own
                return None, schema
            if action == "freeze":
                return None, maker.freeze(items, pass_key, guard)
            maker.fill(items, pass_key, size, guard)
            if not maker.recipe.map_batch:
                block, layout = maker.packer.native.seal(size)
                return block, (layout, None)
            items = None
        self._seeder.seed(*batch_key, "batch")
        block, layout, form = maker.remap(items, batch_key, size)
        return block, (layout, form)

    def _allocate(self, nbytes: int) -> Storage:
        number = self._segment_number
        segment = self._segments.get(number)
        # A batch that has outgrown its block is copied from there, so it needs another.
        if segment is None or segment.nbytes < nbytes or self._has_block:
            segment, descriptor = segments.create(nbytes, self._segments_in_all)
            self._segments[number] = segment
            if (unsent := self.take_new_descriptor(number)) is not None:
                os.close(unsent)
            self._unsent_descriptors[number] = descriptor
        self._has_block = True
        return segment.storage(nbytes, segment)


class _Seeder:
    """Seeds the global generators. As an import finder it also seeds a PyTorch that the user's
    code imports in the middle of a batch.
    """

    _key: tuple[object, ...] = ()

    def seed(self, *key: object) -> None:
        self._key = key
        random_state.seed_apart(entropy(*key))
        seed_torch(*key)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_seed(module: Any) -> None:
                execute(module)
                seed_torch(*self._key)

            spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec
