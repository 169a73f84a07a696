"""How well scores order the items of a query. These sort what they have seen, on the host."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from paddle_compat.nn.evaluators.base import MeanMetric, Metric
from paddle_compat.nn.labels import numbers, row_weights
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal, owners_of_rows


class RecordedMetric(Metric):
    """One that keeps a row of numbers for each item, until a value is asked for."""

    width: ClassVar[int]

    def reset(self) -> None:
        self._records = [np.empty((0, self.width))]

    def state(self) -> np.ndarray:
        self._records = [np.concatenate(self._records)]
        return self._records[0]

    def add_state(self, state: np.ndarray) -> None:
        self._records.append(state.reshape(-1, self.width))


def _run_starts(*keys: np.ndarray) -> np.ndarray:
    """For each row of sorted keys, the first row that has the same ones."""
    is_first = np.any([np.diff(key, prepend=np.nan) != 0 for key in keys], axis=0)
    return np.maximum.accumulate(np.where(is_first, np.arange(len(is_first)), 0))


def _sums_before(values: np.ndarray) -> np.ndarray:
    return np.append(0, values.cumsum())


def _agreeing_pairs(
    scores: np.ndarray, labels: np.ndarray, queries: np.ndarray, weights: np.ndarray
) -> float:
    """The weight of the pairs of one query in which one item has the higher score and label."""
    order = np.lexsort((scores, queries))
    scores, labels, queries, weights = scores[order], labels[order], queries[order], weights[order]
    firsts, ends, total = _run_starts(queries), _run_starts(queries, scores), 0.0
    for label in np.unique(labels)[1:]:
        own, lower = labels == label, labels < label
        counts, sums = _sums_before(lower), _sums_before(lower * weights)
        first, end = firsts[own], ends[own]
        total += (counts[end] - counts[first]) @ weights[own] + (sums[end] - sums[first]).sum()
    return float(total) / 2  # A pair weighs the mean of its two items.


class PairRatio(RecordedMetric, types=["pnpair"]):
    """The pairs of a query that the last column puts in the right order, over the wrong ones."""

    input_count = (3, 4)
    width = 4

    def add(self, run: Run, inputs: list[Signal]) -> None:
        scores = inputs[0].dense().read()[:, -1]
        labels, queries = (each.checked_ids(None, len(scores)).host for each in inputs[1:3])
        given = row_weights(inputs, 3, len(scores))
        weights = np.ones(len(scores)) if given is None else given.read()
        self.add_state(np.column_stack([scores, labels, queries, weights]))

    def values(self) -> dict[str, float]:
        scores, *others = self.state().T
        wrong = _agreeing_pairs(-scores, *others)
        return {self.name: _agreeing_pairs(scores, *others) / (wrong if wrong > 0 else 1)}

    def report(self) -> str:
        return f" pos/neg={self.values()[self.name]:g}"


class RankAuc(MeanMetric, types=["rankauc"]):
    """The mean over sequences of the AUC of their items, from clicks and perhaps views."""

    def add(self, run: Run, inputs: list[Signal]) -> None:
        starts, rows = inputs[0].checked_sequences().starts, inputs[0].rows
        columns = [numbers(run, each, rows).read().ravel().astype(float) for each in inputs]
        owners = owners_of_rows(starts)
        order = np.lexsort((-columns[0], owners))
        scores, clicks, views = (each[order] for each in [*columns, np.ones(rows)][:3])

        def by_sequence(values: np.ndarray) -> np.ndarray:
            return np.bincount(owners, values, len(starts) - 1)

        misses, ties = views - clicks, _run_starts(owners, scores)
        clicks_before, misses_before = _sums_before(clicks), _sums_before(misses)
        tied_clicks = np.bincount(ties, clicks, rows)[ties]
        clicks_above = clicks_before[ties] - clicks_before[starts[owners]] + tied_clicks / 2
        # The legacy counts a miss again for each later item that has the same score.
        pairs = by_sequence(clicks) * by_sequence(misses_before[1:] - misses_before[ties])
        aucs = by_sequence(misses * clicks_above) / np.where(pairs == 0, np.inf, pairs)
        self.add_state(np.array([aucs.sum(), len(aucs)]))
