"""A picture of a model: its network, or else its weights."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from typing import Any

import numpy as np

from paddle_compat.base import atomic
from paddle_compat.base.text import printable
from paddle_compat.commands.tables import layer_shape
from paddle_compat.models.stored import StoredModel

Spot = tuple[str, int]  # A layer's name, and a row.

_COLUMN, _ROW = 2.3, 0.75  # Inches between the centres of two layers.
_LANE, _HALF_BOX = 0.15, 0.26  # In columns, and in rows.
_MOST_PIXELS = 16_000  # Along either side.
_MOST_TILES, _TILES_ACROSS, _TILE_CELLS = 60, 4, 400
_DATA, _OUTPUT, _LEARNING, _OTHER, _LINE = "#dafbe1", "#fff1c2", "#ddf4ff", "#f6f8fa", "#57606a"
_TEXT = {"parse_math": False, "fontsize": 8}  # A `$` in a name is no formula.


def draw_model(stored: StoredModel, network: Any, path: str) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise ImportError("--picture needs matplotlib: pip install 'paddle-compat[demo]'") from None
    figure = Figure()
    if network is not None and network.layers:
        _draw_network(figure, network)
    else:
        _draw_weights(figure, stored)
    dots = min(110, _MOST_PIXELS / max(figure.get_size_inches()))
    with atomic.new_file(path) as file:
        figure.savefig(file, format=os.path.splitext(path)[1][1:] or "png", dpi=dots)


def _shortened(name: str, longest: int = 32) -> str:
    name = printable(name)
    return name if len(name) <= longest else f"{name[: longest - 1]}…"


def _sources(network: Any) -> dict[str, list[str]]:
    """For each layer, those that feed it within one step."""
    sources = {
        layer.name: [link.input_layer_name for link in layer.inputs]
        for layer in network.layers
        if layer.type != "recurrent_layer_group"
    }
    for group in network.sub_models:
        pairs = [(link.link_name, link.layer_name) for link in (*group.in_links, *group.out_links)]
        pairs += [(memory.link_name, memory.boot_layer_name) for memory in group.memories]
        for name, source in pairs:
            sources.get(name, []).append(source)
    return {
        name: [x for x in dict.fromkeys(each) if x in sources] for name, each in sources.items()
    }


def _rows(sources: dict[str, list[str]]) -> dict[str, int]:
    """Each layer stands below all that it reads, and just above the first that reads it."""
    rows: dict[str, int] = {}
    readers = defaultdict(list)
    for name, inputs in sources.items():
        rows[name] = 1 + max((rows.get(each, -1) for each in inputs), default=-1)
        for each in inputs:
            readers[each].append(name)
    for name in reversed(sources):
        rows[name] = max(rows[name], min((rows[each] - 1 for each in readers[name]), default=0))
    return rows


def _columns(sources: dict[str, list[str]], rows: dict[str, int]) -> dict[Spot, float]:
    """Where each layer stands in its row, and where its arrow passes each row that it skips."""
    by_row = defaultdict[int, dict[str, list[str]]](dict)
    for name, inputs in sources.items():
        by_row[rows[name]][name] = inputs
        for source in inputs:
            for row in range(rows[source] + 1, rows[name]):
                by_row[row][source] = [source]
    columns: dict[Spot, float] = {}
    for row, spots in sorted(by_row.items()):
        wishes = {
            name: np.mean([columns.get((each, row - 1), 0) for each in inputs] or [math.inf])
            for name, inputs in spots.items()
        }
        widths = {name: 1 if rows[name] == row else _LANE for name in spots}
        left = -sum(widths.values()) / 2
        for name in sorted(spots, key=lambda name: float(wishes[name])):
            columns[name, row] = left + widths[name] / 2
            left += widths[name]
    return columns


def _draw_network(figure: Any, network: Any) -> None:
    sources = _sources(network)
    rows = _rows(sources)
    columns = _columns(sources, rows)
    places = {name: (columns[name, row], row) for name, row in rows.items()}
    half_width, height = 0.6 + max(map(abs, columns.values())), 1 + max(rows.values())
    figure.set_size_inches(2 * half_width * _COLUMN, height * _ROW)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-half_width, half_width), ylim=(height - 0.5, -0.5))
    axes.set_axis_off()
    boxes = {}
    for layer in (each for each in network.layers if each.name in places):
        what = ", ".join(filter(None, [layer.type, layer_shape(layer), layer.active_type]))
        label = f"{_shortened(layer.name.partition('@')[0])}\n{_shortened(what, 38)}"
        style = {"boxstyle": "round,pad=0.35", "fc": _colour(layer, network), "ec": _LINE}
        text = axes.text(*places[layer.name], label, ha="center", va="center", bbox=style, **_TEXT)
        boxes[layer.name] = text.get_bbox_patch()

    def arrow(start: tuple[float, float], name: str, **style: Any) -> None:
        style |= {"patchB": boxes[name], "arrowstyle": "-|>", "color": _LINE, "shrinkA": 0}
        axes.annotate("", places[name], start, arrowprops=style, zorder=4)

    for name, inputs in sources.items():
        for source in inputs:
            passed = range(rows[source] + 1, rows[name])
            way = [(places[source][0], rows[source] + _HALF_BOX)]
            way += [(columns[source, y], y + dy) for y in passed for dy in (-_HALF_BOX, _HALF_BOX)]
            axes.plot(*zip(*way, strict=True), color=_LINE, linewidth=1)
            arrow(way[-1], name)
    for memory in (memory for group in network.sub_models for memory in group.memories):
        if (source := memory.layer_name) != memory.link_name and source in places:
            curve = {"patchA": boxes[source], "ls": "--", "connectionstyle": "arc3,rad=0.25"}
            arrow(places[source], memory.link_name, **curve)


def _colour(layer: Any, network: Any) -> str:
    if layer.type == "data":
        return _DATA
    if layer.name in network.output_layer_names:
        return _OUTPUT
    return _LEARNING if any(link.input_parameter_name for link in layer.inputs) else _OTHER


def _draw_weights(figure: Any, stored: StoredModel) -> None:
    names = list(stored.values)[:_MOST_TILES]
    if not names:
        raise ValueError(f"{stored.path} has no parameter to draw")
    across = min(len(names), _TILES_ACROSS)
    down = math.ceil(len(names) / across)
    figure.set_size_inches(3.2 * across, 0.3 + 2.6 * down)
    figure.set_layout_engine("constrained")
    figure.suptitle(f"{len(names)} of {len(stored.values)} parameters", fontsize=10)
    for number, name in enumerate(names, 1):
        axes, values = figure.add_subplot(down, across, number), stored.shaped(name)
        axes.set_title(f"{_shortened(name)}\n{' x '.join(map(str, values.shape))}", **_TEXT)
        axes.tick_params(labelsize=7)
        if values.ndim == 2 and min(values.shape) > 1:
            _draw_matrix(axes, values)
        else:
            finite = values[np.isfinite(values)].astype(np.float64)
            axes.hist(finite, bins=min(40, max(finite.size, 1)), color="#0969da")


def _draw_matrix(axes: Any, values: np.ndarray) -> None:
    """Red is positive, blue is negative, and black is NaN or infinite."""
    rows, columns = values.shape
    shown = np.ma.masked_invalid(values[:: -(-rows // _TILE_CELLS), :: -(-columns // _TILE_CELLS)])
    largest = float(np.abs(shown.filled(0)).max()) or 1.0
    axes.set_facecolor("black")
    options = {"cmap": "RdBu_r", "aspect": "auto", "interpolation": "nearest"}
    image = axes.imshow(shown, vmin=-largest, vmax=largest, extent=(0, columns, rows, 0), **options)
    axes.figure.colorbar(image).ax.tick_params(labelsize=7)
