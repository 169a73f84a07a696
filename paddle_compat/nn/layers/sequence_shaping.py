"""Layers that change how many steps a sequence has."""

from __future__ import annotations

import numpy as np

from paddle_compat.nn.labels import paired_starts
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.layers.sequence_pooling import SequenceLevelLayer
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Sequences, Signal, owners_of_rows


class Expand(SequenceLevelLayer, types=["expand"]):
    """Repeats each row of the first input for every step of a sequence of the second."""

    input_count = (2, 2)
    aligned_inputs = False
    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        source, pattern = inputs
        value, starts = source.dense(), self.level_starts(pattern)
        if value.rows != len(starts) - 1:
            raise ValueError(
                f"input {source.name!r} has {value.rows} rows, "
                f"but {pattern.name!r} has {len(starts) - 1} sequences to expand them over"
            )
        out = run.empty(pattern.rows, value.cols)
        run.kernels.gather_rows(*out.shape, out, value, run.upload(owners_of_rows(starts)))
        return Signal(out, pattern.sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is not None:
            starts = run.upload(self.level_starts(inputs[1]))
            run.kernels.sum_segments(*target.shape, target, starts, None, output.grad)


class SequenceConcat(Layer, types=["seqconcat"]):
    """Each sequence of the first input, followed by its partner in the second."""

    input_count = (2, 2)
    aligned_inputs = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        first, second = paired_starts(*inputs)
        places = [
            run.upload(np.arange(first[-1]) + second[owners_of_rows(first)]),
            run.upload(np.arange(second[-1]) + first[owners_of_rows(second) + 1]),
        ]
        out = run.zeros(inputs[0].rows + inputs[1].rows, self.size)
        for signal, rows in zip(inputs, places, strict=True):
            run.kernels.add_to_picked_rows(signal.rows, out.cols, out, signal.dense(out.cols), rows)
        signal = Signal(out, Sequences(first + second))
        signal.saved = places
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        for signal, rows in zip(inputs, output.saved, strict=True):
            if (target := run.grad(signal)) is not None:
                run.kernels.add_gathered_rows(*target.shape, target, output.grad, rows, None)


class SequenceReshape(Layer, types=["seqreshape"]):
    """Cuts the values of each sequence into steps of another size. A plain row is one sequence."""

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value, sequences = inputs[0].dense(), inputs[0].sequences
        starts = np.arange(value.rows + 1) if sequences is None else sequences.starts
        positions = starts.astype(np.int64) * value.cols
        if not self.size or (positions % self.size).any():
            counts = np.diff(positions)
            index = int((counts % (self.size or 1)).argmax())
            raise ValueError(
                f"sequence {index} has {counts[index]} values, which make no steps of {self.size}"
            )
        out = run.copy_of(value.reshape(value.size // self.size, self.size))
        return Signal(out, Sequences((positions // self.size).astype(np.int32)))

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        run.add_grad(inputs[0], output_grad(output))
