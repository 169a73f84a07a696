"""Cuts a network down to the part that makes its predictions."""

from __future__ import annotations

import copy
import difflib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, MutableSequence
from typing import Any

from paddle_compat.config.flatten import flattened
from paddle_compat.config.graph import walk

# How many of a cost's first inputs are the predictions that it scores.
_SCORED_INPUTS = {
    "multi-class-cross-entropy": 1,
    "multi_class_cross_entropy_with_selfnorm": 1,
    "soft_binary_class_cross_entropy": 1,
    "multi_binary_label_cross_entropy": 1,
    "square_error": 1,
    "smooth_l1": 1,
    "huber": 1,
    "huber_classification": 1,
    "huber_regression": 1,
    "sum_cost": 1,
    "lambda_cost": 1,
    "ctc": 1,
    "warp_ctc": 1,
    "auc-validation": 1,
    "pnpair-validation": 1,
    "rank-cost": 2,
}
# These predict and score in one, so no layer has their prediction.
_OPAQUE_COSTS = ("nce", "hsigmoid", "multibox_loss", "cross_entropy_over_beam")


def pruned(model: Any, outputs: str | Iterable[str] | None = None) -> Any:
    """A copy of a `ModelConfig` with only what the layers `outputs` need, and no evaluators.

    By default those are its own outputs, each cost replaced by the prediction that it scores.
    """
    model = copy.deepcopy(flattened(model))
    layers = {layer.name: layer for layer in model.layers}
    if outputs is None:
        names = [each for name in model.output_layer_names for each in _scored(name, layers, model)]
    else:
        names = [outputs] if isinstance(outputs, str) else list(outputs)
    names = list(dict.fromkeys(names))
    groups = {each.name for each in model.sub_models if each.is_recurrent_layer_group}
    _check_outputs(names, [name for name in layers if name not in groups])
    for name in names:
        if layers[name].type == "crf_decoding":
            del layers[name].inputs[1:]  # With labels, it would also mark its mistakes.
        _give_out(model, layers[name])
    _keep_layers(model, set(walk(names, _reads(model).__getitem__)))
    model.output_layer_names[:] = names
    for root in model.sub_models[:1]:
        root.input_layer_names[:] = model.input_layer_names
        root.output_layer_names[:] = names
    return model


def _check_outputs(names: list[str], layers: Collection[str]) -> None:
    if not names:
        raise ValueError("the network has no output: name the layers to predict with")
    for name in names:
        if name not in layers:
            alike = ", ".join(map(repr, difflib.get_close_matches(str(name), layers, 12, 0)))
            raise ValueError(f"the network has no layer {name!r}; the nearest names are {alike}")


def _scored(name: str, layers: dict[str, Any], model: Any) -> list[str]:
    """The layers that stand in for an output. It may change `model` to make them."""
    if (layer := layers.get(name)) is None:
        return [name]
    if layer.type in _OPAQUE_COSTS:
        raise ValueError(
            f"the output {name!r} is a cost of the type {layer.type}, which has no prediction "
            "apart from it: name the layers to predict with"
        )
    if layer.type == "crf":
        return [_decoding_of(layer, layers.values())]
    if layer.type in _SCORED_INPUTS:
        scored = layer.inputs[: _SCORED_INPUTS[layer.type]]  # A `sum_cost` may sum another cost.
        return [each for link in scored for each in _scored(link.input_layer_name, layers, model)]
    for link in (link for group in model.sub_models for link in group.out_links):
        if link.link_name == name:  # A group gives out its step's cost: let it give the prediction.
            link.layer_name = _scored(link.layer_name, layers, model)[0]
            layer.size = layers[link.layer_name].size
    return [name]


def _give_out(model: Any, layer: Any) -> None:
    """If a layer lies in a group, let its name stand for all its steps, outside every group."""
    name = layer.name
    homes = {each: part for part in model.sub_models for each in part.layer_names}
    group = homes.get(name)
    while group is not None and group.is_recurrent_layer_group:
        _rename(model, name, inner := f"{name}+{group.name}")
        group.out_links.add(layer_name=inner, link_name=name)
        model.layers.add(name=name, type="gather_agent", size=layer.size)
        if (group := homes.get(group.name)) is not None:
            group.layer_names.append(name)


def _rename(model: Any, old: str, new: str) -> None:
    places = [(layer, "name") for layer in model.layers]
    places += [(link, "input_layer_name") for layer in model.layers for link in layer.inputs]
    for part in model.sub_models:
        part.layer_names[:] = [new if name == old else name for name in part.layer_names]
        links = (*part.in_links, *part.out_links, *part.memories)
        places += [(link, field) for link in links for field in ("layer_name", "link_name")]
        places += [(memory, "boot_layer_name") for memory in part.memories]
        places.append((part.generator, "eos_layer_name"))
    for message, field in places:
        if getattr(message, field) == old:
            setattr(message, field, new)


def _decoding_of(crf: Any, layers: Iterable[Any]) -> str:
    """The config's own decoding layer for a CRF. Where there is none, the CRF becomes it."""
    for layer in layers:
        if layer.type == "crf_decoding" and layer.inputs[:1] == crf.inputs[:1]:
            return str(layer.name)
    crf.type = "crf_decoding"
    return str(crf.name)


def _reads(model: Any) -> defaultdict[str, list[str]]:
    """For each layer, those without which it cannot run."""
    reads, labels = defaultdict[str, list[str]](list), set[str]()
    for layer in model.layers:
        reads[layer.name] += [link.input_layer_name for link in layer.inputs]
        if layer.type in _SCORED_INPUTS:
            labels.update(reads[layer.name][_SCORED_INPUTS[layer.type] :])
    for group in model.sub_models:
        if not group.is_recurrent_layer_group:
            continue
        for name in group.layer_names:
            reads[name].append(group.name)
        for link in (*group.in_links, *group.out_links, *group.memories):
            reads[link.link_name].append(link.layer_name)
        for memory in group.memories:
            reads[memory.link_name] += filter(None, [memory.boot_layer_name])
        # A group takes its steps from its first input, but a prediction must not need labels.
        stepped = sorted((link.link_name for link in group.in_links), key=labels.__contains__)
        reads[group.name] += stepped[:1]
        if group.HasField("generator"):  # All of its layers steer the search.
            reads[group.name] += [*group.layer_names, *(link.link_name for link in group.out_links)]
    return reads


def _retain(items: MutableSequence[Any], is_wanted: Callable[[Any], bool]) -> None:
    for index in reversed(range(len(items))):
        if not is_wanted(items[index]):
            del items[index]


def _keep_layers(model: Any, kept: set[str]) -> None:
    _retain(model.layers, lambda layer: layer.name in kept)
    _retain(model.sub_models, lambda part: part.name in kept or not part.is_recurrent_layer_group)
    model.input_layer_names[:] = [name for name in data_layer_names(model) if name in kept]
    model.ClearField("evaluators")
    used = {layer.bias_parameter_name for layer in model.layers}
    used |= {link.input_parameter_name for layer in model.layers for link in layer.inputs}
    for part in model.sub_models:
        part.ClearField("evaluator_names")
        for names in (part.layer_names, part.input_layer_names, part.output_layer_names):
            _retain(names, kept.__contains__)
        for links in (part.in_links, part.out_links, part.memories):
            _retain(links, lambda link: link.link_name in kept)
        used |= {memory.boot_bias_parameter_name for memory in part.memories}
    _retain(model.parameters, lambda parameter: parameter.name in used)


def data_layer_names(model: Any) -> list[str]:
    """The model's slots, and then any data layer that it does not list among them."""
    generated = {link.link_name for group in model.sub_models for link in group.out_links}
    others = (
        each.name for each in model.layers if each.type == "data" and each.name not in generated
    )
    return list(dict.fromkeys([*model.input_layer_names, *others]))
