"""Layers that make one row of each sequence, sub-sequence or stretch of `stride` steps.

An empty sequence gives zeros.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from paddle_compat.devices.tensor import INT
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Sequences, Signal, owners_of_rows


class SequenceLevelLayer(Layer):
    """Works on whole sequences or, if `trans_type` is "seq", on their sub-sequences."""

    @classmethod
    def unsupported(cls, config: Any) -> list[str]:
        known = config.trans_type in ("seq", "non-seq")
        return super().unsupported(config) + ([] if known else [f"level {config.trans_type!r}"])

    def level_starts(self, signal: Signal) -> np.ndarray:
        starts, sub_starts = signal.checked_sequences()
        if self.config.trans_type != "seq":
            return starts
        if sub_starts is None:
            raise ValueError(
                f"input {signal.name!r} has {len(starts) - 1} plain sequences, "
                "expected a sub-sequence slot"
            )
        return sub_starts


class SequencePooling(SequenceLevelLayer):
    def segments(self, signal: Signal) -> tuple[np.ndarray, Sequences | None]:
        """Where the pooled stretches of rows start, and the sequences that the results form."""
        starts, sequences = self.level_starts(signal), signal.checked_sequences()
        if (stride := self.config.seq_pool_stride) > 0:
            if sequences.sub_starts is not None:
                raise ValueError(f"a stride of {stride} cannot be used on sub-sequences")
            return _windows(starts, stride, self.config.select_first)
        if self.config.trans_type != "seq":
            return starts, None
        return starts, Sequences(sequences.first_parts())


def _windows(starts: np.ndarray, stride: int, from_end: bool) -> tuple[np.ndarray, Sequences]:
    """Cuts each sequence into windows; the short one is its last or, `from_end`, its first."""
    counts = -(-np.diff(starts) // stride)
    outer = np.append(0, np.cumsum(counts)).astype(np.int32)
    owners = owners_of_rows(outer)
    numbers = np.arange(outer[-1]) - outer[owners]
    if from_end:
        edges = np.maximum(starts[owners], starts[owners + 1] - (counts[owners] - numbers) * stride)
    else:
        edges = starts[owners] + numbers * stride
    return np.append(edges, starts[-1]), Sequences(outer)


class SequenceAverage(SequencePooling, types=["average"]):
    def set_up(self) -> None:
        powers = {"average": 1.0, "sum": 0.0, "squarerootn": 0.5}
        if self.config.average_strategy not in powers:
            raise ValueError(f"unknown average_strategy {self.config.average_strategy!r}")
        self._power = powers[self.config.average_strategy]

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        starts, sequences = self.segments(inputs[0])
        value, out = inputs[0].dense(self.size), run.zeros(len(starts) - 1, self.size)
        scales = run.upload(np.maximum(np.diff(starts), 1) ** -self._power)
        run.kernels.sum_segments(*out.shape, out, run.upload(starts), None, value)
        run.kernels.scale_rows(*out.shape, out, out, scales)
        signal = Signal(out, sequences)
        signal.saved = (starts, scales)
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is not None:
            grad, (starts, scales) = output_grad(output), output.saved
            run.kernels.scale_rows(*grad.shape, grad, grad, scales)
            owners = run.upload(owners_of_rows(starts))
            run.kernels.add_gathered_rows(*target.shape, target, grad, owners, None)


class Maximum(SequencePooling, types=["max"]):
    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        starts, sequences = self.segments(inputs[0])
        value, out = inputs[0].dense(self.size), run.empty(len(starts) - 1, self.size)
        winners = run.empty(*out.shape, INT)
        run.kernels.max_of_segments(*out.shape, out, winners, value, run.upload(starts))
        if self.config.output_max_index:
            run.kernels.ids_to_floats(1, out.size, out, winners)
        signal = Signal(out, sequences)
        signal.saved = winners
        return signal

    def finish_forward(self, run: Run, output: Signal) -> None:
        if self.config.output_max_index:
            output.needs_grad = False
        else:
            super().finish_forward(run, output)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is not None:
            grad = output_grad(output)
            run.kernels.add_to_winners(*grad.shape, target, grad, output.saved)


class FirstOrLast(SequencePooling, types=["seqlastins"]):
    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        starts, sequences = self.segments(inputs[0])
        rows = starts[:-1] if self.config.select_first else starts[1:] - 1
        picks = run.upload(np.where(np.diff(starts) > 0, rows, -1))
        out = run.empty(picks.rows, self.size)
        run.kernels.gather_rows(*out.shape, out, inputs[0].dense(self.size), picks)
        signal = Signal(out, sequences)
        signal.saved = picks
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is not None:
            grad = output_grad(output)
            run.kernels.add_to_picked_rows(*grad.shape, target, grad, output.saved)
