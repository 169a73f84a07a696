"""The batches of a config's data sources."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from functools import partial
from typing import Any

from paddle_compat.base import random_state
from paddle_compat.config.flatten import parts_of
from paddle_compat.feeding.input_types import InputType
from paddle_compat.feeding.provider.batches import Batch, ProviderBatches
from paddle_compat.feeding.provider.combined import open_source
from paddle_compat.nn.network import Network
from paddle_compat.training.ranks import Ranks

_PREFETCHED_BATCHES = 2


class ConfigData:
    """A config's training or test data. Each batch is split over the ranks."""

    def __init__(
        self,
        config: Any,
        network: Network,
        ranks: Ranks,
        is_train: bool,
        shuffle: bool = True,
        may_prefetch: bool = False,
    ) -> None:
        """With `may_prefetch`, a thread reads ahead for a GPU, or if the config asks for that."""
        field, role = ("data_config", "train") if is_train else ("test_data_config", "test")
        if not config.HasField(field):
            raise ValueError(
                f"the config has no {role} data: give define_py_data_sources2 a {role}_list"
            )
        self._ranks = ranks
        self._network = network
        self._share_random_state()
        source = getattr(config, field)
        is_single = source.type != "multi" and not source.constant_slots
        prefetches = (
            may_prefetch and is_single and (network.device.is_gpu or source.async_load_data)
        )
        make = partial(
            ProviderBatches,
            batch_size=config.opt_config.batch_size,
            seed=network.seed,
            device=network.device,
            part=(ranks.rank, ranks.size),
            shuffle=shuffle,
            prefetch=_PREFETCHED_BATCHES if prefetches else 0,
        )
        parts = [part.input_layer_names for part in parts_of(config.model_config)]
        self.batches = open_source(source, network.input_names, parts, is_train, make)

    @property
    def input_types(self) -> Sequence[InputType]:
        """Of the slots, if they all come from one provider."""
        return self.batches.input_types if isinstance(self.batches, ProviderBatches) else ()

    def _share_random_state(self) -> None:
        """Each rank runs the whole provider and keeps its part, so all must draw alike."""
        if self._ranks.size > 1:
            random_state.restore(self._ranks.broadcast(random_state.capture()))

    def read_pass(self, pass_id: int = 0, skip: int = 0) -> Generator[Batch, None, None]:
        """Close it to leave a pass early."""
        self._share_random_state()
        return self._read(self.batches.batches(pass_id, skip))

    def _read(self, batches: Iterator[Batch]) -> Generator[Batch, None, None]:
        yield from batches if self._ranks.size == 1 else map(self._place_rows, batches)

    def differs_between_ranks(self) -> bool:
        """Whether the latest pass began with different samples. All ranks must ask together."""
        if not isinstance(self.batches, ProviderBatches):
            return False
        return len(set(self._ranks.gather(self.batches.checksum))) > 1

    def fill_caches(self, passes: range) -> None:
        """Read what these passes read into the caches, in the same order."""
        if isinstance(self.batches, ProviderBatches):
            self.batches.warm_cache(passes.start)
            return
        for pass_id in passes:  # A source that is not the main one may take several to be read.
            deque(self.batches.batches(pass_id), maxlen=0)

    def keep_old_pool_order(self, pass_id: int) -> None:
        if isinstance(self.batches, ProviderBatches):
            self.batches.keep_old_pool_order(pass_id)

    def _place_rows(self, batch: Batch) -> Batch:
        """Where a sample is one row, and in a group, let dropout treat it as one process would."""
        first = self._network.first_sample = self._ranks.rank * batch.total_size // self._ranks.size
        slots = range(batch.args.getSlotNum())
        if all(batch.args.getSlotSequenceStartPositions(slot) is None for slot in slots):
            self._network.first_row = first
        return batch
