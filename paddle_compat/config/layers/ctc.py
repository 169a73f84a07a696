"""Connectionist temporal classification, for labels that are not aligned with the steps."""

from __future__ import annotations

from typing import Any

from paddle_compat.config.attributes import ExtraLayerAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, builds
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.layers.costs import add_cost


def _add_ctc(
    name: str,
    cost_type: str,
    layers: list[LayerOutput],
    size: int | None,
    extra: ExtraLayerAttribute | None,
    **fields: Any,
) -> LayerOutput:
    classes = layers[1].size + 1
    if size not in (None, classes):
        raise ValueError(
            f"{name!r}: size must be {classes}, for the labels and a blank, not {size}"
        )
    return add_cost(name, cost_type, layers, None, extra, size=classes, **fields)


@define("cost")
def ctc_layer(
    input: LayerOutput,
    label: LayerOutput,
    size: int | None = None,
    name: str = AUTO_NAME,
    norm_by_times: bool = False,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The CTC cost of each sequence of probabilities. Their last class is the blank.

    `norm_by_times` divides the gradient, but not the cost, by the number of steps.
    """
    return _add_ctc(name, "ctc", [input, label], size, layer_attr, norm_by_times=norm_by_times)


@builds("ctc")
def _ctc(layer: Draft, norm_by_times: bool = False) -> None:
    layer.inputs(2)
    layer.set(layer.size, norm_by_times=norm_by_times)


@define("cost")
def warp_ctc_layer(
    input: LayerOutput,
    label: LayerOutput,
    size: int | None = None,
    name: str = AUTO_NAME,
    blank: int = 0,
    norm_by_times: bool = False,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """Like `ctc_layer`, but it takes the scores before a softmax, and `blank` names the blank."""
    options = {"blank": blank, "norm_by_times": norm_by_times}
    return _add_ctc(name, "warp_ctc", [input, label], size, layer_attr, **options)


@builds("warp_ctc")
def _warp_ctc(layer: Draft, blank: int = 0, norm_by_times: bool = False) -> None:
    name, scores = layer.name, layer.inputs(2)[0]
    if scores._config.active_type not in ("", "linear"):
        raise ValueError(f"{name!r} applies a softmax itself, so {scores.name!r} must be linear")
    if not 0 <= blank < layer.size:
        raise ValueError(f"{name!r}: blank must be one of its {layer.size} classes, not {blank}")
    layer.set(blank=blank, norm_by_times=norm_by_times)
