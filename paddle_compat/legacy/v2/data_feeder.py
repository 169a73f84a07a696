"""The converter, with a map from data layers to the fields of a sample."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

from paddle_compat._native import Arguments
from paddle_compat.feeding.converter import DataProviderConverter
from paddle_compat.feeding.input_types import InputType

__all__ = ["DataFeeder"]

Feeding = Mapping[str, Any] | Sequence[str] | None


class DataFeeder(DataProviderConverter):
    """`data_types` holds a `(name, input type)` for each slot, as `Topology.data_type` gives them.

    `feeding` says where a sample has each name's field: a dict of positions, or a list of the
    names in the sample's order. By default the fields are in the order of the slots.
    """

    def __init__(
        self, data_types: Iterable[tuple[str, InputType]], feeding: Feeding = None
    ) -> None:
        types = dict(data_types)
        super().__init__(types)
        self.input_names = list(types)
        self.feeding = _positions(self.input_names if feeding is None else feeding)
        missing = [name for name in types if name not in self.feeding]
        if missing:
            raise ValueError(
                f"feeding has no entry for the data layer {', '.join(map(repr, missing))}; "
                f"it has {', '.join(map(repr, self.feeding)) or 'none'}"
            )
        self._keys = [self.feeding[name] for name in types]
        self._is_in_order = self._keys == list(range(len(types)))

    def __len__(self) -> int:
        return len(self.input_names)

    def convert(self, dat: Iterable[Any], argument: Arguments | None = None) -> Arguments:
        return super().convert(dat if self._is_in_order else self._reordered(dat), argument)

    def _slots_of(self, batch: Any) -> Arguments:
        """A `Feeder`'s batch is packed already, and `feeding` only names its unnamed slots."""
        if not isinstance(batch, Arguments):
            return self.convert(batch)
        if not (self._is_in_order or batch.names):
            names = dict(zip(self._keys, self.input_names, strict=True))
            if set(names) != set(range(len(self))) or batch.getSlotNum() != len(self):
                raise ValueError(f"feeding={self.feeding} must name each slot of a Feeder once")
            batch._label([names[slot] for slot in range(len(self))], batch.num_samples)
        return batch

    def _reordered(self, samples: Iterable[Any]) -> Iterable[Any]:
        if isinstance(samples, list | tuple):
            try:
                return list(
                    zip(*(map(itemgetter(key), samples) for key in self._keys), strict=True)
                )
            except (LookupError, TypeError):
                pass  # the slow way names the sample
        return self._one_by_one(samples)

    def _one_by_one(self, samples: Iterable[Any]) -> Iterator[list[Any]]:
        for number, sample in enumerate(samples):
            fields = []
            for name, key in zip(self.input_names, self._keys, strict=True):
                try:
                    fields.append(sample[key])
                except (LookupError, TypeError):
                    raise ValueError(
                        f"sample {number} has no field {key!r}, which feeding gives for {name!r}"
                    ) from None
            yield fields


def _positions(feeding: Feeding) -> dict[str, Any]:
    if isinstance(feeding, Mapping):
        return dict(feeding)
    if isinstance(feeding, Sequence) and not isinstance(feeding, str):
        return {name: position for position, name in enumerate(feeding)}
    raise TypeError(f"feeding must be a dict of positions or a list of names, not {feeding!r}")
