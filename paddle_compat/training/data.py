"""The batches of a config's data sources."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from paddle_compat.base import random_state
from paddle_compat.config.flatten import parts_of
from paddle_compat.feeding.input_types import InputType
from paddle_compat.feeding.provider.batches import Batch, ProviderBatches
from paddle_compat.feeding.provider.combined import open_source
from paddle_compat.nn.network import Network
from paddle_compat.training.ranks import Ranks


class ConfigData:
    """A config's training or test data. Each batch is split over the ranks."""

    def __init__(
        self, config: Any, network: Network, ranks: Ranks, is_train: bool, shuffle: bool = True
    ) -> None:
        field, role = ("data_config", "train") if is_train else ("test_data_config", "test")
        if not config.HasField(field):
            raise ValueError(
                f"the config has no {role} data: give define_py_data_sources2 a {role}_list"
            )
        self._ranks = ranks
        self._network = network
        self._share_random_state()
        make = partial(
            ProviderBatches,
            batch_size=config.opt_config.batch_size,
            seed=network.seed,
            device=network.device,
            part=(ranks.rank, ranks.size),
            shuffle=shuffle,
        )
        parts = [part.input_layer_names for part in parts_of(config.model_config)]
        self.batches = open_source(
            getattr(config, field), network.input_names, parts, is_train, make
        )

    @property
    def input_types(self) -> Sequence[InputType]:
        """Of the slots, if they all come from one provider."""
        return self.batches.input_types if isinstance(self.batches, ProviderBatches) else ()

    def _share_random_state(self) -> None:
        """Each rank runs the whole provider and keeps its part, so all must draw alike."""
        if self._ranks.size > 1:
            random_state.restore(self._ranks.broadcast(random_state.capture()))

    def read_pass(self, pass_id: int = 0, skip: int = 0) -> Iterator[Batch]:
        self._share_random_state()
        batches = self.batches.batches(pass_id, skip)
        return batches if self._ranks.size == 1 else map(self._place_rows, batches)

    def _place_rows(self, batch: Batch) -> Batch:
        """Where a sample is one row, and in a group, let dropout treat it as one process would."""
        first = self._network.first_sample = self._ranks.rank * batch.total_size // self._ranks.size
        slots = range(batch.args.getSlotNum())
        if all(batch.args.getSlotSequenceStartPositions(slot) is None for slot in slots):
            self._network.first_row = first
        return batch
