"""Recurrent layers. Their input is already projected: they hold only the recurrent weights."""

from __future__ import annotations

from paddle_compat.config import source
from paddle_compat.config.activations import BaseActivation, SigmoidActivation, TanhActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput, Link, add_layer, require_size
from paddle_compat.config.parameters import bias, weights


def _cell_size(name: str, input: LayerOutput, size: int | None, gates: int) -> int:
    if size is not None:
        require_size(name, input, size * gates)
    if input.size % gates:
        raise ValueError(
            f"{name!r} needs the size of {input.name!r} ({input.size}) to be a multiple of {gates}"
        )
    return input.size // gates


def _cell_activation(name: str, act: BaseActivation) -> BaseActivation:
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
    size = _cell_size(name, input, size, gates=4)
    output = add_layer(
        name,
        "lstmemory",
        [Link(input, weights(param_attr, size, size, 4))],
        size,
        layer_attr,
        act=_cell_activation(name, act or TanhActivation()),
        bias=bias(bias_attr, 7 * size),  # four gates, then three peepholes
        reversed=reverse,
        active_gate_type=_cell_activation(name, gate_act or SigmoidActivation()).name,
        active_state_type=_cell_activation(name, state_act or TanhActivation()).name,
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
    size = _cell_size(name, input, size, gates=3)
    output = add_layer(
        name,
        "gated_recurrent",
        [Link(input, weights(param_attr, size, 3 * size))],
        size,
        layer_attr,
        act=_cell_activation(name, act or TanhActivation()),
        bias=bias(bias_attr, 3 * size),
        reversed=reverse,
        active_gate_type=_cell_activation(name, gate_act or SigmoidActivation()).name,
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
        [Link(input, weights(param_attr, input.size, input.size))],
        input.size,
        layer_attr,
        act=act or TanhActivation(),
        bias=bias(bias_attr, input.size),
        reversed=reverse,
    )
    output.reverse = reverse
    return output
