"""The layers, costs and projections, without the suffix `_layer`: `fc`, `img_conv`..."""

from __future__ import annotations

from typing import Any

from paddle_compat.config import messages
from paddle_compat.config.builder import current
from paddle_compat.config.graph import LayerOutput, Layers, layer_list, layers_behind
from paddle_compat.config.layers.dense import data_layer
from paddle_compat.feeding.input_types import InputType
from paddle_compat.legacy.v2._views import view

_IRREGULAR_NAMES = {
    "maxid_layer": "max_id",
    "cross_entropy": "cross_entropy_cost",
    "cross_entropy_with_selfnorm": "cross_entropy_with_selfnorm_cost",
    "multi_binary_label_cross_entropy": "multi_binary_label_cross_entropy_cost",
}

__getattr__, __dir__ = view(
    "layer",
    ["layer", "cost", "projection", "layer option"],
    lambda name: _IRREGULAR_NAMES.get(name, name.removesuffix("_layer")),
    own=["data", "get_layer", "parse_network"],
)


def data(name: str, type: InputType, **options: Any) -> LayerOutput:
    """An input of the given type, such as `dense_vector(784)`. An image may give its `height` and
    `width`. The same call again gives the same layer, so that two networks can share it.
    """
    if not isinstance(type, InputType):
        raise TypeError(f"data layer {name!r} needs a type such as dense_vector(784), not {type!r}")
    declaration = (type.dim, type.seq_type, type.type, options)
    existing = get_layer(name)
    if existing is not None and vars(existing).get("_declaration") == declaration:
        return existing
    layer = data_layer(name, type.dim, **options)
    # Release 0.10 called it `type`, and 0.11 `data_type`.
    vars(layer).update(type=type, data_type=type, _declaration=declaration)
    return layer


def get_layer(name: str) -> LayerOutput | None:
    layer: LayerOutput | None = current().layer_outputs.get(name)
    return layer


def parse_network(
    output_layers: Layers, extra_layers: Layers | None = None
) -> messages.ModelConfig:
    """The network that computes `output_layers` and `extra_layers`, and gives out the first.

    Its slots are its data layers, in the order in which they were made.
    """
    outputs = layer_list("parse_network", output_layers)
    ends = outputs + (layer_list("parse_network", extra_layers) if extra_layers else [])
    builder = outputs[0]._builder
    if any(layer._builder is not builder for layer in ends):
        raise ValueError("parse_network was given layers that belong to different configs")

    kept = layers_behind(builder, [layer._config.name for layer in ends])
    # Nothing reads a print layer, so it comes along with the layers that it prints.
    for name, layer in builder.layers.items():
        if layer.type == "print" and all(each.input_layer_name in kept for each in layer.inputs):
            kept.add(name)
    # What a group generates is also held by a data layer.
    fed = kept - {link.link_name for part in builder.sub_models for link in part.out_links}
    slots = [name for name, each in builder.layers.items() if name in fed and each.type == "data"]
    return builder.model_config(kept, slots, [layer.name for layer in outputs])
