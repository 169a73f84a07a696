"""The terms of a mixed layer: projections of one layer, and operators on two."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from paddle_compat.config.attributes import BiasAttribute, ParameterAttribute
from paddle_compat.config.calls import define
from paddle_compat.config.drafts import Draft, Link
from paddle_compat.config.graph import LayerOutput, require_size
from paddle_compat.config.parameters import (
    bias_options,
    options_of,
)
from paddle_compat.config.values import positive, whole


@dataclass(kw_only=True)
class Projection(Link):
    type: str
    size: int  # 0, if the mixed layer is to say
    # The shape of its parameter, if it has one, for a size of the output.
    dims_for: Callable[[int], Sequence[int] | None] = field(default=lambda size: None, repr=False)
    fields: dict[str, Any] = field(default_factory=dict)  # further fields of its message

    @property
    def origin(self) -> LayerOutput:
        return self.layer

    def attach(self, owner: Draft, index: int, size: int) -> None:
        """Describe this projection as input number `index` of `owner`."""
        sizes = {"input_size": self.layer._config.size, "output_size": size}
        name = f"_{owner.name.partition('@')[0]}.w{index}"  # without its group's, as it always was
        conf = {"type": self.type, "name": name, **sizes, **self.fields}
        owner.describe(index, proj_conf=conf)
        dims = self.dims_for(size)
        if dims and "conv_conf" in conf:
            owner.weights(index, size=math.prod(dims))
        elif dims:
            owner.weights(index, *dims)


@dataclass(kw_only=True)
class Operator(Link):
    type: str
    second: LayerOutput
    size: int
    fields: dict[str, Any] = field(default_factory=dict)

    @property
    def origin(self) -> tuple[LayerOutput, LayerOutput]:
        return self.layer, self.second


def _learned(
    type: str,
    input: LayerOutput,
    size: int,
    attribute: ParameterAttribute | None,
    dims_for: Callable[[int], Sequence[int]],
) -> Projection:
    return Projection(input, options_of(attribute), type=type, size=size, dims_for=dims_for)


@define("projection")
def full_matrix_projection(
    input: LayerOutput, size: int = 0, param_attr: ParameterAttribute | None = None
) -> Projection:
    """`x W`."""
    return _learned("fc", input, size, param_attr, lambda width: (input.size, width))


@define("projection")
def trans_full_matrix_projection(
    input: LayerOutput, size: int = 0, param_attr: ParameterAttribute | None = None
) -> Projection:
    """`x W'`, to share a matrix with a layer that goes the other way."""
    return _learned("trans_fc", input, size, param_attr, lambda width: (width, input.size))


@define("projection")
def table_projection(
    input: LayerOutput, size: int = 0, param_attr: ParameterAttribute | None = None
) -> Projection:
    """The row of a table that each id picks."""
    rows = input._config.size
    return _learned("table", input, size, param_attr, lambda width: (rows, width))


@define("projection")
def identity_projection(
    input: LayerOutput, offset: int | None = None, size: int | None = None
) -> Projection:
    """The input itself; or, from column `offset` on, as many columns as the mixed layer has."""
    if offset is None:
        return Projection(input, type="identity", size=input.size)

    def check_range(width: int) -> None:
        if not 0 <= offset <= input.size - width:
            raise ValueError(
                f"identity_projection: {input.name!r} has {input.size} columns, "
                f"so it has no {width} from column {offset} on"
            )

    fields = {"offset": offset}
    return Projection(
        input, type="identity_offset", size=size or 0, dims_for=check_range, fields=fields
    )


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
    return Projection(input, type="slice", size=size, fields={"slices": ranges})


@define("projection")
def scaling_projection(
    input: LayerOutput, param_attr: ParameterAttribute | None = None
) -> Projection:
    """The input, times one learned number."""
    return _learned("scaling", input, input.size, param_attr, lambda _: (1, 1))


@define("projection")
def dotmul_projection(
    input: LayerOutput, param_attr: ParameterAttribute | None = None
) -> Projection:
    """The input, times a learned number for each column."""
    return _learned("dot_mul", input, input.size, param_attr, lambda width: (1, width))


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
    options = bias_options(padding_attr)
    dims = (padding_rows, input.size) if options is not None and padding_rows else None
    fields = {
        "context_start": start,
        "context_length": context_len,
        "trainable_padding": options is not None,
    }
    return Projection(
        input,
        options or {},
        type="context",
        size=input.size * context_len,
        dims_for=lambda _: dims,
        fields=fields,
    )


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
    return Operator(a, second=b, type="dot_mul", size=a.size, fields={"dotmul_scale": scale})
