"""Layers over raw features: their pairwise interactions, and their normalisation."""

from __future__ import annotations

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.activations import KINDS
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.layers.kinds import Plain
from paddle_compat.nn.products import add_to_weight_rows, multiply, multiply_backward
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal, SparseRows, owners_of_rows


def _squared(run: Run, values: Tensor) -> Tensor:
    out = run.empty(*values.shape)
    run.kernels.activate(1, out.size, out, values, KINDS["square"])
    return out


class FactorizationMachine(Layer, types=["factorization_machine"]):
    """The sum over all pairs of features of `x[i] * x[j] * dot(v[i], v[j])`.

    That is half of: the square of `x @ v`, less what each feature gives with itself. A sparse input
    costs time only for the features that it has.
    """

    def set_up(self) -> None:
        self._factors = self.weight(0, self.input_sizes[0], self.config.factor_size)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        signal, factors = inputs[0], self._factors.value
        sums, out = run.empty(signal.rows, factors.cols), run.empty(signal.rows, 1)
        multiply(run, signal, self._factors, sums, 0.0)
        run.kernels.sum_row_products(*sums.shape, out, sums, sums)
        own = run.zeros(signal.rows, 1)
        if signal.sparse is None:
            squares, lengths = _squared(run, signal.dense()), run.empty(factors.rows, 1)
            run.kernels.sum_row_products(*factors.shape, lengths, factors, factors)
            run.gemm(squares, lengths, own)
        else:
            squares, lengths = self._add_own_terms(run, signal.sparse, own)
        run.kernels.add_scaled(1, out.size, out, own, -1.0)
        run.kernels.scale_and_shift(1, out.size, out, out, 0.5, 0.0)
        output = Signal(out, signal.sequences)
        output.saved = (sums, squares, lengths)
        return output

    def _add_own_terms(self, run: Run, rows: SparseRows, out: Tensor) -> tuple[Tensor, Tensor]:
        """Returns each entry's squared value, and the squared length of its factors."""
        factors, columns = self._factors.value, rows.columns.tensor
        lengths, terms = run.empty(columns.rows, 1), run.empty(columns.rows, 1)
        run.kernels.dot_picked_rows(
            columns.rows, factors.cols, lengths, factors, columns, factors, columns
        )
        if rows.values is None:
            squares = run.empty(columns.rows, 1)
            run.kernels.fill(1, squares.size, squares, 1.0)
        else:
            squares = _squared(run, rows.values.view(0, columns.rows, 1))
        run.kernels.scale_rows(terms.rows, 1, terms, lengths, squares)
        run.kernels.sum_segments(out.rows, 1, out, rows.starts.tensor, None, terms)
        return squares, lengths

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        signal, grad, factors = inputs[0], output_grad(output), self._factors
        sums, squares, lengths = output.saved
        run.kernels.scale_rows(*sums.shape, sums, sums, grad)
        multiply_backward(run, signal, factors, sums)
        run.kernels.scale_and_shift(1, grad.size, grad, grad, -1.0, 0.0)  # for the own terms
        if signal.sparse is not None:
            columns, scales = signal.sparse.columns.host, run.zeros(squares.rows, 1)
            owners = run.upload(owners_of_rows(signal.sparse.starts.host))
            run.kernels.add_gathered_rows(scales.rows, 1, scales, grad, owners, squares)
            add_to_weight_rows(run, factors, columns, factors.value, columns, scales)
            return
        if factors.grad is not None:
            scales = run.empty(squares.cols, 1)
            run.gemm(squares, grad, scales, True)
            run.kernels.add_scaled_rows(*factors.grad.shape, factors.grad, factors.value, scales)
        if (target := run.grad(signal)) is not None:
            run.kernels.scale_rows(*squares.shape, squares, signal.value, grad)
            run.kernels.add_scaled_columns(*target.shape, target, squares, lengths, 1)


# The rows of the parameter that hold each strategy's centre, if it has one, and its scale.
_STRATEGIES = {"min-max": (0, 1), "z-score": (2, 3), "decimal-scaling": (None, 4)}


class DataNorm(Plain, types=["data_norm"]):
    """`(x - centre) * scale` for each column, by statistics that a static parameter holds."""

    def set_up(self) -> None:
        strategy = self.config.data_norm_strategy
        if strategy not in _STRATEGIES:
            raise ValueError(f"its strategy is {strategy!r}, expected one of {list(_STRATEGIES)}")
        table, (centre, scale) = self.weight(0, 5, self.size).value, _STRATEGIES[strategy]
        self._centres = None if centre is None else table.row_slice(centre, centre + 1)
        self._scales = table.row_slice(scale, scale + 1)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value = inputs[0].dense(self.size)
        if self._centres is not None:
            value, shifts = run.copy_of(value), run.empty(1, self.size)
            run.kernels.scale_and_shift(1, self.size, shifts, self._centres, -1.0, 0.0)
            run.kernels.add_bias(*value.shape, value, shifts)
        out = run.zeros(*value.shape)
        run.kernels.add_scaled_columns(*out.shape, out, value, self._scales, 1)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is not None:
            run.kernels.add_scaled_columns(*target.shape, target, output.grad, self._scales, 1)
