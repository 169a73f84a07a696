"""Precision, recall and F1, for one class or averaged over all."""

from __future__ import annotations

import numpy as np

from paddle_compat.devices.tensor import INT
from paddle_compat.nn.evaluators.base import SummedMetric
from paddle_compat.nn.labels import dense_labels, row_weights
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal

_OF_ONE_CLASS = ("precision", "recal", "F1-score")  # "recal" is the legacy's spelling
_MACRO = ("macro-average-precision", "macro-average-recall", "macro-average-F1-score")
_MICRO = ("micro-average-precision", "micro-average-recall", "micro-average-F1-score")


def _scores(hits: np.ndarray, false_alarms: np.ndarray, misses: np.ndarray) -> list[float]:
    """Precision and recall, each a mean over the classes given, and their F1."""
    precision, recall = (
        float(np.divide(hits, total, out=np.ones_like(total), where=total > 0).mean())
        for total in (hits + false_alarms, hits + misses)
    )
    f1 = 2 * precision * recall / (precision + recall) if precision + recall > 0 else 0.0
    return [precision, recall, f1]


class PrecisionRecall(SummedMetric, types=["precision_recall"]):
    _multi_label = False

    def add(self, run: Run, inputs: list[Signal]) -> None:
        scores, label = inputs[0].dense(), inputs[1]
        rows, classes = scores.shape
        if not -1 <= self.config.positive_label < classes:
            positive = self.config.positive_label
            raise ValueError(f"positive_label is {positive}, but there are {classes} classes")
        weights, sums = row_weights(inputs, 2, rows), self.sums(3 * classes)
        self._multi_label = label.ids is None
        if self._multi_label:
            labels = dense_labels(run, label, rows, classes, binary=True)
            threshold = self.config.classification_threshold
            run.kernels.count_label_outcomes(
                rows, sums.count, sums.batch, scores, labels, weights, threshold
            )
        else:
            ids, guesses = label.checked_ids(classes, rows).tensor, run.empty(rows, 1, INT)
            run.kernels.top_columns(rows, 1, guesses, None, scores, classes, 1)
            run.kernels.count_class_outcomes(rows, sums.count, sums.batch, guesses, ids, weights)
        sums.commit()

    def _keys(self) -> tuple[str, ...]:
        if self.config.positive_label != -1:
            return _OF_ONE_CLASS
        # With one class a row, the three micro averages are one number.
        return _OF_ONE_CLASS + _MACRO + _MICRO[: 3 if self._multi_label else 1]

    def names(self) -> list[str]:
        return [f"{self.name}.{key}" for key in self._keys()]

    def _numbers(self) -> list[float]:
        state, positive = self.state(), self.config.positive_label
        if not state.size:
            return [0.0] * len(self._keys())
        counts = state.reshape(3, -1)
        if positive != -1:
            return _scores(*counts[:, [positive]])
        averages = _scores(*counts) + _scores(*counts.sum(axis=1, keepdims=True))
        return [0.0, 0.0, 0.0, *averages][: len(self._keys())]

    def values(self) -> dict[str, float]:
        return dict(zip(self.names(), self._numbers(), strict=True))

    def report(self) -> str:
        precision, recall, f1, *averages = self._numbers()
        pairs = zip(self._keys()[3:], averages, strict=True)
        return (
            f"positive_label={self.config.positive_label} precision={precision:g} "
            f"recall={recall:g} F1-score={f1:g}"
        ) + " ".join(f"{key}={value:g}" for key, value in pairs)
