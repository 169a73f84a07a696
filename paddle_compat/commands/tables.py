"""The tables that `check` and `inspect` print."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from paddle_compat.base.text import printable
from paddle_compat.config import messages
from paddle_compat.config.drafts import STAND_IN


def layer_table(model: messages.ModelConfig) -> Iterator[str]:
    titles = ("Layer", "Type", "Shape", "Activation", "Parameters", "Inputs")
    return aligned([titles, *_layer_rows(model)], "<<><><")


def _layer_rows(model: messages.ModelConfig) -> Iterator[tuple[str, ...]]:
    sizes = {parameter.name: parameter.size for parameter in model.parameters}
    guessed = set()
    for layer in model.layers:
        inputs = dict.fromkeys(link.input_layer_name for link in layer.inputs)
        used = {layer.bias_parameter_name, *(link.input_parameter_name for link in layer.inputs)}
        count = sum(sizes.get(name, 0) for name in used)
        shape = layer_shape(layer)
        if layer.type == STAND_IN:
            guessed.add(layer.name)
            shape = "?"
        values = "?" if count and not guessed.isdisjoint(inputs) else f"{count:,}"
        yield layer.name, layer.type, shape, layer.active_type, values, ", ".join(inputs)


def layer_shape(layer: messages.LayerConfig) -> str:
    pixels = layer.height * layer.width
    if pixels and layer.size % pixels == 0:
        return f"{layer.size // pixels}x{layer.height}x{layer.width}"
    return str(layer.size or 1)


def aligned(rows: Sequence[Sequence[str]], sides: str) -> Iterator[str]:
    """`sides` has a `<` or a `>` for each column."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, sides, widths, strict=True)
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip()
