"""What one pass finds out about a data set."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from paddle_compat.base.text import printable
from paddle_compat.datasets.dataset import Dataset

EXAMPLES_PER_CLASS = 16
_CLASSES_WITH_EXAMPLES = 20
_UNLABELLED_EXAMPLES = 8 * EXAMPLES_PER_CLASS
_MAX_EXAMPLE_VALUES = 1 << 26


@dataclass
class Summary:
    dataset: Dataset
    note: str = ""
    count: int = 0
    dtype: str = ""
    # These four describe the values that are neither NaN nor infinite.
    finite: int = 0
    total: float = 0.0
    lowest: float = math.inf
    highest: float = -math.inf
    histogram: Counter[int] = field(default_factory=Counter)
    target_size: int = 0
    # The first samples of the lowest classes; under None if there are no classes.
    examples: dict[int | None, list[np.ndarray]] = field(default_factory=dict)

    def caption(self, label: int) -> str:
        names = self.dataset.label_names or []
        name = names[label] if 0 <= label < len(names) else str(label)
        return name if name == str(label) else f"{label} {printable(name)}"

    def add_values(self, values: np.ndarray) -> None:
        self.count += len(values)
        self.dtype = values.dtype.name
        finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
        if finite.size:
            self.finite += finite.size
            with np.errstate(over="ignore", invalid="ignore"):
                self.total += float(finite.sum(dtype=np.float64))
            self.lowest = min(self.lowest, float(finite.min()))
            self.highest = max(self.highest, float(finite.max()))

    def add_examples(self, label: int | None, values: np.ndarray) -> None:
        wanted = _UNLABELLED_EXAMPLES if label is None else EXAMPLES_PER_CLASS
        affordable = _MAX_EXAMPLE_VALUES // _CLASSES_WITH_EXAMPLES // self.dataset.size
        kept = self.examples.setdefault(label, [])
        kept.extend(values[: max(1, min(wanted, affordable)) - len(kept)].copy())
        if len(self.examples) > _CLASSES_WITH_EXAMPLES:
            del self.examples[max(self.examples, key=lambda label: label or 0)]


def summarize(dataset: Dataset, note: str = "") -> Summary:
    summary = Summary(dataset, note)
    for values, labels in dataset._blocks():
        summary.add_values(values)
        if labels is None and dataset.size == 1 and values.dtype.kind in "iu":
            labels = values[:, 0]  # A labels file, looked at by itself.
        if labels is None or labels.ndim > 1:
            summary.target_size = 0 if labels is None else labels.shape[1]
            summary.add_examples(None, values)
            continue
        summary.histogram.update(labels.tolist())
        for label in np.unique(labels)[:_CLASSES_WITH_EXAMPLES].tolist():
            summary.add_examples(label, values[labels == label])
    return summary
