"""Turns the flat list of a model's layers into a tree, in which a group holds its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from paddle_compat.config import messages


def new_layer(name: str, kind: str, inputs: Iterable[str], **fields: Any) -> Any:
    links = [{"input_layer_name": each} for each in inputs]
    return messages.LayerConfig(name=name, type=kind, inputs=links, **fields)


def projected(name: str, kind: str, input_size: int, size: int) -> Any:
    """An input of a mixed layer."""
    conf = {"type": kind, "name": "", "input_size": input_size, "output_size": size}
    return messages.LayerInputConfig(input_layer_name=name, proj_conf=conf)


def output_reader(name: str, source: str, output: str, size: int) -> Any:
    """A layer that gives one of the further outputs of `source`."""
    config = new_layer(name, "get_output", [source], size=size)
    config.inputs[0].input_layer_argument = output
    return config


def names_read(config: Any) -> list[str]:
    return [each.input_layer_name for each in config.inputs]


class GroupConfig:
    """Stands in for a group's `LayerConfig`. Its inputs are all that the group reads outside."""

    def __init__(self, sub_model: Any, layers: Sequence[Any], is_outermost: bool = True) -> None:
        self.sub_model = sub_model
        self.layers = layers
        self.is_outermost = is_outermost
        # Inner layers that are read outside under their own names, as by an evaluator.
        self.exposed: list[str] = []
        read = [link.layer_name for link in sub_model.in_links]
        read += [memory.boot_layer_name for memory in sub_model.memories if memory.boot_layer_name]
        kind = "beam_search" if sub_model.HasField("generator") else "recurrent_layer_group"
        self._config = new_layer(sub_model.name, kind, dict.fromkeys(read))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._config, name)


def nest(model: Any, exposed: Iterable[str] = ()) -> list[Any]:
    """The configs of the layers that lie in no group.

    A `get_output` layer stands for each output of a group, and for each inner layer that an
    evaluator reads or that is named in `exposed`.
    """
    parts = {each.name: each for each in model.sub_models if each.is_recurrent_layer_group}
    homes = {name: part.name for part in parts.values() for name in part.layer_names}
    links = {
        link.link_name: (part.name, link) for part in parts.values() for link in part.out_links
    }
    scopes: dict[str | None, list[Any]] = defaultdict(list)
    groups = {}
    for config in model.layers:
        name = config.name
        if name in links:
            group, link = links[name]
            config = output_reader(name, group, link.layer_name, config.size)
        elif config.type == "recurrent_layer_group":
            if name not in parts:
                raise ValueError(f"the group {name!r} has no sub-model that describes its step")
            config = groups[name] = GroupConfig(parts[name], scopes[name], name not in homes)
        scopes[homes.get(name)].append(config)

    wanted = {*exposed, *(name for each in model.evaluators for name in each.input_layers)}
    for config in (each for each in model.layers if each.name in wanted):
        group = groups.get(homes.get(config.name))
        while group is not None and config.name not in group.exposed:
            group.exposed.append(config.name)
            home = homes.get(group.name)
            key = flat_key(config.name)
            scopes[home].append(output_reader(config.name, group.name, key, config.size))
            group = groups.get(home)
    return scopes[None]


def flat_key(name: str) -> str:
    """Under which key a group gives out a layer that is exposed, and not an output."""
    return f"{name}+exposed"
