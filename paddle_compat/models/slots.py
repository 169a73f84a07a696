"""The input types of a network, which a `ModelConfig` does not hold."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from paddle_compat.feeding.input_types import DataType, InputType, spelling
from paddle_compat.feeding.schema import InputTypes, Schema
from paddle_compat.models.pruning import data_layer_names

Slots = dict[str, InputType]

# The inputs that are ids, by the type of the layer that reads them.
_ID_INPUTS = {"multiplex": (0,), "eos_id": (0,), "subseq": (1, 2)} | dict.fromkeys(
    ("multi-class-cross-entropy", "multi_class_cross_entropy_with_selfnorm", "crf", "ctc"), (1,)
)
_POOLINGS = ("average", "max", "seqlastins")
_ON_SEQUENCES = (
    *("recurrent", "lstmemory", "gated_recurrent", "row_conv", "seqconcat", "seqreshape"),
    *("crf", "crf_decoding", "ctc", "warp_ctc", "subseq", "seq_slice", "kmax_seq_score"),
    "lambda_cost",
)
_DEEPEST = 2


def by_name(input_types: InputTypes, whole: Any, part: Any) -> Slots:
    """The types of the slots of `part`, which was cut from the network `whole`.

    A list has a type for each slot of either network.
    """
    every, needed = data_layer_names(whole), list(part.input_layer_names)
    types = Schema(input_types).types
    if isinstance(input_types, Mapping):
        named = dict(zip(input_types, types, strict=True))
    elif len(types) == len(needed):
        named = dict(zip(needed, types, strict=True))
    elif len(types) >= len(whole.input_layer_names):
        named = dict(zip(every, types, strict=False))
    else:
        raise ValueError(f"there are {len(types)} input types, for the data layers {every}")
    sizes = {layer.name: layer.size for layer in part.layers}
    for name in needed:
        if name not in named:
            raise ValueError(f"the data layer {name!r} has no input type; {[*named]} have one")
        if named[name].type != DataType.Index and named[name].dim != sizes[name]:
            raise ValueError(
                f"the data layer {name!r} has size {sizes[name]}, "
                f"but its input type is {spelling(named[name])}"
            )
    return {name: named[name] for name in needed}


def implied(model: Any) -> Slots:
    """The plainest types that the layers allow: dense vectors, or ids and sequences if need be."""
    ids, depths = _read_as_ids(model), _depths(model)
    sizes = {layer.name: layer.size for layer in model.layers}
    return {
        name: InputType(
            sizes[name], depths[name], DataType.Index if name in ids else DataType.Dense
        )
        for name in data_layer_names(model)
    }


def _read_as_ids(model: Any) -> set[str]:
    names = {
        link.input_layer_name
        for layer in model.layers
        for index, link in enumerate(layer.inputs)
        if link.proj_conf.type == "table" or index in _ID_INPUTS.get(layer.type, ())
    }
    for group in reversed(model.sub_models):  # Inner groups come later, and pass it outwards.
        names |= {link.layer_name for link in group.in_links if link.link_name in names}
        names |= {each.boot_layer_name for each in group.memories if each.link_name in names}
    return names


def _depths(model: Any) -> dict[str, int]:
    """How deeply each layer's rows must be nested: 0 for none, 1 for sequences, 2 for theirs."""
    depths = dict.fromkeys((layer.name for layer in model.layers), 0)
    rules = list(_depth_rules(model))
    changed = True
    while changed:
        changed = False
        for name, other, more in (*rules, *reversed(rules)):
            least = min(depths.get(other, 0) + more, _DEEPEST)
            if name in depths and depths[name] < least:
                depths[name], changed = least, True
    return depths


def _depth_rules(model: Any) -> Iterator[tuple[str, str, int]]:
    """Each `(a, b, n)` says that layer `a` is at least `n` deeper than `b`, or than nothing."""
    for layer in model.layers:
        on_inner = int(layer.trans_type == "seq")
        for index, link in enumerate(layer.inputs):
            source = link.input_layer_name
            if layer.type in _POOLINGS:
                yield source, "", 1 + on_inner
                yield layer.name, "", int(on_inner or layer.seq_pool_stride > 0)
            elif layer.type == "sub_nested_seq":
                yield layer.name if index else source, "", 2
            elif layer.type == "blockexpand":
                yield layer.name, "", 1
            elif layer.type == "expand" and index == 0:
                yield source, "", on_inner
                yield layer.name, "", 1 + on_inner
            elif index == 0 or layer.type not in ("seq_slice", "crf", "ctc", "warp_ctc"):
                yield from ((source, layer.name, 0), (layer.name, source, 0))
            if layer.type in _ON_SEQUENCES or link.proj_conf.type == "context":
                yield layer.name, "", 1
    for group in model.sub_models:
        for link in group.in_links:
            yield link.layer_name, link.link_name, 1
        for link in group.out_links:
            yield link.link_name, link.layer_name, 1
        for memory in group.memories:
            yield memory.boot_layer_name, memory.link_name, 0
