"""The batches that the trainer command takes from the provider that a config names."""

from __future__ import annotations

import importlib
import threading
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from paddle_compat._native import Arguments
from paddle_compat.base import random_state
from paddle_compat.base.checks import whole_number
from paddle_compat.config.data_sources import provider_arguments
from paddle_compat.devices import get_device
from paddle_compat.errors import UnsupportError
from paddle_compat.feeding.background import Background, Stop
from paddle_compat.feeding.passes import PassPlan
from paddle_compat.feeding.pipeline import Pipeline, PlacedBatch
from paddle_compat.feeding.plan import Position, checked_shard, make_plan
from paddle_compat.feeding.provider.declaration import Provider
from paddle_compat.feeding.provider.file_list import read_file_list
from paddle_compat.feeding.provider.simple import simple_provider
from paddle_compat.feeding.provider.source import ProviderSource
from paddle_compat.feeding.provider.wrapper import GeneralPyDataProvider
from paddle_compat.feeding.stages import Entry
from paddle_compat.feeding.targets import target_for
from paddle_compat.python2.scope import strings_for

if TYPE_CHECKING:
    from paddle_compat.devices.base import Device


class Batch(NamedTuple):
    """Sizes count samples, or what `calc_batch_size` makes of them."""

    args: Arguments
    size: int
    total_size: int  # over all ranks


SOURCE_TYPES = ("py2", "py", "simple")


def load_provider(data_config: Any, input_names: Sequence[str] | None, is_train: bool) -> Provider:
    """The provider of a `DataConfig`, with its files. `input_names` are the layers it must fill."""
    if data_config.type not in SOURCE_TYPES:
        raise UnsupportError(f"data sources of the type {data_config.type!r} are not supported")
    if data_config.HasField("usage_ratio") and data_config.usage_ratio != 1:
        warnings.warn(
            "usage_ratio has no effect, as in PaddlePaddle 0.11: every sample is used", stacklevel=2
        )
    if data_config.type == "simple":
        provider = simple_provider(data_config, _files(data_config, is_train), is_train)
    else:
        provider = _imported_provider(data_config, input_names, is_train)
    if input_names and len(provider.slots) < len(input_names):
        kind = type(provider)
        name = (
            kind.__name__ if data_config.type == "simple" else f"{kind.__module__}.{kind.__name__}"
        )
        raise ValueError(
            f"the provider {name} has {len(provider.slots)} input types, but the "
            f"model has {len(input_names)} inputs: {', '.join(input_names)}"
        )
    return provider


def _files(data_config: Any, is_train: bool) -> list[str]:
    files = read_file_list(Path(data_config.files))
    if not files and is_train:
        raise ValueError(f"the file list {data_config.files!r} names no file to train on")
    if not files:  # old projects turn testing off this way
        warnings.warn(f"the file list {data_config.files!r} names no file to test on", stacklevel=2)
    return files


def _imported_provider(
    data_config: Any, input_names: Sequence[str] | None, is_train: bool
) -> Provider:
    module_name, name = data_config.load_data_module, data_config.load_data_object
    module = importlib.import_module(module_name)
    decorated = getattr(module, name, None)
    if decorated is None:
        raise ValueError(f"the module {module_name!r} has no provider named {name!r}")
    if not (isinstance(decorated, type) and issubclass(decorated, Provider)):
        raise TypeError(f"{module_name}.{name} is not a provider: decorate it with @provider(...)")

    files = strings_for(module, _files(data_config, is_train))
    make: Callable[..., Provider] = decorated
    if issubclass(decorated, GeneralPyDataProvider):
        return make(*files, load_data_args=data_config.load_data_args)
    order = None if input_names is None else list(input_names)
    known = {"is_train": is_train, "input_order": order, "file_list": files}
    return make(**{**provider_arguments(data_config), **known})


class _Shares(ProviderSource):
    """Every rank cuts the same batches, and keeps only its share of each."""

    batch_size: int
    part: tuple[int, int]
    skip = 0
    batches_cut = 0
    first_sample: Any = None  # of the latest pass, frozen
    sizes: deque[tuple[int, int]]  # of each share that was cut, and of its whole batch

    def groups(self, run: PassPlan) -> Iterator[tuple[list[Entry], bool]]:
        cutter = self.cutter(self.entries(run))
        rank, ranks = self.part
        self.batches_cut = 0
        while group := cutter.take(whole_number("batch_size", self.batch_size, 1)):
            if not self.batches_cut:
                self.first_sample = group[0][1]
            self.batches_cut += 1
            if self.batches_cut > self.skip:
                share = group[rank * len(group) // ranks : (rank + 1) * len(group) // ranks]
                self.sizes.append((self._size(share), self._size(group)))
                yield share, False

    def _size(self, group: list[Entry]) -> int:
        return sum(entry[2] for entry in group) if self.is_weighted else len(group)


class ProviderBatches:
    """A provider's batches, for a trainer. With `part=(rank, ranks)` they are that rank's share.

    `batch_size` may be changed between batches, and holds for those not yet prefetched.
    """

    def __init__(
        self,
        provider: Provider,
        batch_size: int,
        seed: int,
        device: str | Device | None = None,
        part: tuple[int, int] = (0, 1),
        shuffle: bool = True,
        prefetch: int = 0,
    ) -> None:
        self.length: int | None = None  # the number of batches in the last complete pass
        self._plan = make_plan(batch_size, "keep", 0, None, seed)
        self._source = source = _Shares(provider)
        source.batch_size, source.part = batch_size, checked_shard(part)
        source.shuffles &= shuffle
        self.caches = source.caches
        self.input_types = source.schema.types
        self._target = target_for(get_device(device))
        self._pipeline = Pipeline(source, self._target, None, 0, prefetch)
        self._prefetch = prefetch
        self._reading = threading.Lock()
        self._random_state: list[Any] | None = None  # after the last batch that was handed out

    @property
    def batch_size(self) -> int:
        return self._source.batch_size

    @batch_size.setter
    def batch_size(self, size: int) -> None:
        self._source.batch_size = size

    @property
    def checksum(self) -> int:
        """Of the latest pass's first sample. Ranks that read the same data get the same one."""
        frozen = self._source.first_sample or b""
        return zlib.crc32(frozen if isinstance(frozen, bytes) else frozen[0])  # then come objects

    def keep_old_pool_order(self, pass_id: int) -> None:
        """For a pass that was begun when a `min_pool_size` of 0 still meant the whole pass."""
        self._source.old_pool_pass = pass_id

    def warm_cache(self, pass_id: int) -> None:
        """Reads the files as that pass did, so that the provider draws what it drew then."""
        deque(self._source.entries(PassPlan(self._plan, Position(pass_id), None)), maxlen=0)

    def batches(self, pass_id: int, skip: int = 0) -> Iterator[Batch]:
        """One pass, without its first `skip` batches."""
        source, stop = self._source, Stop() if self._prefetch else None
        source.skip, source.sizes = skip, deque()
        batches = self._pipeline.batches(PassPlan(self._plan, Position(pass_id), stop))
        for placed, *_ in self._read_ahead(batches, stop) if stop else batches:
            yield Batch(self._target.hand_over(placed), *source.sizes.popleft())
        if source.batches_cut < skip:
            raise ValueError(
                f"cannot resume after {skip} batches, because pass {pass_id} now has only "
                f"{source.batches_cut}"
            )
        self.length = source.batches_cut

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Lets other code draw from the global generators as if nothing had been read ahead.

        Its draws leave no mark on the provider's.
        """
        with self._reading, random_state.preserved():
            if self._random_state:
                random_state.restore(self._random_state)
            yield

    def _read_ahead(self, batches: Iterator[PlacedBatch], stop: Stop) -> Iterator[PlacedBatch]:
        def read() -> tuple[PlacedBatch, list[Any]]:
            with self._reading:
                return next(batches), random_state.capture()

        try:
            with closing(Background(iter(read, None), self._prefetch, stop)) as ahead:
                for batch, self._random_state in ahead:
                    yield batch
        finally:
            self._random_state = None
