"""Recurrent layers. Their input is already projected: they hold only the recurrent weights."""

from __future__ import annotations

from collections.abc import Sequence

from paddle_compat.config import source
from paddle_compat.config.activations import BaseActivation, SigmoidActivation, TanhActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, Link, add_layer, builds
from paddle_compat.config.graph import LayerOutput, require_size
from paddle_compat.config.parameters import (
    BiasOptions,
    bias_options,
    options_of,
)


def _cell_size(layer: Draft, gates: int) -> int:
    [input] = layer.inputs(1)
    if layer.config.size:
        require_size(layer.name, input, layer.size * gates)
    if input.size % gates:
        raise ValueError(
            f"{layer.name!r} needs the size of {input.name!r} ({input.size}) "
            f"to be a multiple of {gates}"
        )
    return input.size // gates


@builds("lstmemory")
def _lstm(
    layer: Draft,
    reversed: bool = False,
    active_gate_type: str = "sigmoid",
    active_state_type: str = "sigmoid",
    bias: BiasOptions = True,
) -> None:
    size = _cell_size(layer, gates=4)
    layer.set(size, reversed=reversed)
    layer.set(active_gate_type=active_gate_type, active_state_type=active_state_type)
    layer.weights(0, size, size, 4)
    layer.bias(bias, 7 * size)  # four gates, then three peepholes


@builds("gated_recurrent")
def _gru(
    layer: Draft,
    reversed: bool = False,
    active_gate_type: str = "sigmoid",
    bias: BiasOptions = True,
) -> None:
    size = _cell_size(layer, gates=3)
    layer.set(size, reversed=reversed, active_gate_type=active_gate_type)
    layer.weights(0, size, 3 * size)
    layer.bias(bias, 3 * size)


@builds("recurrent")
def _recurrent(layer: Draft, reversed: bool = False, bias: BiasOptions = True) -> None:
    size = _cell_size(layer, gates=1)
    layer.set(size, reversed=reversed)
    layer.weights(0, size, size)
    layer.bias(bias, size)


@builds("mdlstmemory")
def _grid_lstm(
    layer: Draft,
    directions: Sequence[bool],
    active_gate_type: str = "sigmoid",
    active_state_type: str = "sigmoid",
    bias: BiasOptions = True,
) -> None:
    """`directions` says for each axis whether it is scanned forward."""
    gates = 3 + len(directions)
    size = _cell_size(layer, gates)
    layer.set(size, directions=directions)
    layer.set(active_gate_type=active_gate_type, active_state_type=active_state_type)
    layer.weights(0, size, size, gates)
    layer.bias(bias, (2 * gates - 1) * size)  # the gates, then a peephole for all but the first


def cell_activation(name: str, act: BaseActivation) -> BaseActivation:
    if act.name and not act.support_hppl:
        source.refuse(f"the activation {act} in the gated cell {name!r}")
    return act


@define("layer")
def lstmemory(
    input: LayerOutput,
    name: str = AUTO_NAME,
    size: int | None = None,
    reverse: bool = False,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    state_act: BaseActivation | None = None,
    bias_attr: BiasAttribute = None,
    param_attr: ParameterAttribute | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
    *,
    drop_rate: float | None = None,
) -> LayerOutput:
    """An LSTM with peepholes. Its input is four times as wide as its output."""
    if drop_rate is not None:
        others = layer_attr.attr if layer_attr else {}
        layer_attr = ExtraLayerAttribute(**{**others, "drop_rate": drop_rate})
    output = add_layer(
        name,
        "lstmemory",
        [Link(input, options_of(param_attr))],
        layer_attr,
        size=size,
        act=cell_activation(name, act or TanhActivation()),
        bias=bias_options(bias_attr),
        reversed=reverse,
        active_gate_type=cell_activation(name, gate_act or SigmoidActivation()).name,
        active_state_type=cell_activation(name, state_act or TanhActivation()).name,
    )
    output.reverse = reverse
    return output


@define("layer", prefix="gru")
def grumemory(
    input: LayerOutput,
    size: int | None = None,
    name: str = AUTO_NAME,
    reverse: bool = False,
    act: BaseActivation | None = None,
    gate_act: BaseActivation | None = None,
    bias_attr: BiasAttribute = None,
    param_attr: ParameterAttribute | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A gated recurrent unit. Its input is three times as wide as its output."""
    output = add_layer(
        name,
        "gated_recurrent",
        [Link(input, options_of(param_attr))],
        layer_attr,
        size=size,
        act=cell_activation(name, act or TanhActivation()),
        bias=bias_options(bias_attr),
        reversed=reverse,
        active_gate_type=cell_activation(name, gate_act or SigmoidActivation()).name,
    )
    output.reverse = reverse
    return output


@define("layer")
def recurrent_layer(
    input: LayerOutput,
    act: BaseActivation | None = None,
    bias_attr: BiasAttribute = None,
    param_attr: ParameterAttribute | None = None,
    name: str = AUTO_NAME,
    reverse: bool = False,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """`h[t] = act(x[t] + h[t - 1] W + b)`."""
    output = add_layer(
        name,
        "recurrent",
        [Link(input, options_of(param_attr))],
        layer_attr,
        act=act or TanhActivation(),
        bias=bias_options(bias_attr),
        reversed=reverse,
    )
    output.reverse = reverse
    return output
