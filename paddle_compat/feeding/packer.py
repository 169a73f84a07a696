"""The face of the native packer: it names the sample and the slot in errors and warnings."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from typing import Any

from paddle_compat import _native
from paddle_compat._native import Storage
from paddle_compat.feeding.errors import SampleError
from paddle_compat.feeding.schema import MAX_EXTENT, Rules, Schema

# Maps a row of the batch in hand to what a message calls that sample.
Locate = Callable[[int], object]


class _Misfit(Exception):
    """From the native packer, which knows the slot, the place in it and the problem."""


class Packer:
    """Packs one batch at a time. `native` has the calls that cannot meet a bad sample.

    `allocate` gives the host block of a batch; without it, blocks come from a pool.
    """

    def __init__(
        self,
        schema: Schema,
        rules: Rules,
        allocate: Callable[[int], Storage] | None = None,
        spare_blocks: int = 3,
        warned: list[bool] | None = None,
    ) -> None:
        self.schema = schema
        self._notes: list[tuple[int, int, str]] = []
        # Packers that share this list warn once between them.
        self._warned = [] if warned is None else warned
        types = [(each.type, each.seq_type, min(each.dim, MAX_EXTENT + 1)) for each in schema.types]
        self.native = _native.Packer(
            types, schema.names, rules, allocate, spare_blocks, _Misfit, self._notes
        )

    def fill(self, samples: Iterator[Any], limit: int, expected: int, locate: Locate) -> int:
        """Begin a batch of about `expected` samples, add up to `limit`, and say how many came."""
        try:
            rows = self.native.fill(samples, limit, expected)
        except _Misfit as misfit:
            self._notes.clear()
            raise self._error(misfit, locate(self.native.samples())) from misfit.__cause__
        if self._notes:
            self._warn(locate)
        return rows

    def freeze(self, sample: Any, locate: Locate) -> bytes:
        """A checked, compact copy of a sample, for `native.thaw` to make batches of."""
        try:
            frozen = self.native.freeze(sample)
        except _Misfit as misfit:
            raise self._error(misfit, locate(0)) from misfit.__cause__
        if self._notes:
            self._warn(locate)
        return frozen

    def _error(self, misfit: _Misfit, sample: object) -> SampleError:
        slot, place, problem = misfit.args
        where = "" if slot is None else f", {self.schema.label(slot)}{place}"
        return SampleError(f"sample {sample}{where}: {problem}")

    def _warn(self, locate: Locate) -> None:
        row, slot, problem = self._notes.pop()
        if self._warned:
            return
        self._warned.append(True)
        warnings.warn(
            f"sample {locate(row)}, {self.schema.label(slot)}: {problem}. It is kept, as are later "
            "ones, but a layer that indexes with it will raise an error.",
            stacklevel=4,
        )
