"""Layers that multiply two inputs, sample by sample.

Each sample has a small matrix, a vector as long as one of its rows, and one weight for each row.
Three products among these give every output and every gradient here: `_dots` makes weights,
`_add_outer` makes matrices, and `_add_combined` makes vectors, each from the other two.
"""

from __future__ import annotations

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


def _dots(run: Run, matrices: Tensor, vectors: Tensor, height: int) -> Tensor:
    """The product of each row of a sample's matrix with its vector."""
    out = run.empty(vectors.rows, height)
    run.kernels.dot_with_vectors(out.size, vectors.cols, out, matrices, vectors, height)
    return out


def _add_outer(run: Run, matrices: Tensor | None, weights: Tensor, vectors: Tensor) -> None:
    if matrices is not None:
        run.kernels.add_outer_products(
            weights.size, vectors.cols, matrices, weights, vectors, weights.cols
        )


def _add_combined(run: Run, vectors: Tensor | None, weights: Tensor, matrices: Tensor) -> None:
    if vectors is not None:
        run.kernels.add_combinations(*vectors.shape, vectors, weights, matrices, weights.cols)


class Pair(Layer):
    input_count = (2, 2)
    regularised = False


class DotProduct(Pair, types=["dot_prod"]):
    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        left = inputs[0].dense()
        return Signal(
            _dots(run, left, inputs[1].dense(left.cols, left.rows), 1), inputs[0].sequences
        )

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        for own, other in (inputs, inputs[::-1]):
            _add_outer(run, run.grad(own), output_grad(output), other.dense())


class OuterProduct(Pair, types=["out_prod"]):
    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        left = inputs[0].dense()
        right = inputs[1].dense(None, left.rows)
        out = run.zeros(left.rows, left.cols * right.cols)
        _add_outer(run, out, left, right)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad, left, right = output_grad(output), inputs[0].dense(), inputs[1].dense()
        run.add_grad(inputs[0], _dots(run, grad, right, left.cols))
        _add_combined(run, run.grad(inputs[1]), left, grad)


class LinearCombination(Pair, types=["convex_comb"]):
    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        weights = inputs[0].dense()
        out = run.zeros(weights.rows, self.size)
        _add_combined(run, out, weights, inputs[1].dense(weights.cols * self.size, out.rows))
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad, weights = output_grad(output), inputs[0].dense()
        run.add_grad(inputs[0], _dots(run, inputs[1].dense(), grad, weights.cols))
        _add_outer(run, run.grad(inputs[1]), weights, grad)


class Cosine(Pair, types=["cos", "cos_vm"]):
    """The cosine of a vector with each row of a matrix. It is 0 where either is all zeros.

    For `cos`, a second input of a single row is compared with every row of the first.
    """

    def _roles(self, inputs: list[Signal]) -> tuple[Signal, Signal]:
        """The matrices, and the vectors."""
        return (inputs[1], inputs[0]) if self.type == "cos_vm" else (inputs[0], inputs[1])

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        many, one = self._roles(inputs)
        vectors = one.dense()
        if self.type == "cos" and vectors.rows == 1 and self.size == 1:
            matrices, height = many.dense(vectors.cols), many.rows
        else:
            matrices, height = many.dense(self.size * vectors.cols, vectors.rows), self.size
        cosines = _dots(run, matrices, vectors, height)
        row_squares, vector_squares = run.empty(*cosines.shape), _dots(run, vectors, vectors, 1)
        run.kernels.sum_row_products(cosines.size, vectors.cols, row_squares, matrices, matrices)
        squares = (row_squares, vector_squares)
        run.kernels.divide_by_lengths(*cosines.shape, cosines, *squares, self.config.cos_scale)
        signal = Signal(cosines.reshape(many.rows, self.size))
        signal.sequences, signal.saved = inputs[0].sequences, squares
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        many, one = self._roles(inputs)
        matrices, vectors, shape = many.dense(), one.dense(), output.saved[0].shape
        across, along_rows, along_vector = (run.empty(*shape) for _ in range(3))
        slopes, scale = (across, along_rows, along_vector), self.config.cos_scale
        run.kernels.cosine_slopes(*shape, *slopes, output.grad, output.value, *output.saved, scale)
        if (target := run.grad(many)) is not None:
            _add_outer(run, target, across, vectors)
            run.kernels.add_scaled_rows(across.size, vectors.cols, target, matrices, along_rows)
        if (target := run.grad(one)) is not None:
            _add_combined(run, target, across, matrices)
            sums = run.empty(vectors.rows, 1)
            run.kernels.sum_rows(*shape, sums, along_vector)
            run.kernels.add_scaled_rows(*vectors.shape, target, vectors, sums)


class BilinearForms(Layer, types=["tensor"]):
    """Output `i` is `first @ W[i] @ second`."""

    input_count = (2, 2)

    def set_up(self) -> None:
        self._forms = self.weight(0, self.size * self.input_sizes[0], self.input_sizes[1])

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        first = inputs[0].dense(self.input_sizes[0])
        second = inputs[1].dense(self.input_sizes[1], first.rows)
        halfway = run.empty(first.rows, self._forms.value.rows)
        run.gemm(second, self._forms.value, halfway, trans_b=True)
        signal = Signal(_dots(run, halfway, first, self.size), inputs[0].sequences)
        signal.saved = halfway
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad, halfway_grad = output_grad(output), run.zeros(*output.saved.shape)
        _add_combined(run, run.grad(inputs[0]), grad, output.saved)
        _add_outer(run, halfway_grad, grad, inputs[0].dense())
        if self._forms.grad is not None:
            run.gemm(halfway_grad, inputs[1].dense(), self._forms.grad, trans_a=True, beta=1.0)
        if (target := run.grad(inputs[1])) is not None:
            run.gemm(halfway_grad, self._forms.value, target, beta=1.0)
