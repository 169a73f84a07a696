"""Draws the ratios to the libraries that a user would otherwise choose."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.harness import Ratio

_RIVALS = ("PyTorch", "DataLoader", "np.", "NumPy")
_COLOURS = {"feeding": "#1f77b4", "workers": "#17a2b8", "training": "#e07b39"}


def draw(results: Mapping[str, list[Ratio]], path: Path) -> None:
    bars = [
        (ratio, colour)
        for area, colour in _COLOURS.items()
        for ratio in results.get(area, [])
        if any(rival in ratio.peer for rival in _RIVALS)
    ]
    if not bars:
        raise SystemExit(f"the chart needs one of the areas {', '.join(_COLOURS)}")
    figure = Figure(figsize=(9, 0.8 + 0.42 * len(bars)), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(
        [f"{ratio.job}\nagainst {ratio.peer}" for ratio, _ in bars],
        [ratio.value for ratio, _ in bars],
        color=[colour for _, colour in bars],
    )
    axes.bar_label(drawn, fmt="%.1fx", padding=3)
    axes.axvline(1, color="black", linewidth=0.8, linestyle="--")
    axes.invert_yaxis()
    axes.set_xlabel("Samples a second, as a multiple of the peer's (dashed: the same speed)")
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
