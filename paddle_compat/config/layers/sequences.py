"""Layers that pool, expand, join or reshape sequences."""

from __future__ import annotations

from typing import Any

from paddle_compat.config import source
from paddle_compat.config.activations import BaseActivation, IdentityActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput, add_layer, require_size
from paddle_compat.config.parameters import bias, explicit_bias
from paddle_compat.config.poolings import AvgPooling, BasePoolingType, MaxPooling
from paddle_compat.config.registry import register


@register("layer option")
class AggregateLevel:
    """What pooling leaves: one row for a whole sequence, or one for each sub-sequence."""

    TO_NO_SEQUENCE = EACH_TIMESTEP = "non-seq"
    TO_SEQUENCE = EACH_SEQUENCE = "seq"


@register("layer option")
class ExpandLevel:
    """What `expand_layer` starts from: a row for a whole sequence, or one a sub-sequence."""

    FROM_NO_SEQUENCE = FROM_TIMESTEP = "non-seq"
    FROM_SEQUENCE = "seq"


def _level(name: str, level: str) -> str:
    if level not in ("non-seq", "seq"):
        raise ValueError(f"{name!r}: {level!r} is not an AggregateLevel or an ExpandLevel")
    return level


def _aggregation(name: str, agg_level: str, stride: int) -> dict[str, Any]:
    if agg_level == AggregateLevel.TO_SEQUENCE and stride != -1:
        raise ValueError(f"{name!r} cannot have both a stride and AggregateLevel.TO_SEQUENCE")
    return {"trans_type": _level(name, agg_level), "seq_pool_stride": stride}


@define("layer", prefix="seq_pooling")
def pooling_layer(
    input: LayerOutput,
    pooling_type: BasePoolingType | None = None,
    name: str = AUTO_NAME,
    bias_attr: BiasAttribute = None,
    agg_level: str = AggregateLevel.TO_NO_SEQUENCE,
    stride: int = -1,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Pool the steps of each sequence, or each window of `stride` steps. The default is max."""
    pooling_type = pooling_type or MaxPooling()
    fields = _aggregation(name, agg_level, stride)
    if isinstance(pooling_type, AvgPooling):
        fields["average_strategy"] = pooling_type.strategy
    elif isinstance(pooling_type, MaxPooling):
        fields["output_max_index"] = pooling_type.output_max_index
    else:
        raise ValueError(f"{name!r}: {pooling_type} pools images, not sequences")
    biases = bias(bias_attr, input.size, by_default=False)
    return add_layer(
        name, pooling_type.name, [input], input.size, layer_attr, bias=biases, **fields
    )


@define("layer")
def last_seq(
    input: LayerOutput,
    name: str = AUTO_NAME,
    agg_level: str = AggregateLevel.TO_NO_SEQUENCE,
    stride: int = -1,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The last step of each sequence."""
    fields = _aggregation(name, agg_level, stride)
    return add_layer(name, "seqlastins", [input], input.size, layer_attr, **fields)


@define("layer")
def first_seq(
    input: LayerOutput,
    name: str = AUTO_NAME,
    agg_level: str = AggregateLevel.TO_NO_SEQUENCE,
    stride: int = -1,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The first step of each sequence."""
    fields = {**_aggregation(name, agg_level, stride), "select_first": True}
    return add_layer(name, "seqlastins", [input], input.size, layer_attr, **fields)


@define("layer")
def expand_layer(
    input: LayerOutput,
    expand_as: LayerOutput,
    name: str = AUTO_NAME,
    bias_attr: BiasAttribute = False,
    expand_level: str = ExpandLevel.FROM_NO_SEQUENCE,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Each row of `input`, repeated for every step of its sequence in `expand_as`."""
    return add_layer(
        name,
        "expand",
        [input, expand_as],
        input.size,
        layer_attr,
        bias=explicit_bias(bias_attr, input.size),
        trans_type=_level(name, expand_level),
    )


@define("layer", prefix="seqconcat")
def seq_concat_layer(
    a: LayerOutput,
    b: LayerOutput,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
    bias_attr: BiasAttribute = None,
) -> LayerOutput:
    """The steps of each sequence of `a`, then those of the same sequence of `b`."""
    require_size(name, b, a.size)
    act = act or IdentityActivation()
    biases = bias(bias_attr, a.size, by_default=False)
    return add_layer(name, "seqconcat", [a, b], a.size, layer_attr, act=act, bias=biases)


@define("layer", prefix="seqreshape")
def seq_reshape_layer(
    input: LayerOutput,
    reshape_size: int,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
    bias_attr: BiasAttribute = None,
) -> LayerOutput:
    """The values of each sequence, cut into steps of `reshape_size`."""
    if act is not None and act.name:
        source.warn("seq_reshape_layer applies no activation, as in PaddlePaddle")
    biases = bias(bias_attr, reshape_size, by_default=False)
    return add_layer(name, "seqreshape", [input], reshape_size, layer_attr, bias=biases)
