"""Layers that pool, expand, join or reshape sequences."""

from __future__ import annotations

from typing import Any

from paddle_compat.config import source
from paddle_compat.config.activations import BaseActivation, IdentityActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, add_layer, builds
from paddle_compat.config.graph import LayerOutput, require_size
from paddle_compat.config.parameters import (
    BiasOptions,
    bias_options,
    explicit_bias,
)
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


@builds("seqlastins", "seqfirstins")
def _pooling(
    layer: Draft, trans_type: str = "non-seq", stride: int = -1, bias: BiasOptions = False
) -> None:
    if trans_type == AggregateLevel.TO_SEQUENCE and stride != -1:
        raise ValueError(f"{layer.name!r} cannot have both a stride and AggregateLevel.TO_SEQUENCE")
    layer.set(layer.inputs(1)[0].size, trans_type=_level(layer.name, trans_type))
    layer.set(seq_pool_stride=stride)
    layer.bias(bias, layer.size)
    if layer.config.type == "seqfirstins":
        layer.set(type="seqlastins", select_first=True)


@builds("max")
def _max(layer: Draft, output_max_index: bool | None = None, **keywords: Any) -> None:
    _pooling(layer, **keywords)
    layer.set(output_max_index=output_max_index)


@builds("average")
def _average(layer: Draft, average_strategy: str = "average", **keywords: Any) -> None:
    _pooling(layer, **keywords)
    layer.set(average_strategy=average_strategy)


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
    fields: dict[str, Any] = {"trans_type": agg_level, "stride": stride}
    if isinstance(pooling_type, AvgPooling):
        fields["average_strategy"] = pooling_type.strategy
    elif isinstance(pooling_type, MaxPooling):
        fields["output_max_index"] = pooling_type.output_max_index
    else:
        raise ValueError(f"{name!r}: {pooling_type} pools images, not sequences")
    bias = bias_options(bias_attr, by_default=False)
    return add_layer(name, pooling_type.name, [input], layer_attr, bias=bias, **fields)


@define("layer")
def last_seq(
    input: LayerOutput,
    name: str = AUTO_NAME,
    agg_level: str = AggregateLevel.TO_NO_SEQUENCE,
    stride: int = -1,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The last step of each sequence."""
    return add_layer(name, "seqlastins", [input], layer_attr, trans_type=agg_level, stride=stride)


@define("layer")
def first_seq(
    input: LayerOutput,
    name: str = AUTO_NAME,
    agg_level: str = AggregateLevel.TO_NO_SEQUENCE,
    stride: int = -1,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The first step of each sequence."""
    return add_layer(name, "seqfirstins", [input], layer_attr, trans_type=agg_level, stride=stride)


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
    layers, bias = [input, expand_as], explicit_bias(bias_attr)
    return add_layer(name, "expand", layers, layer_attr, bias=bias, trans_type=expand_level)


@builds("expand")
def _expand(layer: Draft, trans_type: str = "non-seq", bias: BiasOptions = False) -> None:
    layer.set(layer.inputs(2)[0].size, trans_type=_level(layer.name, trans_type))
    layer.bias(bias, layer.size)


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
    act, bias = act or IdentityActivation(), bias_options(bias_attr, by_default=False)
    return add_layer(name, "seqconcat", [a, b], layer_attr, act=act, bias=bias)


@builds("seqconcat")
def _join(layer: Draft, bias: BiasOptions = False) -> None:
    a, b = layer.inputs(2)
    require_size(layer.name, b, a.size)
    layer.set(a.size)
    layer.bias(bias, a.size)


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
    bias = bias_options(bias_attr, by_default=False)
    return add_layer(name, "seqreshape", [input], layer_attr, size=reshape_size, bias=bias)


@builds("seqreshape")
def _reshape(layer: Draft, bias: BiasOptions = False) -> None:
    layer.inputs(1)
    layer.bias(bias, layer.size)
