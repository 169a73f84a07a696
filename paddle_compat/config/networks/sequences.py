"""Recurrent layers with their input projections, and convolution over text."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle_compat.config.activations import BaseActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.layers.dense import fc_layer
from paddle_compat.config.layers.mixed import mixed_layer
from paddle_compat.config.layers.projections import context_projection, full_matrix_projection
from paddle_compat.config.layers.recurrent import grumemory, lstmemory
from paddle_compat.config.layers.sequences import first_seq, last_seq, pooling_layer
from paddle_compat.config.layers.shapes import concat_layer
from paddle_compat.config.poolings import BasePoolingType


@define("network", "text_conv_pool", prefix="sequence_conv_pooling")
def sequence_conv_pool(
    input: LayerOutput,
    context_len: int,
    hidden_size: int,
    name: str = AUTO_NAME,
    context_start: int | None = None,
    pool_type: BasePoolingType | None = None,
    context_proj_layer_name: str | None = None,
    context_proj_param_attr: BiasAttribute = False,
    fc_layer_name: str | None = None,
    fc_param_attr: ParameterAttribute | None = None,
    fc_bias_attr: BiasAttribute = None,
    fc_act: BaseActivation | None = None,
    pool_bias_attr: BiasAttribute = None,
    fc_attr: ExtraLayerAttribute | None = None,
    context_attr: ExtraLayerAttribute | None = None,
    pool_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A fully connected layer over each window of `context_len` steps, then pooling."""
    windows = mixed_layer(
        input=context_projection(input, context_len, context_start, context_proj_param_attr),
        name=context_proj_layer_name or f"{name}_conv_proj",
        layer_attr=context_attr,
    )
    fc_name = fc_layer_name or f"{name}_conv_fc"
    hidden = fc_layer(windows, hidden_size, fc_act, fc_name, fc_param_attr, fc_bias_attr, fc_attr)
    return pooling_layer(hidden, pool_type, name, pool_bias_attr, layer_attr=pool_attr)


@define("network", prefix="lstm")
def simple_lstm(
    input: LayerOutput,
    size: int,
    name: str = AUTO_NAME,
    reverse: bool = False,
    mat_param_attr: ParameterAttribute | None = None,
    bias_param_attr: BiasAttribute = None,
    inner_param_attr: ParameterAttribute | None = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    state_act: BaseActivation | None = None,
    mixed_layer_attr: ExtraLayerAttribute | None = None,
    lstm_cell_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """An LSTM with its input projection."""
    projection = full_matrix_projection(input, param_attr=mat_param_attr)
    gates = mixed_layer(4 * size, projection, f"lstm_transform_{name}", layer_attr=mixed_layer_attr)
    return lstmemory(
        gates,
        name,
        reverse=reverse,
        act=act,
        gate_act=gate_act,
        state_act=state_act,
        bias_attr=bias_param_attr,
        param_attr=inner_param_attr,
        layer_attr=lstm_cell_attr,
    )


@define("network")
def simple_gru2(
    input: LayerOutput,
    size: int,
    name: str = AUTO_NAME,
    reverse: bool = False,
    mixed_param_attr: ParameterAttribute | None = None,
    mixed_bias_attr: BiasAttribute = None,
    gru_param_attr: ParameterAttribute | None = None,
    gru_bias_attr: BiasAttribute = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    mixed_layer_attr: ExtraLayerAttribute | None = None,
    gru_cell_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A GRU with its input projection."""
    gates = mixed_layer(
        3 * size,
        full_matrix_projection(input, param_attr=mixed_param_attr),
        f"{name}_transform",
        bias_attr=mixed_bias_attr,
        layer_attr=mixed_layer_attr,
    )
    return grumemory(
        gates, size, name, reverse, act, gate_act, gru_bias_attr, gru_param_attr, gru_cell_attr
    )


def _define_bidirectional(title: str, cell: Callable[..., LayerOutput]) -> None:
    def bidirectional(
        input: LayerOutput,
        size: int,
        name: str = AUTO_NAME,
        return_seq: bool = False,
        *,
        last_seq_attr: ExtraLayerAttribute | None = None,
        first_seq_attr: ExtraLayerAttribute | None = None,
        concat_attr: ExtraLayerAttribute | None = None,
        concat_act: BaseActivation | None = None,
        **options: Any,
    ) -> LayerOutput:
        forward, backward = _both_ways(cell, input, size, name, options)
        if not return_seq:
            forward = last_seq(forward, f"{name}_fw_last", layer_attr=last_seq_attr)
            backward = first_seq(backward, f"{name}_bw_last", layer_attr=first_seq_attr)
        return concat_layer([forward, backward], concat_act, name, concat_attr)

    bidirectional.__name__ = bidirectional.__qualname__ = title
    bidirectional.__doc__ = (
        f"A `{cell.__name__}` in each direction, side by side: at every step, or only their final "
        "states. Each of its options can be given as `fwd_OPTION` and `bwd_OPTION`."
    )
    define("network")(bidirectional)


_define_bidirectional("bidirectional_lstm", simple_lstm)
_define_bidirectional("bidirectional_gru", simple_gru2)


def _both_ways(
    cell: Callable[..., LayerOutput],
    input: LayerOutput,
    size: int,
    name: str,
    options: dict[str, Any],
) -> tuple[LayerOutput, LayerOutput]:
    by_direction: dict[str, dict[str, Any]] = {"fwd": {}, "bwd": {}}
    for key, value in options.items():
        direction, _, option = key.partition("_")
        if direction not in by_direction:
            raise TypeError(f"{name!r} got an unexpected keyword argument {key!r}")
        by_direction[direction][option] = value
    forward = cell(input, size, f"{name}_fw", **by_direction["fwd"])
    backward = cell(input, size, f"{name}_bw", reverse=True, **by_direction["bwd"])
    return forward, backward
