"""Attention's three operations, each in one pass over the sequences and with no copy of them."""

from __future__ import annotations

import numpy as np

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.groups.samples import pick_sequences
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal, owners_of_rows, require_aligned

TYPES = ("additive_scores", "dot_scores", "weighted_sum")


class SharedSequences(Signal):
    """Sequences that several beams attend to. `picks` says where each row lies in the value.

    Only the layers here can read it, as any input but their first, and it has no gradient.
    """

    __slots__ = ("picks",)

    def __init__(self, run: Run, source: Signal, samples: np.ndarray) -> None:
        rows, sequences = pick_sequences(source.sequences, samples)
        super().__init__(source.dense(), sequences)
        self.name, self.rows, self.picks = source.name, len(rows), run.upload(rows)


def _rows_of(run: Run, signal: Signal, width: int, rows: int) -> tuple[Tensor, Tensor]:
    """The values, and the place of each row in them."""
    picks = signal.picks if isinstance(signal, SharedSequences) else run.counting(signal.rows)
    return signal.dense(width, rows), picks


class Scores(Layer):
    """Scores each step of the second input against its sample's row of the first, the query.

    The third input is the sequence that the config repeated the queries along.
    """

    input_count = (3, 3)
    aligned_inputs = False

    def operands(self, run: Run, inputs: list[Signal]) -> tuple[Signal, tuple[Tensor, ...]]:
        """The output to fill, and the first arguments of the kernels in `attention.h`."""
        query, keys, pattern = inputs
        sequences, queries = pattern.checked_sequences(), query.dense(self.input_sizes[0])
        require_aligned([pattern, keys])
        if queries.rows != len(sequences.starts) - 1:
            raise ValueError(
                f"input {query.name!r} has {queries.rows} rows, "
                f"but {pattern.name!r} has {len(sequences.starts) - 1} sequences to attend to"
            )
        output = Signal(run.empty(pattern.rows, 1), sequences)
        output.saved = owners = run.upload(owners_of_rows(sequences.starts))
        return output, (queries, owners, *_rows_of(run, keys, queries.cols, pattern.rows))


class AdditiveScores(Scores, types=["additive_scores"]):
    """`tanh(query + key) @ w`."""

    def set_up(self) -> None:
        self._weights = self.weight(0, 1, self.input_sizes[0])

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        output, operands = self.operands(run, inputs)
        weights = self._weights.value
        run.kernels.additive_scores(output.rows, weights.cols, output.value, *operands, weights)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        queries, keys = inputs[0].dense(), inputs[1].dense()
        query_grad, weight_parts = run.empty(*queries.shape), run.empty(*queries.shape)
        key_grad = run.grad(inputs[1]) or run.zeros(*keys.shape)
        starts = run.upload(output.checked_sequences().starts)
        read = (output.grad, starts, queries, keys, self._weights.value)
        run.kernels.additive_scores_backward(
            *queries.shape, query_grad, key_grad, weight_parts, *read
        )
        run.adopt_grad(inputs[0], query_grad)
        if self._weights.grad is not None:
            run.kernels.sum_columns(*queries.shape, self._weights.grad, weight_parts)


class DotScores(Scores, types=["dot_scores"]):
    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        output, operands = self.operands(run, inputs)
        run.kernels.dot_scores(output.rows, operands[0].cols, output.value, *operands)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad, queries, keys = output_grad(output), inputs[0].dense(), inputs[1].dense()
        if (target := run.grad(inputs[0])) is not None:
            starts, picks = run.upload(output.checked_sequences().starts), run.counting(keys.rows)
            run.kernels.sum_picked_rows(*target.shape, target, starts, None, keys, picks, grad)
        if (target := run.grad(inputs[1])) is not None:
            run.kernels.add_gathered_rows(*target.shape, target, queries, output.saved, grad)


class WeightedSum(Layer, types=["weighted_sum"]):
    """For each sequence, the sum of the second input's rows, each times the first's number."""

    input_count = (2, 2)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        weights, starts = inputs[0].dense(1), inputs[0].checked_sequences().starts
        out = run.zeros(len(starts) - 1, self.size)
        rows = _rows_of(run, inputs[1], self.size, weights.rows)
        run.kernels.sum_picked_rows(*out.shape, out, run.upload(starts), None, *rows, weights)
        return Signal(out)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad, weights, values = output_grad(output), inputs[0].dense(), inputs[1].dense()
        owners = run.upload(owners_of_rows(inputs[0].checked_sequences().starts))
        if inputs[0].needs_grad:
            dots = run.empty(values.rows, 1)
            run.kernels.dot_scores(
                *values.shape, dots, grad, owners, values, run.counting(dots.rows)
            )
            run.adopt_grad(inputs[0], dots)
        if (target := run.grad(inputs[1])) is not None:
            run.kernels.add_gathered_rows(*target.shape, target, grad, owners, weights)
