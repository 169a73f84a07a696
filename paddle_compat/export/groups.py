"""The exporter of a recurrent group: its layers become the body of a `Scan`."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from paddle_compat.export.activations import activate
from paddle_compat.export.context import Context, exports
from paddle_compat.export.nodes import Nodes, Typed
from paddle_compat.export.recurrent import for_each_sample, over_time
from paddle_compat.export.values import Refusal, Value


def layers_of(model: Any, group: Any | None) -> list[Any]:
    """The layers of a group's step or, for None, those outside every group."""
    if group is not None:
        names = set(group.layer_names)
        return [layer for layer in model.layers if layer.name in names]
    groups = [each for each in model.sub_models if each.is_recurrent_layer_group]
    inside = {name for each in groups for name in each.layer_names}
    return [layer for layer in model.layers if layer.name not in inside]


def _tensors(g: Nodes, values: Iterable[Value]) -> list[Typed]:
    return [tensor for value in values for tensor in value.tensors(g)]


def _held_in(names: Iterator[str], value: Value, lengths: str | None) -> Value:
    """A value of the same kind, in the next of these tensors."""
    tensor, entries = next(names), value.entries and next(names)
    return replace(value, tensor=tensor, entries=entries, lengths=lengths, planes=None, others={})


def _boot(c: Context, memory: Any, pattern: Value) -> Value:
    g = c.g
    [size] = (layer.size for layer in c.model.layers if layer.name == memory.link_name)
    if memory.boot_layer_name:
        return c.values[memory.boot_layer_name]
    if memory.HasField("boot_with_const_id"):
        ids = g.Expand(memory.boot_with_const_id, g.sides(pattern.tensor, 1))
        return Value(ids, size, is_ids=True)
    row: np.ndarray | str = np.zeros(size)
    if name := memory.boot_bias_parameter_name:
        row = activate(g, g.constant(c.parameters[name], name), memory.boot_bias_active_type)
    return Value(for_each_sample(g, row, pattern), size)


@exports("recurrent_layer_group")
def _group(c: Context) -> None:
    g = c.g
    [group] = (each for each in c.model.sub_models if each.name == c.config.name)
    if group.HasField("generator"):
        raise Refusal("it generates sequences with a beam search")
    arriving = {link.link_name: c.values[link.layer_name] for link in group.in_links}
    stepped = {name: value for name, value in arriving.items() if value.lengths}
    if not stepped:
        raise Refusal("none of its inputs is a sequence; check the input types")
    pattern = next(iter(stepped.values()))
    stepped = {name: value.padded_like(g, pattern) for name, value in stepped.items()}
    boots = {memory.link_name: _boot(c, memory, pattern) for memory in group.memories}
    # A static input is a memory of itself, so it needs no state.
    changing = [memory for memory in group.memories if memory.layer_name != memory.link_name]
    outputs: list[Value] = []

    def step(states: list[str], rows: list[str]) -> tuple[Sequence[str], list[Typed]]:
        own, state_names, row_names = {**arriving, **boots}, iter(states), iter(rows)
        own.update({name: _held_in(row_names, value, None) for name, value in stepped.items()})
        for memory in changing:
            boot = boots[memory.link_name]
            own[memory.link_name] = _held_in(state_names, boot, boot.lengths)
        inner = replace(c, values=ChainMap(own, c.values), is_in_step=True)
        inner.export_layers(layers_of(c.model, group))
        for memory in changing:
            _check_memory(memory, boots[memory.link_name], own[memory.layer_name])
        outputs.extend(own[link.layer_name] for link in group.out_links)
        if any(each.lengths for each in outputs):
            raise Refusal("each step gives a sequence, so its output has sub-sequences")
        after = _tensors(g, (own[memory.layer_name] for memory in changing))
        return [each.name for each in after], _tensors(g, outputs)

    states = _tensors(g, (boots[memory.link_name] for memory in changing))
    sequences = _tensors(g, stepped.values())
    names = iter(over_time(g, step, states, sequences, pattern, group.reversed))
    for link, value in zip(group.out_links, outputs, strict=True):
        c.values[link.link_name] = _held_in(names, value, pattern.lengths)


def _check_memory(memory: Any, before: Value, after: Value) -> None:
    """The state of a `Scan` keeps its type and its shape."""
    kinds = [(v.lengths, v.is_ids, v.count, v.entries is None) for v in (before, after)]
    if kinds[0] != kinds[1]:
        raise Refusal(f"its memory {memory.link_name!r} changes its kind or length between steps")
