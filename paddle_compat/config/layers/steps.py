"""One step of a GRU or an LSTM, for use in a recurrent group."""

from __future__ import annotations

from paddle_compat.config.activations import BaseActivation, SigmoidActivation, TanhActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, Link, add_layer, builds
from paddle_compat.config.graph import LayerOutput, require_size
from paddle_compat.config.layers.mixed import Term, mixed_layer
from paddle_compat.config.layers.projections import (
    dotmul_operator,
    full_matrix_projection,
    identity_projection,
)
from paddle_compat.config.layers.recurrent import cell_activation
from paddle_compat.config.parameters import BiasOptions, bias_options, options_of


def _check_sizes(layer: Draft, gates: int) -> int:
    input, state = layer.inputs(2)
    require_size(layer.name, state, layer.size)
    require_size(layer.name, input, gates * layer.size)
    return layer.size


@builds("lstm_step")
def _lstm_step(
    layer: Draft,
    active_gate_type: str = "sigmoid",
    active_state_type: str = "sigmoid",
    bias: BiasOptions = True,
) -> None:
    layer.set(active_gate_type=active_gate_type, active_state_type=active_state_type)
    layer.bias(bias, 3 * _check_sizes(layer, gates=4))  # the peepholes


@builds("gru_step")
def _gru_step(layer: Draft, active_gate_type: str = "sigmoid", bias: BiasOptions = True) -> None:
    size = _check_sizes(layer, gates=3)
    layer.set(active_gate_type=active_gate_type)
    layer.weights(0, size, 3 * size)
    layer.bias(bias, 3 * size)


@builds("get_output")
def _get_output(layer: Draft) -> None:
    [input] = layer.inputs(1)
    if not layer.config.inputs[0].input_layer_argument:
        raise ValueError(f"{layer.name!r} needs the input_layer_argument of an output to get")
    layer.set(layer.config.size or input.size)


@define("layer", prefix="lstm_step")
def lstm_step_layer(
    input: LayerOutput,
    state: LayerOutput,
    size: int | None = None,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    gate_act: BaseActivation | None = None,
    state_act: BaseActivation | None = None,
    bias_attr: BiasAttribute = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """An LSTM's output, from the sums for its four gates and from its cell `state`.

    `get_output_layer(result, "state")` is the new cell state. The bias holds the peepholes.
    """
    output = add_layer(
        name,
        "lstm_step",
        [input, state],
        layer_attr,
        size=size or state.size,
        act=cell_activation(name, act or TanhActivation()),
        bias=bias_options(bias_attr),
        active_gate_type=cell_activation(name, gate_act or SigmoidActivation()).name,
        active_state_type=cell_activation(name, state_act or TanhActivation()).name,
    )
    output.outputs = ["default", "state"]
    return output


@define("layer", prefix="gru_step")
def gru_step_layer(
    input: LayerOutput,
    output_mem: LayerOutput,
    size: int | None = None,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    gate_act: BaseActivation | None = None,
    bias_attr: BiasAttribute = None,
    param_attr: ParameterAttribute | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A GRU's output, from its last one and an input that is three times as wide."""
    return add_layer(
        name,
        "gru_step",
        [Link(input, options_of(param_attr)), output_mem],
        layer_attr,
        size=size or output_mem.size,
        act=cell_activation(name, act or TanhActivation()),
        bias=bias_options(bias_attr),
        active_gate_type=cell_activation(name, gate_act or SigmoidActivation()).name,
    )


@define("layer", prefix="gru_step_naive")
def gru_step_naive_layer(
    input: LayerOutput,
    output_mem: LayerOutput,
    size: int | None = None,
    name: str = AUTO_NAME,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    bias_attr: BiasAttribute = None,
    param_attr: ParameterAttribute | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A GRU step made of mixed layers, so that dropout and error clipping reach its gates."""
    width = size or output_mem.size
    require_size(name, input, 3 * width)
    if isinstance(bias_attr, ParameterAttribute) and "parameter_name" in bias_attr.attr:
        raise ValueError(f"{name!r} has three biases, so its bias_attr cannot have a name")
    bias = True if bias_attr is None else bias_attr

    def gate(title: str, index: int, state: LayerOutput, act: BaseActivation) -> LayerOutput:
        terms = [
            identity_projection(input, index * width, width),
            full_matrix_projection(state, param_attr=param_attr),
        ]
        return mixed_layer(width, terms, f"{name}_{title}", act, bias, layer_attr)

    update = gate("update", 0, output_mem, gate_act or SigmoidActivation())
    reset = gate("reset", 1, output_mem, gate_act or SigmoidActivation())
    kept = mixed_layer(input=dotmul_operator(output_mem, reset), name=f"{name}_reset_output")
    candidate = gate("output_candidate", 2, kept, act or TanhActivation())
    terms: list[Term] = [
        identity_projection(output_mem),
        dotmul_operator(output_mem, update, scale=-1.0),
        dotmul_operator(candidate, update),
    ]
    return mixed_layer(input=terms, name=name)


@define("layer")
def get_output_layer(
    input: LayerOutput,
    arg_name: str,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A further output of a layer that has several, such as the "state" of `lstm_step_layer`."""
    if arg_name not in input.outputs:
        raise ValueError(
            f"{name!r}: {input.name!r} has no output {arg_name!r}; it has {input.outputs}"
        )
    return add_layer(name, "get_output", [Link(input, argument=arg_name)], layer_attr)
