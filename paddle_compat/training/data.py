"""The batches of a config's data sources."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from paddle_compat.nn.network import Network
from paddle_compat.training import random_state
from paddle_compat.training.ranks import Ranks

if TYPE_CHECKING:
    from paddle_compat.feeding.provider_batches import Batch


class Source:
    """A config's training or test data, split over the ranks."""

    def __init__(
        self, config: Any, network: Network, ranks: Ranks, is_train: bool, in_order: bool = False
    ) -> None:
        from paddle_compat.feeding.provider_batches import ProviderBatches, load_provider

        field, role = ("data_config", "train") if is_train else ("test_data_config", "test")
        if not config.HasField(field):
            raise ValueError(
                f"the config has no {role} data: give define_py_data_sources2 a {role}_list"
            )
        self._ranks = ranks
        self.caches = False
        self.provider = load_provider(getattr(config, field), network.input_names, is_train)
        self.batches = ProviderBatches(
            self.provider,
            config.opt_config.batch_size,
            seed=network.seed,
            device=network.device,
            part=(ranks.rank, ranks.size),
        )

    def read_pass(self, pass_id: int = 0, skip: int = 0) -> Iterator[Batch]:
        # Each rank runs the whole provider and keeps its part, so all must draw the same numbers.
        if self._ranks.size > 1:
            random_state.restore(self._ranks.broadcast(random_state.capture()))
        return iter(self.batches.batches(pass_id, skip=skip))
