"""A layer's output as ONNX tensors.

Sequences are padded: the axes are batch, time and columns. The padding may hold anything, even
NaN, so whatever reads across steps must mask it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from paddle_compat.export.nodes import FLOAT, INT, Nodes, Typed


class Refusal(Exception):
    """Why a layer cannot be exported. The walk over the layers adds its name."""


@dataclass(frozen=True)
class Value:
    tensor: str
    size: int
    lengths: str | None = None  # of its sequences
    is_ids: bool = False  # then there is no axis of columns, unless `count` is above 1
    count: int = 1
    entries: str | None = None  # of a sparse value, whose `tensor` holds the columns
    # Between image layers `tensor` keeps these axes after the batch's, so that runtimes fuse them.
    planes: tuple[int, ...] | None = None
    frame: tuple[int, int] = (0, 0)  # as in a `Signal`
    others: Mapping[str, Value] = field(default_factory=dict)

    @property
    def row_axes(self) -> int:
        return 1 if self.lengths is None else 2

    def like(self, tensor: str, size: int | None = None) -> Value:
        """Dense values for the same rows."""
        return Value(tensor, size or self.size, self.lengths)

    def dense(self, g: Nodes) -> str:
        if self.is_ids or self.entries:
            kind = "ids" if self.is_ids else "sparse"
            raise Refusal(f"it needs dense values, but an input is {kind}; check the input types")
        return g.Flatten(self.tensor) if self.planes else self.tensor

    def ids(self) -> str:
        if not self.is_ids or self.count > 1:
            raise Refusal("it needs one id a row, which its input is not; check the input types")
        return self.tensor

    def sequence_lengths(self) -> str:
        if self.lengths is None:
            raise Refusal("it needs sequences, but its input has none; check the input types")
        return self.lengths

    def tensors(self, g: Nodes) -> list[Typed]:
        """All but the lengths."""
        if self.is_ids:
            return [Typed(self.tensor, INT, self.row_axes + (self.count > 1))]
        rank = self.row_axes + 1
        if self.entries:
            return [Typed(self.tensor, INT, rank), Typed(self.entries, FLOAT, rank)]
        return [Typed(self.dense(g), FLOAT, rank)]

    def split(self, g: Nodes, *shape: int) -> str:
        """With the axis of columns cut into several."""
        return g.Reshape(self.dense(g), [0] * self.row_axes + list(shape))

    def joined(self, g: Nodes, tensor: str, size: int) -> Value:
        """The reverse of `split`, for the same rows."""
        return self.like(g.Reshape(tensor, [0] * self.row_axes + [size]), size)

    def as_planes(self, g: Nodes, shape: tuple[int, ...]) -> str:
        """One image, or one volume, for each row."""
        if math.prod(shape) != self.size:
            raise Refusal(f"its input has {self.size} values, which are not {shape}")
        return self.tensor if self.planes == shape else g.Reshape(self.dense(g), [-1, *shape])

    def from_planes(self, g: Nodes, tensor: str, shape: tuple[int, ...]) -> Value:
        """The reverse of `as_planes`, for the same rows."""
        size, frame = math.prod(shape), (shape[-2], shape[-1])
        if self.lengths is None:
            return Value(tensor, size, planes=shape, frame=frame)
        rows = g.Concat(g.sides(self.tensor, 2), [size], axis=0)
        return Value(g.Reshape(tensor, rows), size, self.lengths, frame=frame)

    def positions(self, g: Nodes) -> str:
        """0, 1, 2... for each step of the time axis."""
        return g.Range(0, g.Gather(g.Shape(self.tensor), 1), 1)

    def padded_like(self, g: Nodes, other: Value) -> Value:
        """With the time axis of `other`, whose sequences are as long, but may be padded further."""
        if self.lengths == other.lengths or None in (self.lengths, other.lengths):
            return self
        steps = g.Min(other.positions(g), g.Sub(g.Gather(g.Shape(self.tensor), 1), 1))
        tensor, entries = (x and g.Gather(x, steps, axis=1) for x in (self.tensor, self.entries))
        return replace(self, tensor=str(tensor), entries=entries, lengths=other.lengths)

    def mask(self, g: Nodes, rank: int = 3) -> str:
        """Where the steps are real, with axes of length 1 up to `rank`."""
        real = g.Less(self.positions(g), g.Unsqueeze(self.sequence_lengths(), [1]))
        return g.Unsqueeze(real, list(range(2, rank))) if rank > 2 else real

    def zero_padded(self, g: Nodes) -> list[str]:
        """Its `tensors`, with 0 on the padding."""
        if self.lengths is None:
            return [each.name for each in self.tensors(g)]
        return [
            g.Where(self.mask(g, rank), name, 0 if kind == INT else 0.0)
            for name, kind, rank in self.tensors(g)
        ]
