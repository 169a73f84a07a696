"""The batches that the trainer command takes from the provider that a config names."""

from __future__ import annotations

import importlib
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import _paddle_compat_hook
from paddle_compat._native import Arguments
from paddle_compat.base.checks import whole_number
from paddle_compat.devices import get_device
from paddle_compat.errors import UnsupportError
from paddle_compat.feeding.packer import Packer
from paddle_compat.feeding.plan import make_plan
from paddle_compat.feeding.provider.declaration import Provider
from paddle_compat.feeding.provider.file_list import read_file_list
from paddle_compat.feeding.provider.source import ProviderSource
from paddle_compat.feeding.provider.wrapper import GeneralPyDataProvider
from paddle_compat.feeding.stages import Entry
from paddle_compat.feeding.targets import target_for

if TYPE_CHECKING:
    from paddle_compat.devices.base import Device


class Batch(NamedTuple):
    """Sizes count samples, or what `calc_batch_size` makes of them."""

    args: Arguments
    size: int
    total_size: int  # over all ranks


def load_provider(data_config: Any, input_names: Sequence[str], is_train: bool) -> Provider:
    """Import the provider of a `DataConfig`, and give it its files and its `args`."""
    from paddle_compat.config.data_sources import provider_arguments

    if data_config.type not in ("py2", "py"):
        raise UnsupportError(f"data sources of the type {data_config.type!r} are not supported")
    if data_config.HasField("usage_ratio") and data_config.usage_ratio != 1:
        raise UnsupportError("a data source's usage_ratio is not supported")
    module_name, name = data_config.load_data_module, data_config.load_data_object
    module = importlib.import_module(module_name)
    decorated = getattr(module, name, None)
    if decorated is None:
        raise ValueError(f"the module {module_name!r} has no provider named {name!r}")
    if not (isinstance(decorated, type) and issubclass(decorated, Provider)):
        raise TypeError(f"{module_name}.{name} is not a provider: decorate it with @provider(...)")

    files = read_file_list(Path(data_config.files))
    if not files and is_train:
        raise ValueError(f"the file list {data_config.files!r} names no file to train on")
    if not files:  # old projects turn testing off this way
        warnings.warn(f"the file list {data_config.files!r} names no file to test on", stacklevel=2)
    files = _paddle_compat_hook.strings_for(module, files)
    make: Any = decorated
    if issubclass(decorated, GeneralPyDataProvider):
        provider = make(*files, load_data_args=data_config.load_data_args)
    else:
        known = {"is_train": is_train, "input_order": list(input_names), "file_list": files}
        provider = make(**{**provider_arguments(data_config), **known})
    if len(provider.slots) < len(input_names):
        raise ValueError(
            f"the provider {module_name}.{name} has {len(provider.slots)} input types, but the "
            f"model has {len(input_names)} inputs: {', '.join(input_names)}"
        )
    return provider


class ProviderBatches:
    """Runs a provider on the caller's thread. `batch_size` may be changed between batches.

    With `part=(rank, ranks)`, every rank cuts the same batches and packs only its share of each.
    """

    def __init__(
        self,
        provider: Provider,
        batch_size: int,
        seed: int,
        device: str | Device | None = None,
        part: tuple[int, int] = (0, 1),
        shuffle: bool = True,
    ) -> None:
        self.batch_size = batch_size
        self.length: int | None = None  # the number of batches in the last complete pass
        self._plan = make_plan(batch_size, "keep", 0, part, seed)
        self._source = ProviderSource(provider)
        self._source.shuffles &= shuffle
        self.caches = self._source.caches
        self._target = target_for(get_device(device))
        self._packer = Packer(self._source.schema, self._source.rules, self._target.allocate)

    def batches(self, pass_id: int, skip: int = 0) -> Iterator[Batch]:
        """One pass, without its first `skip` batches."""
        cutter = self._source.cutter(self._source.entries(self._plan, pass_id, None))
        count = 0
        while group := cutter.take(whole_number("batch_size", self.batch_size, 1)):
            count += 1
            if count > skip:
                yield self._pack(group)
        if count < skip:
            raise ValueError(
                f"cannot resume after {skip} batches, because pass {pass_id} now has only {count}"
            )
        self.length = count

    def _pack(self, group: list[Entry]) -> Batch:
        rank, ranks = self._plan.shard
        share = group[rank * len(group) // ranks : (rank + 1) * len(group) // ranks]
        self._packer.native.thaw([entry[1] for entry in share])
        arguments = self._target.hand_over(self._target.place(self._packer))
        return Batch(arguments, self._size(share), self._size(group))

    def _size(self, group: list[Entry]) -> int:
        return sum(entry[2] for entry in group) if self._source.is_weighted else len(group)
