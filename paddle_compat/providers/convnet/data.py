"""cuda-convnet's Python providers, which serve one pickled batch file at a time."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from paddle_compat.datasets import pickled
from paddle_compat.datasets.source import FormatError, PathLike
from paddle_compat.datasets.unpickle import UnpickleError
from paddle_compat.providers import _batch_folder as folder
from paddle_compat.providers._checks import Seed, whole
from paddle_compat.providers.convnet import _files

__all__ = [
    "DataProvider",
    "DataProviderException",
    "DummyDataProvider",
    "LabeledDataProvider",
    "LabeledDummyDataProvider",
    "LabeledMemoryDataProvider",
    "MemoryDataProvider",
    "UnpickleError",
    "dp_classes",
    "dp_types",
]

dp_types: dict[str, str] = {}
dp_classes: dict[str, Any] = {}


class DataProviderException(Exception):
    """A provider's name is unknown, or taken."""


class DataProvider:
    """Serves the batches of `batch_range` in that order, for ever, each as its file's dict."""

    # Where a part's shape does not show which axis holds the cases.
    _CASE_AXIS = 0

    def __init__(
        self,
        data_dir: PathLike,
        batch_range: Iterable[int] | None = None,
        init_epoch: int = 1,
        init_batchnum: int | None = None,
        dp_params: dict[str, Any] | None = None,
        test: bool = False,
        *,
        rng: Seed = None,
    ) -> None:
        self.data_dir = data_dir
        self.batch_meta = self.get_batch_meta(data_dir)
        self.dp_params = dict(dp_params or {})
        self.test = test
        self.data_dic: Any = None
        numbers = self.get_batch_nums(data_dir) if batch_range is None else batch_range
        self._start(folder.checked_range(numbers, data_dir), init_epoch, init_batchnum, rng)

    def _start(self, batch_range: list[int], epoch: int, batchnum: int | None, rng: Seed) -> None:
        self.batch_range = batch_range
        self.batch_idx = batch_range.index(batchnum) if batchnum in batch_range else 0
        self.curr_epoch = epoch
        self.curr_batchnum = batch_range[self.batch_idx]
        self._rng = np.random.default_rng(rng)

    def get_next_batch(self) -> tuple[int, int, Any]:
        """`(epoch, batch number, payload)`. The payload is the caller's to keep and to change."""
        served = self.curr_epoch, self.curr_batchnum, self._payload()
        self.advance_batch()
        return served

    def _payload(self) -> Any:
        if len(self.batch_range) > 1:
            return self.get_batch(self.curr_batchnum)
        if self.data_dic is None:
            self.data_dic = self.get_batch(self.curr_batchnum)
        return copy.deepcopy(self.data_dic)

    def get_batch(self, batch_num: int) -> Any:
        path = self.get_data_file_name(batch_num)
        return _files.load_batch(path, self.batch_meta.get("num_vis"), self._CASE_AXIS)

    def get_data_dims(self, idx: int = 0) -> int:
        return self._meta("num_vis") if idx == 0 else 1

    def advance_batch(self) -> None:
        self.batch_idx = self.get_next_batch_idx()
        self.curr_batchnum = self.batch_range[self.batch_idx]
        if self.batch_idx == 0:
            self.curr_epoch += 1

    def get_next_batch_idx(self) -> int:
        return (self.batch_idx + 1) % len(self.batch_range)

    def get_next_batch_num(self) -> int:
        return self.batch_range[self.get_next_batch_idx()]

    def get_data_file_name(self, batchnum: int | None = None) -> str:
        return folder.batch_file(
            self.data_dir, self.curr_batchnum if batchnum is None else batchnum
        )

    def _meta(self, key: str) -> Any:
        if key not in self.batch_meta:
            path = os.path.join(self.data_dir, folder.META_FILE)
            raise FormatError(f"{path}: there is no entry {key!r}")
        return self.batch_meta[key]

    @staticmethod
    def get_batch_meta(data_dir: PathLike) -> dict[Any, Any]:
        return _files.load(os.path.join(data_dir, folder.META_FILE))

    @staticmethod
    def get_batch_filenames(srcdir: PathLike) -> list[str]:
        return folder.batch_file_names(srcdir)

    @staticmethod
    def get_batch_nums(srcdir: PathLike) -> list[int]:
        return folder.batch_numbers(folder.batch_file_names(srcdir))

    @staticmethod
    def get_num_batches(srcdir: PathLike) -> int:
        return len(DataProvider.get_batch_nums(srcdir))

    @classmethod
    def register_data_provider(cls, name: str, desc: str, _class: Any) -> None:
        if name in dp_types:
            raise DataProviderException(f"a data provider named {name!r} is already registered")
        dp_types[name] = desc
        dp_classes[name] = _class

    @classmethod
    def get_instance(
        cls,
        data_dir: PathLike,
        batch_range: Iterable[int] | None = None,
        init_epoch: int = 1,
        init_batchnum: int | None = None,
        type: str | None = "default",
        dp_params: dict[str, Any] | None = None,
        test: bool = False,
        *,
        rng: Seed = None,
    ) -> Any:
        """The provider registered as `type`. An empty `type` means the meta file's `dp_type`."""
        name = type or cls.get_batch_meta(data_dir).get("dp_type")
        if not isinstance(name, str):
            raise DataProviderException(f"no type was given, and {data_dir} names no 'dp_type'")
        dummy = re.fullmatch(r"(dummy(?:-.*)?-)([0-9]+)", name)
        registered = f"{dummy[1]}n" if dummy else name
        if registered not in dp_classes or (not dummy and re.fullmatch("dummy(-.*)?-n", name)):
            raise DataProviderException(
                f"unknown data provider {name!r}; there are {sorted(dp_classes)}, "
                "where n stands for a size"
            )
        seed = {} if rng is None else {"rng": rng}  # The user's own classes may not take one.
        if dummy:
            return dp_classes[registered](int(dummy[2]), **seed)
        arguments = data_dir, batch_range, init_epoch, init_batchnum, dict(dp_params or {}), test
        return dp_classes[registered](*arguments, **seed)


class MemoryDataProvider(DataProvider):
    """Loads every batch at once, into the list `data_dic`."""

    def __init__(
        self,
        data_dir: PathLike,
        batch_range: Iterable[int] | None = None,
        init_epoch: int = 1,
        init_batchnum: int | None = None,
        dp_params: dict[str, Any] | None = None,
        test: bool = False,
        *,
        rng: Seed = None,
    ) -> None:
        super().__init__(data_dir, batch_range, init_epoch, init_batchnum, dp_params, test, rng=rng)
        self._configure()
        self.data_dic = [self._preload(number) for number in self.batch_range]

    def _configure(self) -> None:
        """Lets a subclass check its settings before the batches are loaded."""

    def _preload(self, batchnum: int) -> Any:
        return self.get_batch(batchnum)

    def _payload(self) -> Any:
        return copy.deepcopy(self.data_dic[self.batch_idx])


class LabeledDataProvider(DataProvider):
    def get_num_classes(self) -> int:
        return len(self._meta("label_names"))


class LabeledMemoryDataProvider(MemoryDataProvider, LabeledDataProvider):
    """Preloaded, with `labels` as a float32 column."""

    def _preload(self, batchnum: int) -> Any:
        batch = self.get_batch(batchnum)
        labels = pickled.numbers(self.get_data_file_name(batchnum), batch, "labels")
        is_vector = sum(side != 1 for side in labels.shape) <= 1
        batch["labels"] = (labels.reshape(-1, 1) if is_vector else labels).astype(np.float32)
        return batch


class DummyDataProvider(DataProvider):
    """512 cases of uniform noise, in rows."""

    def __init__(self, data_dim: int, *, rng: Seed = None) -> None:
        self.batch_meta = {"num_vis": whole("data_dim", data_dim, 1), "data_in_rows": True}
        self.num_cases = 512
        self._start([1], 1, None, rng)

    def _payload(self) -> Any:
        shape = self.num_cases, self.batch_meta["num_vis"]
        return {"data": self._rng.random(shape, np.float32)}


class LabeledDummyDataProvider(DummyDataProvider, LabeledDataProvider):
    """Noise, and a column of random labels."""

    def __init__(
        self, data_dim: int, num_classes: int = 10, num_cases: int = 512, *, rng: Seed = None
    ) -> None:
        super().__init__(data_dim, rng=rng)
        self.num_classes = whole("num_classes", num_classes, 1)
        self.num_cases = whole("num_cases", num_cases, 1)
        self.batch_meta["label_names"] = [str(label) for label in range(self.num_classes)]

    def _payload(self) -> Any:
        labels = self._rng.integers(self.num_classes, size=(self.num_cases, 1))
        return {**super()._payload(), "labels": labels.astype(np.float32)}


_register = DataProvider.register_data_provider
_register("default", "Each batch file's dict", DataProvider)
_register("memory", "Each batch file's dict, preloaded", MemoryDataProvider)
_register("labeled", "Batches with labels", LabeledDataProvider)
_register("labeled-memory", "Batches with labels, preloaded", LabeledMemoryDataProvider)
_register("dummy-n", "Noise of n dimensions", DummyDataProvider)
_register("dummy-labeled-n", "Noise of n dimensions, with labels", LabeledDummyDataProvider)
