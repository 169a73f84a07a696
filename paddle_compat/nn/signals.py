"""What passes from layer to layer.

Indices (ids, sparse columns, start positions) are also kept on the host, where layers check them
and plan their work without waiting for a GPU.
"""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np

from paddle_compat.devices import plans
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.workspace import Workspace


class Ids:
    """Integers on the device.

    A layer that makes ids may give a `limit` that all of them lie below. Their range can then be
    checked without reading them back from a GPU.
    """

    __slots__ = ("_host", "_limit", "_lowest_asked", "_used_limit", "tensor")

    def __init__(
        self, tensor: Tensor, host: np.ndarray | None = None, limit: int | None = None
    ) -> None:
        self.tensor = tensor
        self._host = host
        self._limit = limit
        self._used_limit: int | None = None  # one more than the largest id, once that is known
        self._lowest_asked = 2**32  # of the limits that they were checked against

    def _on_host(self) -> np.ndarray:
        if self._host is None:
            self._host = self.tensor.read().ravel()
        return self._host

    @property
    def host(self) -> np.ndarray:
        plans.depends_on_data()
        return self._on_host()

    def first_outside(self, limit: int) -> int | None:
        """The position of the first id that is not in `range(limit)`, if there is one."""
        if not self.tensor.size or (self._limit is not None and self._limit <= limit):
            return None
        self._lowest_asked = min(self._lowest_asked, limit)
        # Seen as unsigned, a negative id is a huge one.
        unsigned = self._on_host().view(np.uint32)
        if self._used_limit is None:
            self._used_limit = int(unsigned[unsigned.argmax()]) + 1
        return int((unsigned >= limit).argmax()) if self._used_limit > limit else None

    def renew(self, host: np.ndarray | None) -> bool:
        """Stand for a plan's next batch. Returns whether `host` passes all the checks so far."""
        self._host, self._used_limit = host, None
        return host is None or self.first_outside(self._lowest_asked) is None


class SparseRows(NamedTuple):
    """A matrix in compressed rows. Without `values`, every entry is 1."""

    starts: Ids
    columns: Ids
    values: Tensor | None
    width: int


class Sequences(NamedTuple):
    """The first row of each sequence and sub-sequence, followed by the number of rows."""

    starts: np.ndarray
    sub_starts: np.ndarray | None = None

    @property
    def innermost(self) -> np.ndarray:
        return self.starts if self.sub_starts is None else self.sub_starts

    def first_parts(self) -> np.ndarray:
        """The first sub-sequence of each sequence, followed by the number of sub-sequences.

        An empty sub-sequence on the border of two sequences counts for the later one.
        """
        firsts = np.searchsorted(self.innermost, self.starts).astype(np.int32)
        firsts[-1] = len(self.innermost) - 1
        return firsts


def owners_of_rows(starts: np.ndarray) -> np.ndarray:
    """For each row, the number of the segment that it lies in."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def keys_within(keys: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A key for each row, from its segment's key and its place in that segment."""
    owners = owners_of_rows(starts)
    places = np.arange(1, len(owners) + 1) - starts[owners]
    spread: np.ndarray = keys.astype(np.int64)[owners] * 0x3779B1 + places
    return spread.astype(np.int32)


def sample_count(signal: Signal) -> int:
    return signal.rows if signal.sequences is None else len(signal.sequences.starts) - 1


def require_aligned(signals: list[Signal]) -> None:
    """Those of the signals that are sequences must have sequences of the same lengths."""
    cuts = [(each.name, each.sequences.starts) for each in signals if each.sequences is not None]
    for (name, starts), (other_name, other) in itertools.pairwise(cuts):
        if starts is other or np.array_equal(starts, other):
            continue
        if len(starts) != len(other):
            raise ValueError(
                f"input {name!r} has {len(starts) - 1} sequences, "
                f"but {other_name!r} has {len(other) - 1}"
            )
        index = int((starts != other).argmax()) - 1
        raise ValueError(
            f"sequence {index} has {np.diff(starts)[index]} steps in input {name!r}, but "
            f"{np.diff(other)[index]} in {other_name!r} ({starts[-1]} and {other[-1]} rows in all)"
        )


class Signal:
    """One layer's output for one batch: dense values, ids or sparse rows, and what came with them.

    The methods that fetch a part raise `ValueError` if it is missing or of the wrong size; the
    network adds the name of the layer that asked.
    """

    __slots__ = (
        "frame",
        "grad",
        "ids",
        "name",
        "needs_grad",
        "others",
        "probabilities",
        "rows",
        "saved",
        "sequences",
        "sparse",
        "unactivated",
        "value",
    )

    def __init__(
        self,
        value: Tensor | Ids | SparseRows,
        sequences: Sequences | None = None,
        frame: tuple[int, int] = (0, 0),
    ) -> None:
        self.value: Tensor | None = None
        self.ids: Ids | None = None
        self.sparse: SparseRows | None = None
        if isinstance(value, Tensor):
            self.value, self.rows = value, value.rows
        elif isinstance(value, Ids):
            self.ids, self.rows = value, value.tensor.rows
        else:
            self.sparse, self.rows = value, value.starts.tensor.rows - 1
        self._start(sequences, frame)

    def _start(self, sequences: Sequences | None, frame: tuple[int, int]) -> None:
        self.sequences = sequences
        self.frame = frame  # the height and width of an image, or zeros
        self.name = ""
        self.needs_grad = False
        self.grad: Tensor | None = None
        self.probabilities: Tensor | None = None  # of the ids, where a layer chose them
        self.unactivated: Tensor | None = None  # kept for activations whose slope needs it
        self.others: dict[str, Signal] | None = None  # further outputs, for `get_output`
        self.saved: Any = None  # whatever the layer's backward pass wants from its forward pass

    def alias(self, sequences: Sequences | None) -> Signal:
        """A signal with the same memory, cut into these sequences. Its gradient is its own."""
        signal = Signal(self.ids or self.sparse or self.dense(), sequences, self.frame)
        signal.value, signal.probabilities = self.value, self.probabilities
        signal.name, signal.needs_grad = self.name, self.needs_grad
        return signal

    def _describe(self) -> str:
        if self.value is not None:
            return "dense values"
        return "ids" if self.ids is not None else "sparse rows"

    def require_rows(self, rows: int | None) -> None:
        if rows is not None and self.rows != rows:
            raise ValueError(
                f"input {self.name!r} has {self.rows} rows, but the other inputs have {rows}"
            )

    def require_width(self, actual: int, width: int | None) -> None:
        if width is not None and actual != width:
            raise ValueError(f"input {self.name!r} has {actual} values a row, expected {width}")

    def dense(self, width: int | None = None, rows: int | None = None) -> Tensor:
        value = self.value
        if value is None:
            raise ValueError(f"input {self.name!r} holds {self._describe()}, expected dense values")
        if value.cols != width:
            self.require_width(value.cols, width)
        if rows is not None:
            self.require_rows(rows)
        return value

    def dense_width(self) -> int:
        return self.dense().cols

    def checked_ids(self, limit: int | None = None, rows: int | None = None) -> Ids:
        """The ids, one a row, each known to be in `range(limit)`."""
        ids = self.ids
        if ids is None:
            raise ValueError(f"input {self.name!r} holds {self._describe()}, expected ids")
        self.require_rows(rows)
        self.require_width(ids.tensor.cols, 1)
        if limit is not None and (row := ids.first_outside(limit)) is not None:
            raise ValueError(
                f"input {self.name!r} has id {ids.host[row]} in row {row}, "
                f"outside the range 0 to {limit - 1} (size {limit})"
            )
        return ids

    def table_ids(self, size: int) -> Ids:
        """Like `checked_ids`, for the rows of a table. The id -1, which names no row, passes."""
        ids = self.checked_ids()
        if ids.first_outside(size) is not None:
            named = Signal(Ids(ids.tensor, np.where(ids.host == -1, 0, ids.host)))
            named.name = self.name
            named.checked_ids(size)
        return ids

    def checked_sequences(self) -> Sequences:
        if self.sequences is None:
            raise ValueError(
                f"input {self.name!r} has {self.rows} plain rows, expected a sequence slot"
            )
        return self.sequences

    def has_grad(self) -> bool:
        return self.grad is not None

    def forget_grad(self) -> None:
        self.grad = None
        for other in (self.others or {}).values():
            other.forget_grad()

    def gradient(self, workspace: Workspace) -> Tensor | None:
        """Where a consumer adds its part of the gradient; None if nobody needs it."""
        if self.grad is None and self.needs_grad and self.value is not None:
            self.grad = workspace.zeros(self.value.rows, self.value.cols)
        return self.grad
