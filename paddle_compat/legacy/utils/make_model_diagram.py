"""Draws a config's network as a Graphviz file: `python -m paddle.utils.make_model_diagram`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator, Sequence

from paddle_compat.base import atomic
from paddle_compat.base.text import printable
from paddle_compat.config import messages, parse_config

__all__ = ["make_diagram", "make_diagram_from_proto", "make_layer_label"]


def _escaped(text: str) -> str:
    """Fit for a quoted label, in which Graphviz also reads `\\N` and `&amp;`."""
    return printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def make_layer_label(layer_config: messages.LayerConfig) -> str:
    title = f"{layer_config.name} type={layer_config.type}" + " <==" * layer_config.reversed
    details = {"act": layer_config.active_type, "bias": layer_config.bias_parameter_name}
    second = "".join(f"{name}={value} " for name, value in details.items() if value)
    return "\\l".join(map(_escaped, filter(None, (title, second))))


def _lines(model: messages.ModelConfig) -> Iterator[str]:
    nodes = {layer.name: f"l{number}" for number, layer in enumerate(model.layers)}
    boxes = {
        layer.name: f'{nodes[layer.name]} [label="{make_layer_label(layer)}", shape=box];'
        for layer in model.layers
    }
    groups = [each for each in model.sub_models if each.name != "root"]
    yield from ("digraph graphname {", "node [width=0.375,height=0.25];")
    for number, group in enumerate(groups):
        boxes.pop(group.name, None)  # the layer that stands for the group is drawn as its frame
        title = f"{_escaped(group.name)} {'<==' * group.reversed}"
        yield from (f"subgraph cluster_{number} {{", "style=dashed;", f'label = "{title}";')
        yield from (boxes.pop(name) for name in group.layer_names if name in boxes)
        yield "}"
    yield from boxes.values()
    for group in groups:
        for link in (*group.in_links, *group.out_links):
            yield f"{nodes[link.layer_name]} -> {nodes[link.link_name]};"
        for memory in group.memories:
            if memory.boot_layer_name:
                yield f"{nodes[memory.boot_layer_name]} -> {nodes[memory.layer_name]};"
            yield f"{nodes[memory.layer_name]} -> {nodes[memory.link_name]} [style=dashed];"
    for layer in model.layers:
        for link in layer.inputs:
            label = _escaped(link.input_parameter_name)
            yield f'{nodes[link.input_layer_name]} -> {nodes[layer.name]} [label="{label}"];'
    yield "}"


def make_diagram_from_proto(
    model_config: messages.ModelConfig, dot_file: str | os.PathLike[str]
) -> None:
    """A recurrent group is a dashed frame, and a memory a dashed arrow."""
    with atomic.new_file(dot_file) as file:
        file.writelines(f"{line}\n".encode() for line in _lines(model_config))


def make_diagram(config_file: str, dot_file: str, config_arg_str: str = "") -> None:
    if os.path.exists(dot_file) and os.path.samefile(config_file, dot_file):
        raise ValueError(f"the diagram would replace the config {config_file}")
    make_diagram_from_proto(parse_config(config_file, config_arg_str).model_config, dot_file)


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("paddle make_diagram", description=__doc__)
    parser.add_argument("config")
    parser.add_argument("dot_file", help="to view it: dot -Tpng DOT_FILE -o network.png")
    parser.add_argument("config_args", nargs="?", default="", help="as in a=1,b=2")
    options = parser.parse_args(argv)
    make_diagram(options.config, options.dot_file, options.config_args)


if __name__ == "__main__":
    main(sys.argv[1:])
