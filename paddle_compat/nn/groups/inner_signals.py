"""The outputs of layers inside groups, for a caller who asks after the batch has run."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from paddle_compat.constants import PASS_GC
from paddle_compat.nn.graph import Graph, build_layers
from paddle_compat.nn.groups.nesting import nest
from paddle_compat.nn.groups.recurrent import Unrolled
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal
from paddle_compat.nn.weights import Weights


def inner_signal(model: Any, weights: Iterable[Weights], run: Run, name: str) -> Signal | None:
    """A batch whose samples are the steps. None if no group has such a layer."""
    if not any(name in part.layer_names for part in model.sub_models if part.name != "root"):
        return None
    for signal in run.signals.values():
        if isinstance(signal.saved, Unrolled) and signal.saved.has(name):
            return signal.saved.steps(name)
    # It was fused into another layer, or lies deeper, or was dropped as a search went on.
    layers = build_layers(nest(model, [name]), {each.name: each for each in weights})
    if name not in layers:
        return None
    again = run.child()
    if run.training:
        again.pass_type = PASS_GC  # as in training, but batch norm keeps its statistics
    Graph([layers[layers[name].input_names[0]], layers[name]]).forward(again, run.signals)
    return again.signals[name]
