"""The inner providers. Each call gives a chunk: a whole file's cases, on the host."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from paddle_compat.datasets import crops, pickled
from paddle_compat.datasets.pickled import CIFAR_SHAPE
from paddle_compat.datasets.source import FormatError, PathLike
from paddle_compat.providers import _batch_folder as folder
from paddle_compat.providers._checks import Seed


@dataclass(eq=False)
class BatchData:
    """A chunk or a minibatch: `data` is `(dim, cases * views)`, and `labels` is `(cases,)`.

    `batch_index` is the chunk's place in its epoch, from 1. `at_end` marks the epoch's last one.
    """

    data: Any
    labels: Any
    epoch: int
    batch_index: int | None = None
    at_end: bool = False


class FreshChunk(BatchData):
    """A chunk that nobody else refers to, so the reader thread need not copy it."""


class DataProvider:
    """Serves the chunks of `batch_range` for ever, in a new order each epoch.

    A subclass defines `get_next_batch()`, and calls `get_next_index()` there.
    """

    def __init__(
        self,
        data_dir: PathLike = ".",
        batch_range: Iterable[int] | None = None,
        *,
        rng: Seed = None,
    ) -> None:
        self.data_dir = data_dir
        self.meta_file = os.path.join(data_dir, folder.META_FILE)
        self.batch_meta = pickled.load_dict(self.meta_file) if self._has_meta() else {}
        numbers = self._find_batches() if batch_range is None else batch_range
        self.batch_range = folder.checked_range(numbers, data_dir)
        self._seeds = np.random.default_rng(rng)
        DataProvider.reset(self)

    @cached_property
    def image_shape(self) -> tuple[int, int, int]:
        """The channels, height and width of an image, as it is served."""
        side = getattr(self, "inner_size", None) or math.isqrt(self._stored_dim() // 3)
        return 3, side, side

    @cached_property
    def data_dim(self) -> int:
        """The number of values in one case, as it is served."""
        if hasattr(self, "inner_size") or "num_vis" not in self.batch_meta:
            return math.prod(self.image_shape)
        return self._stored_dim()

    def reset(self) -> None:
        """Go back to the start of epoch 1, in a new order."""
        # A generator of its own, so that a seed's results do not depend on how far a reader
        # thread had run ahead.
        self._rng = np.random.default_rng(self._seeds.integers(2**63))
        self.curr_epoch = 1
        self.curr_batch_index = 0
        self.curr_batch: int | None = None
        self._plan_epoch()

    def get_next_index(self) -> int:
        """Step to the next chunk, and return its number."""
        if self.curr_batch_index >= self.get_batch_num():
            self.curr_epoch += 1
            self.curr_batch_index = 0
            self._plan_epoch()
        self.curr_batch = self._chunk_at(self.curr_batch_index)
        self.curr_batch_index += 1
        return self.curr_batch

    def get_next_batch(self) -> BatchData:
        """The next chunk, with its cases in columns. The stream of chunks never ends."""
        raise NotImplementedError(f"{type(self).__name__} must define get_next_batch()")

    def get_batch_num(self) -> int:
        """The number of chunks in an epoch."""
        return len(self.batch_range)

    def del_batch(self, batch: int) -> None:
        """Never serve chunk number `batch` again."""
        self._check_removable(batch, self.batch_range)
        self.curr_batch_index -= self.batch_range.index(batch) < self.curr_batch_index
        self.batch_range.remove(batch)

    def _check_removable(self, batch: int, numbers: list[int]) -> None:
        if batch not in numbers:
            raise ValueError(f"there is no chunk {batch}")
        if len(numbers) == 1:
            raise ValueError(f"chunk {batch} is the only one left")

    def _has_meta(self) -> bool:
        return os.path.exists(self.meta_file)

    def _stored_dim(self) -> int:
        if "num_vis" not in self.batch_meta:
            raise AttributeError(f"the image size is unknown: no 'num_vis' in {self.meta_file}")
        return int(self.batch_meta["num_vis"])

    def _find_batches(self) -> Iterable[int]:
        names = folder.batch_file_names(self.data_dir)
        return folder.batch_numbers(name for name in names if "." not in name)

    def _plan_epoch(self) -> None:
        self._rng.shuffle(self.batch_range)

    def _chunk_at(self, position: int) -> int:
        return self.batch_range[position]

    def _chunk(self, data: np.ndarray, labels: np.ndarray) -> BatchData:
        at_end = self.curr_batch_index == self.get_batch_num()
        return FreshChunk(data, labels, self.curr_epoch, self.curr_batch_index, at_end)


class CifarDataProvider(DataProvider):
    """Each `data_batch_N`, minus the mean."""

    img_size = 32
    border_size = 0
    inner_size = 32

    def __init__(
        self,
        data_dir: PathLike = ".",
        batch_range: Iterable[int] | None = None,
        *,
        rng: Seed = None,
    ) -> None:
        super().__init__(data_dir, batch_range, rng=rng)
        self.data_mean = folder.cifar_mean(data_dir, self.batch_meta)

    def get_next_batch(self) -> BatchData:
        path = folder.batch_file(self.data_dir, self.get_next_index())
        data, labels = folder.cifar_cases(path, pickled.load_dict(path))
        return self._chunk(self._prepare(data), labels)

    def _has_meta(self) -> bool:
        return True  # It is required, so its absence is the error to report.

    def _prepare(self, data: np.ndarray) -> np.ndarray:
        return np.subtract(data, self.data_mean, dtype=np.float32, order="C")


class CroppedCifarDataProvider(CifarDataProvider):
    """A random 24 x 24 crop of each case, or with `multiview` its ten views."""

    border_size = 4
    inner_size = 24

    def __init__(
        self,
        data_dir: PathLike = ".",
        batch_range: Iterable[int] | None = None,
        multiview: bool = False,
        *,
        rng: Seed = None,
    ) -> None:
        super().__init__(data_dir, batch_range, rng=rng)
        self.multiview = multiview

    @property
    def num_view(self) -> int:
        """How many views of each case are served."""
        return len(crops.TEN_VIEWS) if self.multiview else 1

    def _prepare(self, data: np.ndarray) -> np.ndarray:
        images = data.reshape(*CIFAR_SHAPE, -1)
        if self.multiview:
            return crops.fixed_crops(images, self.border_size, crops.TEN_VIEWS, self.data_mean)
        return crops.random_crops(images, self.border_size, self._rng, self.data_mean)


class IntermediateDataProvider(DataProvider):
    """Layer outputs that were saved, cases in rows, as the pickles `<data_dir>.N`."""

    def __init__(
        self,
        data_dir: PathLike,
        batch_range: Iterable[int] | None,
        data_name: str,
        *,
        rng: Seed = None,
    ) -> None:
        super().__init__(data_dir, batch_range, rng=rng)
        self.data_name = data_name

    def get_next_batch(self) -> BatchData:
        path = f"{os.fspath(self.data_dir)}.{self.get_next_index()}"
        return self._chunk(*_from_rows(path, pickled.load_dict(path), self.data_name))

    def _find_batches(self) -> Iterable[int]:
        parent, prefix = os.path.split(self.data_dir)
        pattern = re.compile(re.escape(prefix) + r"\.(0|[1-9][0-9]*)")
        matches = map(pattern.fullmatch, os.listdir(parent or os.curdir))
        return sorted(int(match[1]) for match in matches if match)


class MemoryDataProvider(DataProvider):
    """Layer outputs, cases in rows, from the list `data_holder.memory_chunk`."""

    def __init__(
        self,
        data_holder: Any,
        batch_range: Iterable[int] | None = None,
        data_name: str = "fc",
        *,
        rng: Seed = None,
    ) -> None:
        data_holder.finish_push()
        count = data_holder.get_count()
        super().__init__(".", range(count) if batch_range is None else batch_range, rng=rng)
        self.data_holder = data_holder
        self.data_name = data_name
        for number in self.batch_range:
            if not 0 <= number < count:
                raise IndexError(f"there is no chunk {number}: the holder has {count}")

    def get_next_batch(self) -> BatchData:
        number = self.get_next_index()
        stored = self.data_holder.memory_chunk[number]
        return self._chunk(*_from_rows(f"memory_chunk[{number}]", stored, self.data_name))

    def _has_meta(self) -> bool:
        return False


def _from_rows(name: str, stored: dict[Any, Any], key: str) -> tuple[np.ndarray, np.ndarray]:
    rows = pickled.numbers(name, stored, key)
    if rows.ndim != 2:
        raise FormatError(f"{name}: {key!r} must have 2 dimensions, but has shape {rows.shape}")
    return np.array(rows.T, np.float32, order="C"), folder.labels_of(name, stored, len(rows))
