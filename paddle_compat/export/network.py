"""A whole network as an ONNX model: its inputs, its layers and its outputs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import checker, helper

from paddle_compat.errors import UnsupportError
from paddle_compat.export import crf, dense, detection, features, images, mixed, volumes  # noqa: F401
from paddle_compat.export.context import Context
from paddle_compat.export.groups import layers_of
from paddle_compat.export.nodes import FLOAT, INT, IR_VERSION, OPSET, Nodes
from paddle_compat.export.values import Value
from paddle_compat.feeding.input_types import DataType, InputType, SequenceType

# Past these layers, a tensor need not have a row for each sample.
_CHANGE_ROWS = ("resize", "switch_order", "priorbox", "detection_output", "roi_pool")


def onnx_model(
    model: Any, parameters: Mapping[str, np.ndarray], input_types: Mapping[str, InputType]
) -> Any:
    """`model` is a `ModelConfig` that has only the layers that its outputs need."""
    if sum(each.size for each in model.parameters) * 4 > checker.MAXIMUM_PROTOBUF:
        raise UnsupportError("an ONNX file holds at most 2 GiB; export the weights as .safetensors")
    layers = {layer.name: layer for layer in model.layers}
    g = Nodes(name + end for name in layers for end in ("", ".lengths", ".values"))
    given = {name: _input(layers[name], input_types[name]) for name in model.input_layer_names}
    c = Context(g, model, parameters, {name: _safe(g, name, each) for name, each in given.items()})
    c.export_layers(layers_of(model, None))

    times = {value.lengths: f"{name}.time" for name, value in given.items()}
    types = {layer.type for layer in model.layers}
    batch = None if "roi_pool" in types else "batch"  # Regions and images differ in number.
    inputs = [info for name in given for info in _declared(name, given[name], batch, times)]
    rows = "batch" if types.isdisjoint(_CHANGE_ROWS) else None
    outputs = []
    for name in model.output_layer_names:
        if name not in given:
            _give_out(g, name, c.values[name])
        outputs += _declared(name, c.values[name], rows, times)
    _require_distinct_names({name: c.values[name] for name in (*given, *model.output_layer_names)})
    return helper.make_model(
        helper.make_graph(g.nodes, "network", inputs, outputs, g.initializers),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="paddle-compat",
        producer_version=version("paddle-compat"),
    )


def _require_distinct_names(ends: Mapping[str, Value]) -> None:
    for name, value in ends.items():
        for tensor, is_used in {
            f"{name}.lengths": value.lengths,
            f"{name}.values": value.entries,
        }.items():
            if is_used and tensor in ends:
                raise UnsupportError(
                    f"the layer {tensor!r} cannot be exported: a tensor of {name!r} has that name"
                )


def _input(layer: Any, slot: InputType) -> Value:
    name = layer.name
    if slot.seq_type == SequenceType.SUB_SEQUENCE:
        raise UnsupportError(f"the layer {name!r} cannot be exported: it has nested sequences")
    is_ids = slot.type == DataType.Index
    return Value(
        name,
        layer.size,
        f"{name}.lengths" if slot.seq_type else None,
        is_ids,
        entries=None if is_ids or slot.type == DataType.Dense else f"{name}.values",
        frame=(layer.height, layer.width),
    )


def _safe(g: Nodes, name: str, value: Value) -> Value:
    """Ids on the padding of a sequence are looked up too, and may be anything."""
    g.prefix = name
    if value.lengths and (value.is_ids or value.entries):
        tensor, *entries = value.zero_padded(g)
        return replace(value, tensor=tensor, entries=entries[0] if entries else None)
    return value


def _give_out(g: Nodes, name: str, value: Value) -> None:
    g.prefix = name
    for tensor, own in zip(value.zero_padded(g), (name, f"{name}.values"), strict=False):
        g.name_as(tensor, own)
    if value.lengths:
        g.name_as(value.lengths, f"{name}.lengths")


def _declared(name: str, value: Value, batch: str | None, times: Mapping[Any, str]) -> list[Any]:
    rows = [batch, times.get(value.lengths, f"{name}.time")][: value.row_axes]
    if value.is_ids:
        tensors = [(name, INT, rows + [value.count] * (value.count > 1))]
    elif value.entries:
        shape: list[Any] = [*rows, f"{name}.entries"]
        tensors = [(name, INT, shape), (f"{name}.values", FLOAT, shape)]
    else:
        tensors = [(name, FLOAT, [*rows, value.size])]
    if value.lengths:
        tensors.append((f"{name}.lengths", INT, [batch]))
    return [helper.make_tensor_value_info(*each) for each in tensors]
