"""The activations, with the bounds of `swig/kernels/activation_math.h`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from paddle_compat.export.nodes import Nodes
from paddle_compat.export.values import Refusal, Value

LOWEST = float(np.finfo(np.float32).min)

_ELEMENTWISE: dict[str, Callable[[Nodes, str], str]] = {
    "": lambda g, x: x,
    "linear": lambda g, x: x,
    # A runtime's own Sigmoid may round small results to 0, which the legacy one never gives.
    "sigmoid": lambda g, x: g.Reciprocal(g.Add(g.Exp(g.Neg(g.Clip(x, -40.0, 13.0))), 1.0)),
    "tanh": lambda g, x: g.Tanh(x),
    "relu": lambda g, x: g.Relu(x),
    "brelu": lambda g, x: g.Clip(x, 0.0, 24.0),
    "stanh": lambda g, x: g.Mul(g.Tanh(g.Mul(x, 2 / 3)), 1.7159),
    "softrelu": lambda g, x: g.Softplus(g.Clip(x, -40.0, 40.0)),
    "softsign": lambda g, x: g.Softsign(x),
    "exponential": lambda g, x: g.Exp(x),
    "reciprocal": lambda g, x: g.Reciprocal(x),
    "sqrt": lambda g, x: g.Sqrt(x),
    "abs": lambda g, x: g.Abs(x),
    "square": lambda g, x: g.Mul(x, x),
    "log": lambda g, x: g.Log(x),
}


def activate(g: Nodes, x: str, name: str) -> str:
    """Any activation that needs only the row."""
    if name == "softmax":
        return g.Softmax(_floored(g, x, -1), axis=-1)
    if name not in _ELEMENTWISE:
        raise Refusal(f"the activation {name!r} has no place here")
    return _ELEMENTWISE[name](g, x)


def _floored(g: Nodes, x: str, axis: int) -> str:
    """The floor keeps a probability above 0, and so its logarithm finite."""
    return g.Max(g.Sub(x, g.reduce("Max", x, axis)), -64.0)


def activated(g: Nodes, value: Value, name: str) -> Value:
    if name in _ELEMENTWISE:
        return replace(value, tensor=activate(g, value.tensor, name))
    if name != "sequence_softmax":
        return replace(value, tensor=activate(g, value.dense(g), name), planes=None)
    mask = value.mask(g)
    scores = _floored(g, g.Where(mask, value.dense(g), LOWEST), 1)
    return replace(value, tensor=g.Softmax(g.Where(mask, scores, LOWEST), axis=1))
