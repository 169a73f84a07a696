"""Batches whose slots come from several places: `MultiData`, and a source's `constant_slots`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from paddle_compat._native import Arguments, Matrix
from paddle_compat.feeding.converter import DataProviderConverter
from paddle_compat.feeding.provider.batches import Batch, ProviderBatches, load_provider
from paddle_compat.feeding.provider.declaration import Provider

MakeBatches = Callable[[Provider], ProviderBatches]

_SLOT_PARTS = ("Value", "Ids", "SequenceStartPositions", "SubSequenceStartPositions")
# A source that starts again within a pass is shuffled as in a pass this much later.
_RESTART_PASSES = 1 << 20


def open_source(
    data_config: Any,
    input_names: Sequence[str],
    names_by_part: Sequence[Sequence[str]],
    is_train: bool,
    make: MakeBatches,
) -> ProviderBatches | CombinedBatches:
    """The batches of a `DataConfig`. `names_by_part` are the inputs of a `multi_nn`'s parts."""
    if data_config.type != "multi" and not data_config.constant_slots:
        return make(load_provider(data_config, input_names, is_train))
    configs = list(data_config.sub_data_configs) if data_config.type == "multi" else [data_config]
    if not any(each.is_main_data for each in configs) or min(c.data_ratio for c in configs) < 1:
        raise ValueError("MultiData needs a source that is_main_data, and data_ratios from 1 up")
    if names_by_part and len(names_by_part) != len(configs):
        raise ValueError(
            f"the model has {len(names_by_part)} sub-models, but there are {len(configs)} sources"
        )
    parts, left = [], list(input_names)
    for index, config in enumerate(configs):
        names = list(names_by_part[index]) if names_by_part else left
        constants = len(config.constant_slots)
        takes_all = bool(names_by_part) or index == len(configs) - 1
        own = names[: len(names) - constants] if takes_all else None
        provider = load_provider(config, own, is_train)
        if own is None and provider._schema.names:  # only now is it known how many are its own
            provider = load_provider(config, left[: len(provider.slots)], is_train)
        left = left[len(provider.slots) + constants :]
        parts.append(_Part(config, provider, make(provider)))
    return CombinedBatches(parts, is_train)


class _Part(NamedTuple):
    config: Any
    provider: Provider
    source: ProviderBatches


class CombinedBatches:
    """The slots of one source after another's. Each gives its `data_ratio` of a batch's samples.

    Training ends with the first main source, and starts the others again as often as it needs.
    Testing reads every source to its end; one that has ended gives empty slots.
    """

    def __init__(self, parts: Sequence[_Part], is_train: bool) -> None:
        self._parts, self._is_train = parts, is_train
        self.length: int | None = None
        self.caches = any(part.source.caches for part in parts)
        self.batch_size = parts[0].source.batch_size

    def paused(self) -> AbstractContextManager[None]:
        return nullcontext()  # nothing is read ahead

    def batches(self, pass_id: int, skip: int = 0) -> Iterator[Batch]:
        """One pass, without its first `skip` batches."""
        return islice(self._pass(pass_id), skip, None)

    def _pass(self, pass_id: int) -> Iterator[Batch]:
        streams = [self._stream(part, pass_id) for part in self._parts]
        for number in count():
            self._share_out()
            taken = [next(stream, None) for stream in streams]
            has_ended = [batch is None for batch in taken]
            if any(has_ended) if self._is_train else all(has_ended):
                self.length = number
                return
            yield self._joined(taken)

    def _share_out(self) -> None:
        total = sum(part.config.data_ratio for part in self._parts)
        for number, part in enumerate(self._parts, start=1):
            part.source.batch_size = self.batch_size * part.config.data_ratio // total
            if part.source.batch_size < 1:
                raise ValueError(
                    f"a batch_size of {self.batch_size} leaves no sample for source {number}, "
                    f"whose data_ratio is {part.config.data_ratio} of {total}"
                )

    def _stream(self, part: _Part, pass_id: int) -> Iterator[Batch]:
        for start in count(pass_id, _RESTART_PASSES):
            yield from part.source.batches(start)
            if part.config.is_main_data or not self._is_train:
                return
            if not part.source.length:
                raise ValueError(f"the source {part.config.files!r} of a MultiData has no samples")

    def _joined(self, taken: Sequence[Batch | None]) -> Batch:
        args, size, total_size = Arguments.createArguments(0), 0, 0
        for part, batch in zip(self._parts, taken, strict=True):
            batch = batch or Batch(DataProviderConverter(part.provider.slots)([]), 0, 0)
            _append_slots(args, batch.args)
            for value in part.config.constant_slots:
                column = np.full((batch.args.num_samples, 1), value, np.float32)
                args.resize(len(args) + 1)
                args.setSlotValue(len(args) - 1, Matrix.createCpuDenseFromNumpy(column))
            size, total_size = size + batch.size, total_size + batch.total_size
        return Batch(args, size, total_size)


def _append_slots(args: Arguments, more: Arguments) -> None:
    first = len(args)
    args.resize(first + len(more))
    for slot in range(len(more)):
        for part in (*_SLOT_PARTS, "FrameHeight", "FrameWidth"):
            if (value := getattr(more, f"getSlot{part}")(slot)) is not None:
                getattr(args, f"setSlot{part}")(first + slot, value)
