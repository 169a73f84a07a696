"""Compares predictions with the labels of their data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np


class Score:
    """The accuracy of classes, or the mean squared error of real values, a block at a time."""

    def __init__(self) -> None:
        self.samples = 0
        self._compared = 0
        self._total = 0.0
        self._is_accuracy = False
        self._not_finite = 0
        self._classes = 0  # That the model has scores for; 0 if it gives none.
        self._label_range = (0, 0)

    def add(
        self, samples: int, rows: np.ndarray, classes: np.ndarray | None, labels: np.ndarray | None
    ) -> None:
        self.samples += samples
        self._not_finite += int((~np.isfinite(rows)).any(axis=1).sum())
        if classes is not None and rows.dtype.kind == "f":
            self._classes = max(rows.shape[1], 2)
        if labels is None or not len(rows) or labels.size % len(rows) or len(rows) % samples:
            return
        # A sample may be a sequence, with a label for each step.
        targets, steps = labels.reshape(len(rows), -1), len(rows) // samples
        if steps > 1:
            labels = targets[:, 0] if targets.shape[1] == 1 else targets
        if classes is not None and labels.ndim == 2 and targets.shape == rows.shape:
            labels = labels.argmax(axis=1)  # One-hot rows.
        if classes is not None and labels.ndim == 1:
            self._is_accuracy = True
            self._total += float((classes == labels).sum()) / steps
            extremes = (*self._label_range, int(labels.min()), int(labels.max()))
            self._label_range = (min(extremes), max(extremes))
        elif targets.shape == rows.shape:
            self._total += float(np.square(rows - targets, dtype=np.float64).mean()) * samples
        else:
            return
        self._compared += samples

    def result(self) -> str | None:
        if self._compared < self.samples:
            return None
        mean = self._total / self._compared
        return f"accuracy {mean:.3f}" if self._is_accuracy else f"mean squared error {mean:.6g}"

    def doubts(self, class_names: Sequence[str] | None) -> Iterator[str]:
        """Why the predictions or the result may not mean what they seem to."""
        if self._not_finite:
            yield f"{self._not_finite} predictions are NaN or infinite"
        lowest, highest = self._label_range
        if self._classes and class_names and len(class_names) != self._classes:
            yield (
                f"the data names {len(class_names)} classes, but the model has {self._classes}, so "
                "they may be numbered differently; give the model's in order with --label-names"
            )
        elif self._classes and (lowest < 0 or highest >= self._classes):
            yield (
                f"the data has the label {lowest if lowest < 0 else highest}, "
                f"but the model's classes are 0 to {self._classes - 1}"
            )
