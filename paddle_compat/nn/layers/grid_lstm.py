"""The multi-dimensional LSTM, in which each sequence is a grid of points in row-major order."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from paddle_compat.nn.activations import KINDS, SLOPE_NEEDS_INPUT
from paddle_compat.nn.grids import Grids
from paddle_compat.nn.layers.base import output_grad
from paddle_compat.nn.layers.kinds import Plain
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal, owners_of_rows


def _sides(signal: Signal, axes: int) -> np.ndarray:
    """A row for each sequence."""
    sequences = signal.checked_sequences()
    lengths = np.diff(sequences.starts)
    if not isinstance(sequences, Grids) or len(sequences.sides) != len(lengths) * axes:
        raise ValueError(
            f"input {signal.name!r} needs {axes} sides for each sequence; "
            "give them to setSlotSequenceDim"
        )
    sides = sequences.sides.reshape(-1, axes)
    for index, own in enumerate(sides.tolist()):
        if min(own) < 0 or math.prod(own) != lengths[index]:
            raise ValueError(f"sequence {index} has {lengths[index]} steps, but the sides {own}")
    return sides


class _Waves:
    """All points, ordered by their distance from the corner at which their grid's scan starts.

    The points of one wave are independent of each other, so one launch does them all.
    """

    def __init__(self, run: Run, signal: Signal, directions: list[bool]) -> None:
        starts, rows = signal.checked_sequences().starts, np.arange(signal.rows)
        owners = owners_of_rows(starts)
        sides = _sides(signal, len(directions))[owners]
        strides = sides[:, ::-1].cumprod(axis=1)[:, ::-1] // sides
        places = (rows - starts[owners])[:, None] // strides % sides
        scanned = np.where(directions, places, sides - 1 - places)
        steps = np.where(directions, strides, -strides)
        distances = scanned.sum(axis=1)
        order = np.argsort(distances, kind="stable")
        ranks = np.append(np.argsort(order), -1)
        neighbours = ranks[np.where(scanned > 0, rows[:, None] - steps, -1)][order]
        followers = ranks[np.where(scanned < sides - 1, rows[:, None] + steps, -1)][order]
        self.spans = list(itertools.pairwise([0, *np.bincount(distances).cumsum().tolist()]))
        self.order, self.ranks = run.upload(order), run.upload(ranks[:-1])
        self.neighbours, self.followers = run.upload(neighbours), run.upload(followers)
        self.by_axis = [run.upload(column) for column in neighbours.T]


class GridLstm(Plain, types=["mdlstmemory"]):
    """`swig/kernels/grid_lstm.h` has its equations. All axes share one recurrent matrix."""

    standard_bias = standard_activation = False

    @classmethod
    def unsupported(cls, config: Any) -> list[str]:
        names = (config.active_type, config.active_gate_type, config.active_state_type)
        refused = [name for name in names if name not in KINDS or name in SLOPE_NEEDS_INPUT]
        return super().unsupported(config) + [f"recurrent activation {x!r}" for x in refused]

    def set_up(self) -> None:
        config = self.config
        self._directions = list(config.directions)
        if not (axes := len(self._directions)):
            raise ValueError("it needs a direction for each axis, and has none")
        self._width = (3 + axes) * self.size
        self._matrix = self.weight(0, self.size, self._width)
        self._biases = self.bias(2 * self._width - self.size)  # and then the peepholes
        names = (config.active_type, config.active_gate_type, config.active_state_type)
        self._options = (axes, *(KINDS[name] for name in names))

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value, size, width, kernels = (
            inputs[0].dense(self._width),
            self.size,
            self._width,
            run.kernels,
        )
        waves, rows = _Waves(run, inputs[0], self._directions), value.rows
        biases = run.zeros(1, 2 * width - size) if self._biases is None else self._biases.value
        peepholes = biases.view(width, 1, width - size)
        gates, hidden, states = run.empty(rows, width), run.empty(rows, size), run.empty(rows, size)
        arriving = run.zeros(rows, size)  # the sum of the outputs of each point's neighbours
        kernels.gather_rows(rows, width, gates, value, waves.order)
        kernels.add_bias(rows, width, gates, biases)
        fixed = (hidden, states, gates, peepholes, waves.neighbours, *self._options)
        for first, end in waves.spans:
            own = arriving.row_slice(first, end)
            for picks in waves.by_axis:
                kernels.add_gathered_rows(
                    *own.shape, own, hidden, picks.row_slice(first, end), None
                )
            run.gemm(own, self._matrix.value, gates.row_slice(first, end), False, False, 1.0, 1.0)
            kernels.grid_lstm_step(*own.shape, first, *fixed)
        output = Signal(run.empty(rows, size), inputs[0].sequences)
        kernels.gather_rows(rows, size, output.value, hidden, waves.ranks)
        output.saved = (waves, arriving, states, gates, peepholes)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        waves, arriving, *known = output.saved
        (rows, size), width, kernels = arriving.shape, self._width, run.kernels
        slopes, peeped = run.empty(rows, width), run.empty(rows, width - size)
        passed = run.empty(rows, len(self._directions) * size)
        grad, carried = run.empty(rows, size), run.empty(rows, size)
        kernels.gather_rows(rows, size, grad, output_grad(output), waves.order)
        fixed = (slopes, peeped, passed, grad, carried, *known, waves.neighbours, waves.followers)
        for first, end in reversed(waves.spans):
            kernels.grid_lstm_step_backward(end - first, size, first, *fixed, *self._options)
            own = carried.row_slice(first, end)
            run.gemm(slopes.row_slice(first, end), self._matrix.value, own, False, True)
        if self._matrix.grad is not None:
            run.gemm(arriving, slopes, self._matrix.grad, True, False, 1.0, 1.0)
        if self._biases is not None and (sums := self._biases.grad) is not None:
            kernels.sum_columns(*slopes.shape, sums.view(0, 1, width), slopes)
            kernels.sum_columns(*peeped.shape, sums.view(width, 1, peeped.cols), peeped)
        if (target := run.grad(inputs[0])) is not None:
            kernels.add_gathered_rows(rows, width, target, slopes, waves.ranks, None)
