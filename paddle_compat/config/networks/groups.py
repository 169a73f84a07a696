"""The LSTM and the GRU as steps of a recurrent group, and as whole groups."""

from __future__ import annotations

from paddle_compat.config.activations import BaseActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput, require_size
from paddle_compat.config.layers.groups import memory, recurrent_group
from paddle_compat.config.layers.mixed import mixed_layer
from paddle_compat.config.layers.projections import full_matrix_projection, identity_projection
from paddle_compat.config.layers.steps import (
    get_output_layer,
    gru_step_layer,
    gru_step_naive_layer,
    lstm_step_layer,
)


def _unit_size(name: str, input: LayerOutput, size: int | None, gates: int) -> int:
    size = size or max(input.size // gates, 1)
    require_size(name, input, gates * size)
    return size


@define("network", prefix="lstm_unit")
def lstmemory_unit(
    input: LayerOutput,
    out_memory: LayerOutput | None = None,
    name: str = AUTO_NAME,
    size: int | None = None,
    param_attr: ParameterAttribute | None = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    state_act: BaseActivation | None = None,
    input_proj_bias_attr: BiasAttribute = None,
    input_proj_layer_attr: ExtraLayerAttribute | None = None,
    lstm_bias_attr: BiasAttribute = None,
    lstm_layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """One step of an LSTM, with its memories. Its input is four times as wide as its output."""
    size = _unit_size(name, input, size, gates=4)
    previous = out_memory or memory(name, size)
    state = memory(f"{name}_state", size)
    gates = mixed_layer(
        4 * size,
        [identity_projection(input), full_matrix_projection(previous, param_attr=param_attr)],
        f"{name}_input_recurrent",
        bias_attr=input_proj_bias_attr,
        layer_attr=input_proj_layer_attr,
    )
    output = lstm_step_layer(
        gates, state, size, act, name, gate_act, state_act, lstm_bias_attr, lstm_layer_attr
    )
    get_output_layer(output, "state", f"{name}_state")
    return output


@define("network", prefix="lstm_group")
def lstmemory_group(
    input: LayerOutput,
    size: int | None = None,
    name: str = AUTO_NAME,
    out_memory: LayerOutput | None = None,
    reverse: bool = False,
    param_attr: ParameterAttribute | None = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    state_act: BaseActivation | None = None,
    input_proj_bias_attr: BiasAttribute = None,
    input_proj_layer_attr: ExtraLayerAttribute | None = None,
    lstm_bias_attr: BiasAttribute = None,
    lstm_layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """`lstmemory_unit` over a whole sequence."""
    options = (param_attr, act, gate_act, state_act, input_proj_bias_attr, input_proj_layer_attr)

    def step(gates: LayerOutput) -> LayerOutput:
        return lstmemory_unit(
            gates, out_memory, name, size, *options, lstm_bias_attr, lstm_layer_attr
        )

    output: LayerOutput = recurrent_group(step, input, reverse, f"{name}_recurrent_group")
    return output


@define("network")
def gru_unit(
    input: LayerOutput,
    memory_boot: LayerOutput | None = None,
    size: int | None = None,
    name: str = AUTO_NAME,
    gru_bias_attr: BiasAttribute = None,
    gru_param_attr: ParameterAttribute | None = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    gru_layer_attr: ExtraLayerAttribute | None = None,
    naive: bool = False,
) -> LayerOutput:
    """One step of a GRU, with its memory. Its input is three times as wide as its output."""
    size = _unit_size(name, input, size, gates=3)
    return (gru_step_naive_layer if naive else gru_step_layer)(
        input,
        memory(name, size, boot_layer=memory_boot),
        size,
        name=name,
        act=act,
        gate_act=gate_act,
        bias_attr=gru_bias_attr,
        param_attr=gru_param_attr,
        layer_attr=gru_layer_attr,
    )


@define("network")
def gru_group(
    input: LayerOutput,
    memory_boot: LayerOutput | None = None,
    size: int | None = None,
    name: str = AUTO_NAME,
    reverse: bool = False,
    gru_bias_attr: BiasAttribute = None,
    gru_param_attr: ParameterAttribute | None = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    gru_layer_attr: ExtraLayerAttribute | None = None,
    naive: bool = False,
) -> LayerOutput:
    """`gru_unit` over a whole sequence."""
    options = (gru_bias_attr, gru_param_attr, act, gate_act, gru_layer_attr, naive)

    def step(gates: LayerOutput) -> LayerOutput:
        return gru_unit(gates, memory_boot, size, name, *options)

    output: LayerOutput = recurrent_group(step, input, reverse, f"{name}_recurrent_group")
    return output


@define("network")
def simple_gru(
    input: LayerOutput,
    size: int,
    name: str = AUTO_NAME,
    reverse: bool = False,
    mixed_param_attr: ParameterAttribute | None = None,
    mixed_bias_param_attr: BiasAttribute = None,
    mixed_layer_attr: ExtraLayerAttribute | None = None,
    gru_bias_attr: BiasAttribute = None,
    gru_param_attr: ParameterAttribute | None = None,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    gru_layer_attr: ExtraLayerAttribute | None = None,
    naive: bool = False,
) -> LayerOutput:
    """`gru_group` with its input projection."""
    gates = mixed_layer(
        3 * size,
        full_matrix_projection(input, param_attr=mixed_param_attr),
        f"{name}_transform",
        bias_attr=mixed_bias_param_attr,
        layer_attr=mixed_layer_attr,
    )
    options = (gru_bias_attr, gru_param_attr, act, gate_act, gru_layer_attr, naive)
    return gru_group(gates, None, size, name, reverse, *options)
