"""The demo's picture: test samples with their predictions, beside the learning curve."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from paddle_compat.datasets import Dataset

_ROWS, _COLUMNS, _ROW_HEIGHT = 5, 8, 1.3
_RIGHT, _WRONG, _TRAIN, _TEST = "#333333", "#d1242f", "#8c959f", "#0969da"


class PassResult(NamedTuple):
    train_accuracy: float
    test_accuracy: float


def _as_image(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if len(shape) == 3:
        planes = values.reshape(shape)
        return planes.transpose(1, 2, 0).clip(0, 1) if shape[0] == 3 else planes.mean(axis=0)
    if len(shape) == 2:
        return values.reshape(shape)
    side = math.isqrt(values.size - 1) + 1
    return np.pad(values, (0, side * side - values.size)).reshape(side, side)


def _places(labels: np.ndarray, predictions: np.ndarray) -> dict[int, tuple[int, int]]:
    """Which samples to show, and where: an even spread, and then a row of mistakes."""
    count = (_ROWS - 1) * _COLUMNS
    spread = range(0, len(labels), max(len(labels) // count, 1))[:count]
    places = {sample: divmod(i, _COLUMNS) for i, sample in enumerate(spread)}
    mistakes = [i for i in np.flatnonzero(labels != predictions).tolist() if i not in places]
    return places | {sample: (_ROWS - 1, i) for i, sample in enumerate(mistakes[:_COLUMNS])}


def _draw_samples(axes: Any, test: Dataset, predictions: np.ndarray) -> None:
    def name(label: int) -> str:
        return test.label_names[label][:5] if test.label_names else str(label)

    values, labels = test.arrays()
    labels = np.asarray(labels)
    for sample, (row, column) in _places(labels, predictions).items():
        top = row * _ROW_HEIGHT
        extent = (column + 0.08, column + 0.92, top + 0.84, top)
        axes.imshow(_as_image(values[sample], test.shape), cmap="gray_r", extent=extent)
        text, color = name(predictions[sample]), _RIGHT
        if predictions[sample] != labels[sample]:
            text, color = f"{text} ({name(labels[sample])})", _WRONG
        axes.text(column + 0.5, top + 0.86, text, color=color, ha="center", va="top")
    axes.set(xlim=(0, _COLUMNS), ylim=(_ROWS * _ROW_HEIGHT, -0.1))
    axes.set_title("Predictions on test samples. Last row: mistakes (with the truth)")
    axes.set_axis_off()


def _draw_curve(axes: Any, history: Sequence[PassResult]) -> None:
    axes.set_title(f"Test accuracy {history[-1].test_accuracy:.3f}")
    passes = range(1, len(history) + 1)
    train, test = zip(*history, strict=True)
    axes.plot(passes, train, marker="o", color=_TRAIN, label="training, during the pass")
    axes.plot(passes, test, marker="o", color=_TEST, label="test, after the pass")
    axes.set(xlabel="pass", ylabel="accuracy")
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="lower right")


def draw(path: Path, test: Dataset, predictions: np.ndarray, history: Sequence[PassResult]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5))
    _draw_samples(figure.add_axes((0.01, 0.01, 0.53, 0.91)), test, predictions)
    _draw_curve(figure.add_axes((0.62, 0.11, 0.36, 0.81)), history)
    figure.savefig(path, dpi=110)
