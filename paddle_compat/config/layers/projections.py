"""The terms of a mixed layer: projections of one layer, and operators on two."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from paddle_compat.config.attributes import BiasAttribute, ParameterAttribute
from paddle_compat.config.calls import define
from paddle_compat.config.graph import LayerOutput, Link, require_size
from paddle_compat.config.parameters import Weights, bias, weights
from paddle_compat.config.values import positive, whole


@dataclass
class Projection:
    type: str
    origin: LayerOutput
    size: int  # 0, if the mixed layer is to say
    weights_for: Callable[[int], Weights | None] = field(default=lambda size: None, repr=False)
    fields: dict[str, Any] = field(default_factory=dict)  # further fields of its message

    def link(self, owner: str, index: int, size: int) -> Link:
        """This projection as input number `index` of the layer `owner`."""
        config = {
            "type": self.type,
            "name": f"_{owner}.w{index}",
            "input_size": self.origin._config.size,
            "output_size": size,
            **self.fields,
        }
        return Link(self.origin, self.weights_for(size), {"proj_conf": config})


@dataclass
class Operator:
    type: str
    origin: tuple[LayerOutput, LayerOutput]
    size: int
    fields: dict[str, Any] = field(default_factory=dict)


@define("projection")
def full_matrix_projection(
    input: LayerOutput, size: int = 0, param_attr: ParameterAttribute | None = None
) -> Projection:
    """`x W`."""
    return Projection("fc", input, size, lambda width: weights(param_attr, input.size, width))


@define("projection")
def trans_full_matrix_projection(
    input: LayerOutput, size: int = 0, param_attr: ParameterAttribute | None = None
) -> Projection:
    """`x W'`, to share a matrix with a layer that goes the other way."""
    return Projection("trans_fc", input, size, lambda width: weights(param_attr, width, input.size))


@define("projection")
def table_projection(
    input: LayerOutput, size: int = 0, param_attr: ParameterAttribute | None = None
) -> Projection:
    """The row of a table that each id picks."""
    rows = input._config.size
    return Projection("table", input, size, lambda width: weights(param_attr, rows, width))


@define("projection")
def identity_projection(
    input: LayerOutput, offset: int | None = None, size: int | None = None
) -> Projection:
    """The input itself; or, from column `offset` on, as many columns as the mixed layer has."""
    if offset is None:
        return Projection("identity", input, input.size)

    def check_range(width: int) -> None:
        if not 0 <= offset <= input.size - width:
            raise ValueError(
                f"identity_projection: {input.name!r} has {input.size} columns, "
                f"so it has no {width} from column {offset} on"
            )

    return Projection("identity_offset", input, size or 0, check_range, {"offset": offset})


@define("projection")
def slice_projection(input: LayerOutput, slices: Sequence[Sequence[int]]) -> Projection:
    """Ranges `(start, end)` of a convolution's channels, or of another layer's columns."""
    is_convolution = input.layer_type == "exconv"
    count = input._config.num_filters if is_convolution else input.size
    bounds = [whole(bound, "slice_projection: slices") for part in slices for bound in part]
    are_pairs = bool(slices) and all(len(part) == 2 for part in slices)
    if not are_pairs or [0, *bounds, count] != sorted([0, *bounds, count]):
        raise ValueError(
            f"slice_projection needs (start, end) pairs that rise from 0 to {count}, not {slices}"
        )
    unit = input.size // count
    ranges = [{"start": start * unit, "end": end * unit} for start, end in slices]
    size = int(sum(part["end"] - part["start"] for part in ranges))
    return Projection("slice", input, size, fields={"slices": ranges})


@define("projection")
def scaling_projection(
    input: LayerOutput, param_attr: ParameterAttribute | None = None
) -> Projection:
    """The input, times one learned number."""
    return Projection("scaling", input, input.size, lambda _: weights(param_attr, 1, 1))


@define("projection")
def dotmul_projection(
    input: LayerOutput, param_attr: ParameterAttribute | None = None
) -> Projection:
    """The input, times a learned number for each column."""
    return Projection("dot_mul", input, input.size, lambda width: weights(param_attr, 1, width))


@define("projection")
def context_projection(
    input: LayerOutput,
    context_len: int,
    context_start: int | None = None,
    padding_attr: BiasAttribute = None,
) -> Projection:
    """A window of `context_len` steps around each step, side by side.

    The rows beyond the ends of a sequence are learned, unless `padding_attr` is False: then zeros.
    """
    positive(context_len, "context_projection: context_len")
    start = -(context_len // 2) if context_start is None else context_start
    padding_rows = max(0, -start) + max(0, start + context_len - 1)
    row = bias(padding_attr, input.size)
    padding = None
    if row is not None and padding_rows:
        padding = Weights(row.options, padding_rows * input.size, (padding_rows, input.size))
    fields = {
        "context_start": start,
        "context_length": context_len,
        "trainable_padding": row is not None,
    }
    return Projection("context", input, input.size * context_len, lambda _: padding, fields)


@define("projection")
def dotmul_operator(
    a: LayerOutput | None = None,
    b: LayerOutput | None = None,
    scale: float = 1,
    *,
    x: LayerOutput | None = None,
    y: LayerOutput | None = None,
) -> Operator:
    """`scale * a * b`, value by value. `x` and `y` are older names of `a` and `b`."""
    a, b = x or a, y or b
    if a is None or b is None:
        raise TypeError("dotmul_operator needs two layers, a and b")
    require_size("dotmul_operator", b, a.size)
    return Operator("dot_mul", (a, b), a.size, {"dotmul_scale": scale})
