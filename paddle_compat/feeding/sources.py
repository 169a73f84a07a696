"""What the pipeline needs from wherever a feeder's items come from, pass after pass."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from paddle_compat.feeding.packer import Frozen, SamplePacker
from paddle_compat.feeding.passes import PassPlan
from paddle_compat.feeding.schema import Rules, Schema


class ItemSource:
    """A stream, a source with random access, or a provider."""

    schema: Schema | None  # None until it has been inferred
    rules = Rules(frames=True)
    shuffles = False  # even if the feeder has no `shuffle`
    is_weighted = False  # a batch's size is not its number of samples
    loads_items = False  # its groups are indices, and loading one runs the user's code
    sample_name: Callable[[int], str] = str  # of a position; it travels to the workers

    def length(self) -> int:
        """The number of items in a pass; TypeError if that is not known."""
        raise NotImplementedError

    def first(self) -> Any:
        """A group of the first item alone, which the next pass still gives; or an empty one."""
        raise NotImplementedError

    def groups(self, run: PassPlan) -> Iterator[tuple[Any, bool]]:
        """This shard's entries or indices for each batch, and whether the pass has ended."""
        raise NotImplementedError

    def frozen_groups(
        self, run: PassPlan, packer: SamplePacker
    ) -> Iterator[tuple[list[Frozen], bool]]:
        """The same for a stream whose items are samples already, packed as `packer` would."""
        raise NotImplementedError
