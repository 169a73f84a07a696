"""Layers that choose parts of sequences.

The size of what they give depends on their indices, so those are read on the host. The values stay
on the device.
"""

from __future__ import annotations

import math

import numpy as np

from paddle_compat.devices.tensor import INT
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.layers.kinds import Final, Plain
from paddle_compat.nn.products import add_to_rows
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Sequences, Signal


def read_indices(signal: Signal, rows: int, cols: int | None = None) -> np.ndarray:
    """A matrix of indices, which legacy layers pass as floats."""
    if signal.value is None and signal.ids is not None:
        return signal.checked_ids(None, rows).host.astype(np.int64)[:, None]
    values = signal.dense(cols, rows).read()
    if not (abs(values) < 2**31).all():
        raise ValueError(f"input {signal.name!r} holds a value that cannot be an index")
    return values.astype(np.int64)


def first_sub_sequences(signal: Signal) -> np.ndarray:
    """For each sequence the number of its first sub-sequence, and then their count."""
    starts, sub_starts = signal.checked_sequences()
    if sub_starts is None:
        raise ValueError(f"input {signal.name!r} holds plain sequences, expected nested ones")
    return np.append(sub_starts.searchsorted(starts[:-1]), len(sub_starts) - 1)


def _starts_of(lengths: np.ndarray) -> np.ndarray:
    return np.append(0, lengths.cumsum()).astype(np.int32)


def _before_end_mark(*matrices: np.ndarray) -> np.ndarray:
    """Which cells come before the first -1 of their row, in any of the matrices."""
    return np.logical_and.accumulate(np.all([each != -1 for each in matrices], axis=0), axis=1)


class BestSteps(Final, types=["kmax_seq_score"]):
    """A row for each innermost sequence: the places of its highest scores, and then -1."""

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        scores, count = inputs[0].dense(1), self.config.beam_size
        if not 1 <= count < 2**31:
            raise ValueError(f"beam_size is {count}, expected 1 or more")
        starts = run.upload(inputs[0].checked_sequences().innermost)
        places, out = run.empty(starts.rows - 1, count, INT), run.empty(starts.rows - 1, count)
        run.kernels.best_of_segments(
            places.rows, 1, places, None, count, scores, starts, None, -math.inf
        )
        run.kernels.ids_to_floats(1, out.size, out, places)
        return Signal(out)


class RowRuns(Layer):
    """Its output is some runs of the first input's rows, one after another."""

    aligned_inputs = False

    def cut(self, run: Run, source: Signal, firsts: np.ndarray, lengths: np.ndarray) -> Signal:
        """Each run becomes a sequence."""
        values, starts = source.dense(), _starts_of(lengths)
        picks = np.arange(lengths.sum()) + np.repeat(firsts - starts[:-1], lengths)
        out = run.empty(len(picks), values.cols)
        run.kernels.gather_rows(*out.shape, out, values, run.upload(picks))
        output = Signal(out, Sequences(starts))
        output.saved = picks
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is not None:
            add_to_rows(run, target, output.saved, output_grad(output))


def _nest(output: Signal, firsts: np.ndarray) -> Signal:
    """Make the output's sequences sub-sequences. `firsts` has the first one of each sample."""
    sub_starts = output.checked_sequences().starts
    output.sequences = Sequences(sub_starts[firsts], sub_starts)
    return output


class SubSequence(RowRuns, types=["subseq"]):
    """From each sequence, the steps that an offset and a size name."""

    input_count = (3, 3)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        starts = inputs[0].checked_sequences().starts
        room = np.diff(starts)
        offsets, sizes = (read_indices(each, len(room), 1).ravel() for each in inputs[1:])
        for index in np.flatnonzero((offsets < 0) | (sizes < 0) | (offsets + sizes > room))[:1]:
            raise ValueError(
                f"sequence {index} has {room[index]} steps, "
                f"so it has no {sizes[index]} from offset {offsets[index]} on"
            )
        return self.cut(run, inputs[0], starts[:-1] + offsets, sizes)


class SequenceSlice(Plain, RowRuns, types=["seq_slice"]):
    """Any number of slices of each innermost sequence. A slice includes its end."""

    input_count = (2, 3)

    def _bounds(self, inputs: list[Signal], room: np.ndarray) -> tuple[np.ndarray, ...]:
        """The first and last step of each slice, and whether it is asked for."""
        given = read_indices(inputs[1], len(room))
        if len(inputs) == 3:
            inputs[2].require_width(self.input_sizes[2], self.input_sizes[1])
            lasts = read_indices(inputs[2], *given.shape)
            return given, lasts, _before_end_mark(given, lasts)
        if self.config.select_first:
            return given, np.zeros_like(given) + room - 1, _before_end_mark(given)
        return np.zeros_like(given), given, _before_end_mark(given)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        sequences = inputs[0].checked_sequences()
        starts = sequences.innermost
        room = np.diff(starts)[:, None]
        firsts, lasts, asked = self._bounds(inputs, room)
        for row, col in np.argwhere(asked & ((firsts < 0) | (lasts < firsts) | (lasts >= room)))[
            :1
        ]:
            raise ValueError(
                f"sequence {row} has {room[row, 0]} steps, "
                f"so it has no slice from {firsts[row, col]} to {lasts[row, col]}"
            )
        output = self.cut(
            run, inputs[0], (starts[:-1, None] + firsts)[asked], (lasts - firsts + 1)[asked]
        )
        if sequences.sub_starts is None:
            return output
        return _nest(output, _starts_of(asked.sum(axis=1))[first_sub_sequences(inputs[0])])


class SubSequenceChoice(Plain, RowRuns, types=["sub_nested_seq"]):
    """From each nested sequence, the sub-sequences that a row of indices names."""

    input_count = (2, 2)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        firsts = first_sub_sequences(inputs[0])
        room = np.diff(firsts)[:, None]
        indices = read_indices(inputs[1], len(room))
        asked = _before_end_mark(indices)
        for row, col in np.argwhere(asked & ((indices < 0) | (indices >= room)))[:1]:
            raise ValueError(
                f"sequence {row} has {room[row, 0]} sub-sequences, "
                f"so it has none with the index {indices[row, col]}"
            )
        chosen = (firsts[:-1, None] + indices)[asked]
        sub_starts = inputs[0].checked_sequences().innermost
        output = self.cut(run, inputs[0], sub_starts[chosen], np.diff(sub_starts)[chosen])
        return _nest(output, _starts_of(asked.sum(axis=1)))
