"""Costs over the order of many candidates."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paddle_compat.devices.tensor import INT
from paddle_compat.nn.labels import numbers
from paddle_compat.nn.layers.kinds import Plain
from paddle_compat.nn.layers.selection import first_sub_sequences, read_indices
from paddle_compat.nn.products import add_to_rows
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal, owners_of_rows


class LambdaRank(Plain, types=["lambda_cost"]):
    """Every row gets the NDCG of its sequence. The gradient is LambdaRank's, not the NDCG's."""

    input_count = (2, 2)
    is_cost = True

    def set_up(self) -> None:
        self._top, limit = self.config.NDCG_num, self.config.max_sort_size
        self._sorted = 2**31 - 1 if limit == -1 else limit
        if not 1 <= self._top <= self._sorted:
            raise ValueError(
                f"NDCG_num is {self._top}, expected at least 1, and at most max_sort_size ({limit})"
            )

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        scores, sequences = inputs[0].dense(1), inputs[0].checked_sequences()
        grades, starts = numbers(run, inputs[1], scores.rows), run.upload(sequences.starts)
        ndcg, gains, discounts = (run.empty(scores.rows, 1) for _ in range(3))
        results = (ndcg, gains, discounts, run.scratch("order", scores.rows, 1, INT))
        run.kernels.find_ndcg(
            starts.rows - 1, 1, *results, scores, grades, starts, self._top, self._sorted
        )
        output = Signal(ndcg, sequences)
        output.saved = (scores, gains, discounts, starts)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (grad := run.grad(inputs[0])) is not None:
            owners = run.upload(owners_of_rows(inputs[0].checked_sequences().starts))
            run.kernels.add_lambdas(grad.rows, 1, grad, *output.saved, owners)


class _Expansion(NamedTuple):
    """One step of a beam search, for one sample.

    A row of `chosen` continues one of the paths that the step before it kept. It holds places in
    that path's run of scores, which begins at the same row of `starts`.
    """

    starts: np.ndarray
    chosen: np.ndarray
    gold: int


def _paths(expansions: list[_Expansion]) -> tuple[np.ndarray, int]:
    """The rows of the scores along each path of one sample, and which path is the gold one.

    The search ends where the gold path falls off the beam, and that path is then added.
    """
    paths, gold_path, gold = np.empty((1, 0), np.int64), [], 0
    for level, (starts, chosen, gold_place) in enumerate(expansions):
        if len(chosen) != len(paths):
            raise ValueError(
                f"beam {level} has {len(chosen)} sequences for a sample, "
                f"but the beam before it kept {len(paths)} candidates"
            )
        parents, columns = np.nonzero(chosen != -1)
        places = chosen[parents, columns]
        rows = np.append(starts[parents] + places, starts[gold] + gold_place)
        if min(places.min(initial=0), gold_place) < 0 or rows.max() >= starts[-1]:
            raise ValueError(f"in beam {level}, a candidate or the gold lies outside the scores")
        paths = np.column_stack([paths[parents], rows[:-1]])
        gold_path.append(rows[-1])
        found = np.flatnonzero((parents == gold) & (places == gold_place))
        if not len(found):
            return np.vstack([paths, gold_path]), len(paths)
        gold = int(found[0])
    return paths, gold


class BeamCrossEntropy(Plain, types=["cross_entropy_over_beam"]):
    """A softmax over the paths of a beam search, each of which scores the sum of its steps.

    The inputs come in threes: the scores of one step, the candidates that it kept, and the gold.
    """

    input_count = (3, None)
    is_cost = True
    aligned_inputs = False

    def set_up(self) -> None:
        if len(self.input_names) % 3:
            raise ValueError(f"it has {len(self.input_names)} inputs, expected three for each beam")

    def _expansions(self, inputs: list[Signal], level: int, count: int) -> list[_Expansion]:
        scores, candidates, gold = inputs[3 * level : 3 * level + 3]
        sequences = scores.checked_sequences()
        if len(sequences.starts) != count + 1:
            raise ValueError(f"input {scores.name!r} must have {count} sequences, like the first")
        firsts = first_sub_sequences(scores) if level else np.arange(count + 1)
        starts = sequences.innermost if level else sequences.starts
        chosen, golds = (
            read_indices(candidates, len(starts) - 1),
            gold.checked_ids(None, count).host,
        )
        return [
            _Expansion(starts[first : last + 1], chosen[first:last], int(place))
            for first, last, place in zip(firsts[:-1], firsts[1:], golds, strict=True)
        ]

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        count, levels = len(inputs[0].checked_sequences().starts) - 1, len(inputs) // 3
        by_level = [self._expansions(inputs, level, count) for level in range(levels)]
        found = [_paths(list(sample)) for sample in zip(*by_level, strict=True)]
        starts = np.cumsum([0, *(len(paths) for paths, _ in found)])
        picks = np.full((levels, starts[-1]), -1)
        for first, (paths, _) in zip(starts, found, strict=False):
            picks[: paths.shape[1], first : first + len(paths)] = paths.T
        chances = run.zeros(picks.shape[1], 1)
        for scores, rows in zip(inputs[::3], picks, strict=True):
            run.kernels.add_gathered_rows(
                chances.rows, 1, chances, scores.dense(1), run.upload(rows), None
            )
        run.kernels.sequence_softmax(count, 1, chances, run.upload(starts))
        golds = starts[:-1] + np.array([gold for _, gold in found], np.int64)
        cost = run.empty(count, 1)
        run.kernels.cross_entropy(1, count, cost, chances, 0, run.upload(golds))
        output = Signal(cost)
        output.saved = (picks, chances, golds)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        picks, slopes, golds = output.saved
        is_gold = run.upload(np.bincount(golds, minlength=slopes.rows).astype(np.float32))
        run.kernels.add_scaled(1, slopes.size, slopes, is_gold, -1.0)
        for scores, rows in zip(inputs[::3], picks, strict=True):
            if (target := run.grad(scores)) is not None:
                add_to_rows(run, target, rows, slopes)
