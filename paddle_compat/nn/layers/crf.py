"""The linear-chain conditional random field: its cost, and its best path.

The parameter's rows are the start scores, the end scores, then the transitions from each class.
"""

from __future__ import annotations

import numpy as np

from paddle_compat.devices.tensor import INT
from paddle_compat.nn.activations import KINDS
from paddle_compat.nn.labels import row_weights
from paddle_compat.nn.layers.base import Layer
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Ids, Signal, require_aligned


class Chain(Layer):
    regularised = False

    def set_up(self) -> None:
        self._classes = self.input_sizes[0]
        if not self._classes:
            raise ValueError("its input has no classes")
        self._moves = self.weight(0, self._classes + 2, self._classes)


class Crf(Chain, types=["crf"]):
    """One cost a sequence: the negative log-likelihood of its labels. An empty one costs 0."""

    input_count = (2, 3)
    is_cost = True
    aligned_inputs = False  # the weights have one row a sequence

    def set_up(self) -> None:
        super().set_up()
        self.coefficient = self.config.coeff

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        require_aligned(inputs[:2])
        classes, moves = self._classes, self._moves.value
        scores = inputs[0].dense(classes)
        labels = inputs[1].checked_ids(classes, scores.rows).tensor
        host_starts = inputs[1].checked_sequences().starts
        starts, count = run.upload(host_starts), len(host_starts) - 1
        weights = row_weights(inputs, 2, count)
        odds, emissions, alphas = (run.empty(*like.shape) for like in (moves, scores, scores))
        run.kernels.activate(*moves.shape, odds, moves, KINDS["exponential"])
        cost = run.empty(count, 1)
        shared = (emissions, alphas, odds, labels, starts, weights, classes)
        run.kernels.crf_forward(count, 1, cost, scores, moves, *shared)
        signal = Signal(cost)
        signal.saved = (host_starts, shared)
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        starts, shared = output.saved
        ahead, alphas, odds, labels = shared[:4]  # `crf_backward` turns emissions into `ahead`
        rows, classes = alphas.shape
        slopes, arrivals = run.empty(rows, classes), run.empty(rows, classes)
        run.kernels.crf_backward(output.rows, 1, slopes, arrivals, self.coefficient, *shared)
        run.add_grad(inputs[0], slopes)
        if (grad := self._moves.grad) is None or not rows:
            return
        filled = np.flatnonzero(np.diff(starts))
        ends = run.upload(np.concatenate([starts[filled], starts[filled + 1] - 1]))
        halves = run.upload(np.arange(3) * len(filled))
        run.kernels.sum_picked_rows(2, classes, grad, halves, None, slopes, ends, None)
        # Each pair of neighbouring steps adds its expected transitions, less the labelled one.
        # The first row of a sequence is zero in `ahead` and `arrivals`, so no pair spans two.
        transitions, expected = grad.row_slice(2, classes + 2), run.empty(classes, classes)
        run.gemm(alphas.row_slice(0, rows - 1), ahead.row_slice(1, rows), expected, True)
        move_odds = odds.row_slice(2, classes + 2)
        run.kernels.add_product(1, expected.size, transitions, expected, move_odds, 1.0)
        departures = run.empty(rows - 1, classes)
        run.kernels.one_hot(rows - 1, classes, departures, labels)
        run.gemm(departures, arrivals.row_slice(1, rows), transitions, True, alpha=-1.0, beta=1.0)


class CrfDecoding(Chain, types=["crf_decoding"]):
    """The best path as ids. With labels, also a value that is 1 at each wrong step."""

    input_count = (1, 2)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        scores, sequences = inputs[0].dense(self._classes), inputs[0].checked_sequences()
        rows, classes = scores.shape
        starts, path = run.upload(sequences.starts), run.empty(rows, 1, INT)
        best, origins = run.empty(rows, classes), run.empty(rows, classes, INT)
        run.kernels.crf_decode(
            starts.rows - 1, 1, path, best, origins, scores, self._moves.value, starts, classes
        )
        signal = Signal(Ids(path, limit=classes), sequences)
        if len(inputs) == 2:
            signal.value = run.empty(rows, 1)
            labels = inputs[1].checked_ids(None, rows).tensor
            run.kernels.mark_differences(1, rows, signal.value, path, labels)
        return signal

    def finish_forward(self, run: Run, output: Signal) -> None:
        output.needs_grad = False
