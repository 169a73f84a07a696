"""Arithmetic on layers: the operators of `LayerOutput`, and `exp(layer)` with its relatives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle_compat.config import activations, source
from paddle_compat.config.calls import AUTO_NAME, checked
from paddle_compat.config.graph import ARITHMETIC, LayerOutput
from paddle_compat.config.layers.elementwise import scaling_layer, slope_intercept_layer
from paddle_compat.config.layers.mixed import mixed_layer
from paddle_compat.config.layers.projections import identity_projection
from paddle_compat.config.layers.shapes import repeat_layer
from paddle_compat.config.values import is_number

__all__ = [
    "abs",
    "exp",
    "log",
    "reciprocal",
    "relu",
    "sigmoid",
    "softmax",
    "sqrt",
    "square",
    "tanh",
]


def _function(title: str, activation: type) -> Callable[..., LayerOutput]:
    def apply(input: LayerOutput, name: str = AUTO_NAME) -> LayerOutput:
        return mixed_layer(input=identity_projection(input), name=name, act=activation())

    apply.__name__ = apply.__qualname__ = title
    apply.__doc__ = activation.__doc__
    return checked(apply)


abs = _function("abs", activations.AbsActivation)
exp = _function("exp", activations.ExpActivation)
log = _function("log", activations.LogActivation)
reciprocal = _function("reciprocal", activations.ReciprocalActivation)
relu = _function("relu", activations.ReluActivation)
sigmoid = _function("sigmoid", activations.SigmoidActivation)
softmax = _function("softmax", activations.SoftmaxActivation)
sqrt = _function("sqrt", activations.SqrtActivation)
square = _function("square", activations.SquareActivation)
tanh = _function("tanh", activations.TanhActivation)


def _other_layer(other: object) -> LayerOutput:
    if not isinstance(other, LayerOutput):
        raise TypeError(f"a layer combines with a layer or a number, not {other!r}")
    return other


def add(layer: LayerOutput, other: Any) -> LayerOutput:
    if is_number(other):
        return slope_intercept_layer(layer, intercept=other)
    other = _other_layer(other)
    if layer.size != other.size:
        if layer.size == 1:
            layer, other = other, layer
        if other.size != 1:
            raise ValueError(f"{layer} and {other} cannot be added: neither has size 1")
        other = repeat_layer(other, layer.size)
    return mixed_layer(input=[identity_projection(layer), identity_projection(other)])


def subtract(layer: LayerOutput, other: Any) -> LayerOutput:
    if is_number(other):
        # Saved models were trained with this fault, and need it to give their results.
        source.warn(f"`layer - {other}` adds, as in PaddlePaddle; write `layer + {-other}` instead")
        return add(layer, other)
    return add(layer, -_other_layer(other))


def multiply(layer: LayerOutput, other: Any) -> LayerOutput:
    if is_number(other):
        return slope_intercept_layer(layer, slope=other)
    other = _other_layer(other)
    if layer.size == 1:
        return scaling_layer(other, weight=layer)
    if other.size == 1:
        return scaling_layer(layer, weight=other)
    raise ValueError(f"{layer} * {other} needs one of them to have size 1; see dotmul_operator")


ARITHMETIC.update({"+": add, "-": subtract, "*": multiply})
