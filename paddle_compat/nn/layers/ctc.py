"""Connectionist temporal classification: the cost of labels that are not aligned with the steps."""

from __future__ import annotations

import logging
from typing import NamedTuple

import numpy as np

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.activations import ACTIVATIONS, KINDS
from paddle_compat.nn.labels import paired_starts
from paddle_compat.nn.layers.kinds import Plain
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal, owners_of_rows

_log = logging.getLogger("paddle_compat")

# As in `swig/kernels/ctc.h`, which also describes the tables.
_MARGIN = 2
_IMPOSSIBLE = -1e30


class _Alignments:
    """The ways in which the steps of each sequence can spell its labels."""

    def __init__(self, run: Run, steps: Signal, labels: Signal, blank: int) -> None:
        starts, label_starts = paired_starts(steps, labels)
        self.lengths, counts = np.diff(starts), np.diff(label_starts)
        self.width = 2 * int(counts.max(initial=0)) + 1 + 2 * _MARGIN
        self._last = _MARGIN + 2 * counts
        columns = np.arange(self.width)
        states = np.where((columns >= _MARGIN) & (columns <= self._last[:, None]), blank, -1)
        owners, ids = owners_of_rows(label_starts), labels.checked_ids(steps.dense().cols).host
        places = _MARGIN + 1 + 2 * (np.arange(len(ids)) - label_starts[owners])
        states[owners, places] = ids
        # Only a label that differs from the one before it may skip the blank between them.
        needs_blank = (ids == states[owners, places - 2]) | (ids == blank)
        skips = np.full(states.shape, _IMPOSSIBLE)
        skips[owners, places] = np.where(needs_blank, _IMPOSSIBLE, 0)
        self.needed = counts + np.bincount(owners[needs_blank & (places > 3)], None, len(counts))
        self.possible = (self.lengths >= self.needed) & (self.lengths > 0)
        self.ends = run.upload(np.where(self.possible, self._last, -1))
        self.has_blank_label = bool((ids == blank).any())
        self.states, self._skips = run.upload(states), run.upload(skips)
        self.starts, self.owners = run.upload(starts), run.upload(owners_of_rows(starts))

    def walk(self, run: Run, emissions: Tensor, direction: int) -> Tensor:
        """The log probability of reaching each state at each step, from the start or the end."""
        count = len(self.lengths)
        origins = np.full((count, self.width), _IMPOSSIBLE)
        origins[np.arange(count), _MARGIN if direction > 0 else self._last] = 0
        lattice = run.empty(*emissions.shape)
        run.kernels.fill(1, lattice.size, lattice, _IMPOSSIBLE)
        tables = (run.upload(origins), self._skips, self.starts, self.ends)
        run.kernels.ctc_walk(count, 1, lattice, emissions, self.width, *tables, direction)
        return lattice


class _Saved(NamedTuple):
    alignments: _Alignments
    emissions: Tensor
    from_start: Tensor
    probabilities: Tensor


class Ctc(Plain, types=["ctc"]):
    """One cost a sequence. It takes probabilities, of which the last is the blank's."""

    input_count = (2, 2)
    is_cost = True
    aligned_inputs = False
    takes_scores = False

    def set_up(self) -> None:
        self._classes = self.input_sizes[0]
        self._blank = self.config.blank if self.takes_scores else self._classes - 1
        if self._classes < 2 or self._blank >= self._classes:
            raise ValueError(
                f"its input has {self._classes} classes, expected at least 2, "
                f"and among them the blank, {self._blank}"
            )
        self._warned: set[str] = set()

    def _warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            _log.warning("layer %r: %s", self.name, text)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        values = inputs[0].dense(self._classes)
        ways = _Alignments(run, inputs[0], inputs[1], self._blank)
        if (ways.lengths < ways.needed).any():
            self._warn_once("a sequence has too few steps for its labels; such a one costs 0")
        if ways.has_blank_label:
            self._warn_once(f"a label is {self._blank}, which is the class of the blank")
        probabilities, log_sums = _softmax(run, values) if self.takes_scores else (values, None)
        emissions = run.empty(values.rows, ways.width)
        run.kernels.ctc_emissions(
            *emissions.shape, emissions, values, values.cols, log_sums, ways.states, ways.owners
        )
        from_start = ways.walk(run, emissions, 1)
        cost = run.empty(len(ways.lengths), 1)
        run.kernels.ctc_costs(cost.rows, 1, cost, from_start, ways.width, ways.starts, ways.ends)
        output = Signal(cost)
        output.saved = _Saved(ways, emissions, from_start, probabilities)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (grad := run.grad(inputs[0])) is None:
            return
        ways, emissions, shares, probabilities = output.saved
        # Both walks count the step's own emission, so it is taken off once.
        run.kernels.add_scaled(1, shares.size, shares, ways.walk(run, emissions, -1), 1.0)
        run.kernels.add_scaled(1, shares.size, shares, emissions, -1.0)
        ACTIVATIONS["softmax"].forward(run, Signal(shares))
        divisors = np.maximum(ways.lengths, 1) if self.config.norm_by_times else 1
        scales = run.upload(np.repeat(ways.possible / divisors, ways.lengths))
        if self.takes_scores:
            run.kernels.add_scaled_rows(*grad.shape, grad, probabilities, scales)
            probabilities = None
        tables = (shares, ways.width, ways.states, ways.owners, scales)
        run.kernels.add_ctc_slopes(grad.rows, 1, grad, probabilities, grad.cols, *tables)


class WarpCtc(Ctc, types=["warp_ctc"]):
    """It takes the scores before a softmax, and the config names the blank."""

    takes_scores = True


def _softmax(run: Run, scores: Tensor) -> tuple[Tensor, Tensor]:
    """The probabilities, and what each row of scores exceeds their logarithms by."""
    kernels, shape = run.kernels, scores.shape
    out, log_sums, sums = run.copy_of(scores), run.empty(scores.rows, 1), run.empty(scores.rows, 1)
    kernels.max_of_rows(*shape, log_sums, scores)
    kernels.exp_below_row_max(*shape, out, log_sums)
    kernels.sum_rows(*shape, sums, out)
    kernels.divide_rows(*shape, out, out, sums)
    kernels.activate(1, sums.size, sums, sums, KINDS["log"])
    kernels.add_scaled(1, sums.size, log_sums, sums, 1.0)
    return out, log_sums
