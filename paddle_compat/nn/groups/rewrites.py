"""Rewrites of a step that give the same results with less work in the loop."""

from __future__ import annotations

import copy
from typing import Any

from paddle_compat.nn.groups.nesting import names_read, new_layer, projected
from paddle_compat.nn.groups.step import STEPS, Stage, StepLayers

_PRODUCTS = ("fc", "trans_fc", "table")


def speed_up(step: StepLayers) -> None:
    for name in list(step.configs):
        if name in step.configs:  # A fused LSTM takes later layers with it.
            _fuse_attention(step, name)
            _fuse_cell(step, name)
    stages = step.stages()
    for name in [name for name, stage in stages.items() if stage is Stage.LOOP]:
        _move_products_out(step, name, stages)


def _is_bare(config: Any, activation: str = "") -> bool:
    """Whether nothing follows the layer's own work but this activation."""
    extras = config.drop_rate or config.error_clipping_threshold
    return not extras and config.active_type.replace("linear", "") == activation


def _sole_input(step: StepLayers, name: str, kind: str, activation: str = "") -> Any:
    """The config called `name`, if it is a plain layer of this kind that only one layer reads."""
    config = step.configs[name]
    fits = config.type == kind and _is_bare(config, activation) and not config.bias_parameter_name
    return config if fits and step.readers()[name] == 1 else None


def _rewired(config: Any, kind: str, inputs: list[str]) -> Any:
    """A copy of another type. Its first input keeps its parameter."""
    result = copy.copy(config)
    result.type = kind
    del result.inputs[1:]
    result.inputs[0].input_layer_name = inputs[0]
    for name in inputs[1:]:
        result.inputs.add(input_layer_name=name)
    return result


def _queries_and_keys(step: StepLayers, pair: list[str]) -> tuple[str, list[str]] | None:
    """If one of two layers only repeats a query: its name, and the inputs of a scoring layer."""
    for repeated, keys in (pair, pair[::-1]) if len(pair) == 2 else ():
        expand = _sole_input(step, repeated, "expand")
        if expand and expand.trans_type == "non-seq" and len(expand.inputs) == 2:
            queries, pattern = names_read(expand)
            return repeated, [queries, keys, pattern]
    return None


def _fuse_attention(step: StepLayers, name: str) -> None:
    """Attention makes four temporary copies of the whole sequence at every step. Make none."""
    config = step.configs[name]
    inputs = names_read(config)
    if config.type == "average" and config.average_strategy == "sum" and len(inputs) == 1:
        is_whole = config.trans_type == "non-seq" and config.seq_pool_stride <= 0
        scaling = is_whole and _sole_input(step, inputs[0], "scaling")
        if scaling and len(scaling.inputs) == 2:
            step.replace(name, _rewired(config, "weighted_sum", names_read(scaling)))
            step.replace(scaling.name)
    elif config.type == "dot_prod" and (found := _queries_and_keys(step, inputs)):
        step.replace(name, _rewired(config, "dot_scores", found[1]))
        step.replace(found[0])
    elif config.type == "fc" and config.size == 1 and len(inputs) == 1:
        mixed = _sole_input(step, inputs[0], "mixed", "tanh")
        is_sum = mixed and all(each.proj_conf.type == "identity" for each in mixed.inputs)
        if is_sum and (found := _queries_and_keys(step, names_read(mixed))):
            step.replace(name, _rewired(config, "additive_scores", found[1]))
            step.replace(mixed.name)
            step.replace(found[0])


def _is_private_memory(step: StepLayers, name: str, source: str) -> bool:
    """Whether `name` is a memory of `source` that starts from zeros, and has only one reader."""
    memory = step.memories.get(name)
    if memory is None or memory.source != source or step.readers()[name] != 1:
        return False
    boot = step.configs[memory.boot]
    return boot.type == "boot" and not boot.bias_parameter_name and not boot.HasField("bos_id")


def _drop_memory(step: StepLayers, name: str) -> None:
    step.replace(name)
    step.replace(step.memories.pop(name).boot)


def _fuse_cell(step: StepLayers, name: str) -> None:
    """A GRU or LSTM step whose memories are its own affair becomes the layer that loops itself."""
    config = step.configs[name]
    if step.is_generating or len(config.inputs) != 2:
        return
    gates, state = names_read(config)
    if config.type == "gru_step" and _is_private_memory(step, state, name):
        if step.stages()[gates] <= Stage.BEFORE:
            _replace_by_loop(step, config, "gated_recurrent", gates, config.inputs[0])
            _drop_memory(step, state)
    elif config.type == "lstm_step" and state in step.memories:
        _fuse_lstm(step, config, step.configs[gates], state)


def _fuse_lstm(step: StepLayers, config: Any, gates: Any, state: str) -> None:
    cell, readers, stages = step.configs[step.memories[state].source], step.readers(), step.stages()
    terms = _as_mixed(gates)
    if terms is None or not _is_bare(gates) or not _is_private_memory(step, state, cell.name):
        return
    if cell.type != "get_output" or names_read(cell) != [config.name]:
        return
    looped = [each for each in terms.inputs if stages[each.input_layer_name] > Stage.BEFORE]
    further = [each for each in step.configs.values() if each.type == "get_output"]
    if (
        (len(looped), readers[gates.name], readers[cell.name]) != (1, 1, 1)
        or len(terms.inputs) < 2
        or looped[0].proj_conf.type != "fc"
        or not _is_private_memory(step, looped[0].input_layer_name, config.name)
        or sum(names_read(each) == [config.name] for each in further) > 1
    ):
        return
    recurrent = copy.copy(looped[0])
    terms.inputs.remove(recurrent)
    only = terms.inputs[0]
    if (
        len(terms.inputs) == 1
        and only.proj_conf.type == "identity"
        and not gates.bias_parameter_name
    ):
        step.replace(gates.name)
        source = only.input_layer_name
    else:
        source = terms.name = f"{gates.name}+inputs"
        step.replace(gates.name, terms)
    _replace_by_loop(step, config, "peephole_lstm", source, recurrent)
    step.replace(cell.name)
    _drop_memory(step, state)
    _drop_memory(step, recurrent.input_layer_name)


def _replace_by_loop(step: StepLayers, config: Any, kind: str, gates: str, recurrent: Any) -> None:
    name = config.name
    sequences = new_layer(f"{name}+sequences", "recut", [gates, STEPS])
    loop = _rewired(config, kind, [sequences.name])
    loop.name, loop.reversed = f"{name}+loop", step.reverse
    loop.inputs[0].input_parameter_name = recurrent.input_parameter_name
    step.replace(
        name, sequences, loop, new_layer(name, "recut", [loop.name, gates], size=loop.size)
    )


def _as_mixed(config: Any, sizes: dict[str, Any] | None = None) -> Any:
    """A copy of the layer as a plain sum of projections, if it is one."""
    if config.type == "mixed":
        is_plain = not config.operator_confs and not any(
            each.proj_conf.HasField("conv_conf") for each in config.inputs
        )
        return copy.copy(config) if is_plain else None
    if config.type != "fc" or sizes is None:
        return None
    mixed = copy.copy(config)
    mixed.type = "mixed"
    for each in mixed.inputs:
        name = each.input_layer_name
        each.MergeFrom(projected(name, "fc", sizes[name].size, config.size))
    return mixed


def _move_products_out(step: StepLayers, name: str, stages: dict[str, Stage]) -> None:
    """In `x W + memory U`, find `x W` for all steps before the loop."""
    mixed = _as_mixed(step.configs[name], step.configs)
    moved = []
    for stage in (Stage.STATIC, Stage.BEFORE) if mixed else ():
        places = [
            index
            for index, each in enumerate(mixed.inputs)
            if stages.get(each.input_layer_name) is stage and each.proj_conf.type in _PRODUCTS
        ]
        if not places:
            continue
        early = new_layer(f"{name}+{stage.name.lower()}", "mixed", [], size=mixed.size)
        early.inputs.extend(mixed.inputs[index] for index in places)
        mixed.inputs[places[0]].CopyFrom(projected(early.name, "identity", mixed.size, mixed.size))
        for index in reversed(places[1:]):
            del mixed.inputs[index]
        moved.append(early)
    if moved:
        step.replace(name, *moved, mixed)
