"""Draws the ratios to what a user would otherwise choose, used well. Losses are drawn too."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.harness import Ratio

_FEEDING = "Feeding shuffled batches, against a well-used DataLoader"
_TITLES = {
    "shuffled": _FEEDING,
    "workers": _FEEDING,
    "tuned_training": "Training on one core, against the fastest peer",
    "prediction": "Predicting on one core, against the fastest peer",
}
_FASTER, _SLOWER = "#1f77b4", "#d1495b"


def draw(results: Mapping[str, list[Ratio]], path: Path) -> None:
    panels: dict[str, list[Ratio]] = {}
    for area, title in _TITLES.items():
        for ratio in results.get(area, []):
            if area != "workers" or ratio.job.startswith("shuffle"):
                panels.setdefault(title, []).append(ratio)
    if not panels:
        raise SystemExit(f"the chart needs one of the areas {', '.join(_TITLES)}")
    sizes = list(map(len, panels.values()))
    figure = Figure(figsize=(9, 0.6 + 0.35 * len(sizes) + 0.26 * sum(sizes)), layout="constrained")
    column = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=sizes)[:, 0]
    for axes, (title, ratios) in zip(column, panels.items(), strict=True):
        _draw_panel(axes, title, ratios)
    values = [1, *(ratio.value for ratios in panels.values() for ratio in ratios)]
    ticks = [2.0**power for power in range(-6, 7)]
    column[-1].set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    column[-1].set_xlim(min(values) / 1.3, max(values) * 1.3)
    column[-1].set_xlabel("Samples a second, as a multiple of the peer's")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def _draw_panel(axes: Axes, title: str, ratios: list[Ratio]) -> None:
    """Bars start at the peer's speed, on a scale where half is as long as double."""
    bars = axes.barh(
        [ratio.job if title == _FEEDING else f"{ratio.job} ({ratio.peer})" for ratio in ratios],
        [ratio.value - 1 for ratio in ratios],
        left=1,
        color=[_FASTER if ratio.value >= 1 else _SLOWER for ratio in ratios],
    )
    axes.set_xscale("log", base=2)
    for bar, ratio in zip(bars, ratios, strict=True):
        place = max(ratio.value, 1) * 1.02, bar.get_center()[1]
        axes.text(*place, f"{ratio.value:.2f}x", va="center", fontsize=9)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_ylim(len(ratios) - 0.5, -0.5)
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
    axes.tick_params(axis="y", labelsize=9, length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
