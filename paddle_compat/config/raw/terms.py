"""The raw projections and operators. `keywords` are the options of `Input`, and a `size`."""

from __future__ import annotations

from abc import ABC
from collections.abc import Callable, Sequence
from typing import Any

from paddle_compat.config.drafts import Link, PendingLink
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.layers import projections
from paddle_compat.config.layers.convolution import ConvolutionShape
from paddle_compat.config.raw.inputs import Keywords, Reading
from paddle_compat.config.registry import Entry, add, register
from paddle_compat.config.values import as_list, whole

Make = Callable[[LayerOutput, int], Link]

# By their type in the messages: the raw name, and the projection of a layer to a size.
_PLAIN: dict[str, tuple[str, Make]] = {
    "fc": ("FullMatrixProjection", projections.full_matrix_projection),
    "trans_fc": ("TransposedFullMatrixProjection", projections.trans_full_matrix_projection),
    "table": ("TableProjection", projections.table_projection),
    "identity": ("IdentityProjection", lambda x, _: projections.identity_projection(x)),
    "dot_mul": ("DotMulProjection", lambda x, _: projections.dotmul_projection(x)),
    "scaling": ("ScalingProjection", lambda x, _: projections.scaling_projection(x)),
}


class RawProjection(Reading, ABC):
    """`Projection`. Custom layer functions test their inputs against it with `isinstance`.

    Called directly, it gives the projection whose type in the messages is `ptype`.
    """

    def __init__(
        self, input_layer_name: str, size: int = 0, *, ptype: str | Make, **keywords: Any
    ) -> None:
        if isinstance(ptype, str) and ptype not in _PLAIN:
            raise ValueError(f"Projection: ptype must be one of {list(_PLAIN)}, not {ptype!r}")
        make = _PLAIN[ptype][1] if isinstance(ptype, str) else ptype
        size = whole(size, "a projection's size")
        super().__init__("a projection", [input_layer_name], lambda x: make(x, size), keywords)


class RawOperator(Reading, ABC):
    """`Operator`, the class of `DotMulOperator`, `ConvOperator` and `ConvTransOperator`."""

    def __init__(self, input_layer_names: Sequence[str], make: Callable[..., Link]) -> None:
        if len(as_list(input_layer_names)) != 2:
            raise ValueError(
                f"an operator needs the names of two layers, not {input_layer_names!r}"
            )
        super().__init__("an operator", input_layer_names, make, {})


for _raw, _built in ((RawProjection, projections.Projection), (RawOperator, projections.Operator)):
    _raw.register(_built)
    add(Entry(_built.__name__, "low-level call", _raw))


def _register_plain(title: str, make: Make) -> None:
    def project(input_layer_name: str, size: int = 0, **keywords: Any) -> PendingLink:
        return RawProjection(input_layer_name, size, ptype=make, **keywords)

    project.__name__ = project.__qualname__ = title
    project.__doc__ = "A term of a `mixed` layer, or a part of a `concat2`."
    register("low-level call")(project)


for _title, _make in _PLAIN.values():
    _register_plain(_title, _make)


@register("low-level call")
def IdentityOffsetProjection(input_layer_name: str, offset: int, **keywords: Any) -> PendingLink:
    """The columns from `offset` on."""

    def make(layer: LayerOutput, size: int) -> Link:
        return projections.identity_projection(layer, offset, size)

    return RawProjection(input_layer_name, ptype=make, **keywords)


@register("low-level call")
def SliceProjection(
    input_layer_name: str, slices: Sequence[Sequence[int]], **keywords: Any
) -> PendingLink:
    """Ranges `(start, end)` of a convolution's channels."""

    def make(layer: LayerOutput, size: int) -> Link:
        return projections.slice_projection(layer, slices)

    return RawProjection(input_layer_name, ptype=make, **keywords)


@register("low-level call")
def ContextProjection(
    input_layer_name: str,
    context_start: int,
    context_length: int,
    trainable_padding: bool,
    **keywords: Any,
) -> PendingLink:
    """A window of steps around each step, side by side."""

    def make(layer: LayerOutput, size: int) -> Link:
        padding = bool(trainable_padding)
        return projections.context_projection(layer, context_length, context_start, padding)

    return RawProjection(input_layer_name, ptype=make, **keywords)


@register("low-level call")
def DotMulOperator(input_layer_names: Sequence[str], scale: float | None = None) -> PendingLink:
    """`scale * a * b`, value by value."""

    def make(a: LayerOutput, b: LayerOutput) -> Link:
        operator = projections.dotmul_operator(a, b)
        operator.fields["dotmul_scale"] = scale
        return operator

    return RawOperator(input_layer_names, make)


def _register_convolutions(stem: str, transposed: bool) -> None:
    def project(
        input_layer_name: str, num_filters: int, conv_conf: Keywords, **keywords: Any
    ) -> PendingLink:
        """A convolution with the window `conv_conf=Conv(...)`."""

        def make(layer: LayerOutput, size: int) -> Link:
            shape = ConvolutionShape(stem, layer, num_filters, transposed, **conv_conf)
            return shape.projection({})

        return RawProjection(input_layer_name, ptype=make, **keywords)

    def operate(
        input_layer_names: Sequence[str], num_filters: int, conv_conf: Keywords
    ) -> PendingLink:
        """A convolution of the first layer, whose filters are the second."""

        def make(image: LayerOutput, filters: LayerOutput) -> Link:
            shape = ConvolutionShape(stem, image, num_filters, transposed, **conv_conf)
            return shape.operator(filters)

        return RawOperator(input_layer_names, make)

    for function, kind in ((project, "Projection"), (operate, "Operator")):
        function.__name__ = function.__qualname__ = stem + kind
        register("low-level call")(function)


_register_convolutions("Conv", transposed=False)
_register_convolutions("ConvTrans", transposed=True)
