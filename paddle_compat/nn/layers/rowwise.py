"""Layers that combine each row with one number: a weight, an exponent or a norm."""

from __future__ import annotations

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


def _row_products(run: Run, left: Tensor, right: Tensor) -> Tensor:
    sums = run.empty(left.rows, 1)
    run.kernels.sum_row_products(left.rows, left.cols, sums, left, right)
    return sums


def _add_scaled_rows(run: Run, signal: Signal, values: Tensor, scales: Tensor) -> None:
    if (target := run.grad(signal)) is not None:
        run.kernels.add_scaled_rows(*target.shape, target, values, scales)


class Scaling(Layer, types=["scaling"]):
    input_count = (2, 2)
    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        weights = inputs[0].dense(1)
        out = run.empty(weights.rows, self.size)
        run.kernels.scale_rows(*out.shape, out, inputs[1].dense(out.cols, out.rows), weights)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad = output_grad(output)
        run.add_grad(inputs[0], _row_products(run, grad, inputs[1].dense()))
        _add_scaled_rows(run, inputs[1], grad, inputs[0].dense())


class Blend(Layer, types=["interpolation"]):
    """`weight * first + (1 - weight) * second`."""

    input_count = (3, 3)
    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        weights = inputs[0].dense(1)
        rows = weights.rows
        first, second = (signal.dense(self.size, rows) for signal in inputs[1:])
        out, rest = run.empty(rows, self.size), run.empty(rows, 1)
        run.kernels.scale_and_shift(1, rows, rest, weights, -1.0, 1.0)
        run.kernels.scale_rows(*out.shape, out, first, weights)
        run.kernels.add_scaled_rows(*out.shape, out, second, rest)
        signal = Signal(out, inputs[0].sequences)
        signal.saved = rest
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad = output_grad(output)
        for signal, share, sign in (
            (inputs[1], inputs[0].dense(), 1),
            (inputs[2], output.saved, -1),
        ):
            run.add_grad(inputs[0], _row_products(run, grad, signal.dense()), sign)
            _add_scaled_rows(run, signal, grad, share)


class Power(Layer, types=["power"]):
    input_count = (2, 2)
    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        exponents = inputs[0].dense(1)
        out = run.empty(exponents.rows, self.size)
        run.kernels.raise_rows(*out.shape, out, inputs[1].dense(out.cols, out.rows), exponents)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad, exponents, bases = output_grad(output), inputs[0].dense(), inputs[1].dense()
        if inputs[0].needs_grad:
            sums = run.empty(grad.rows, 1)
            run.kernels.sum_exponent_slopes(*grad.shape, sums, grad, output.value, bases)
            run.add_grad(inputs[0], sums)
        if (target := run.grad(inputs[1])) is not None:
            run.kernels.add_base_slopes(*grad.shape, target, grad, bases, exponents)


class Normalise(Layer, types=["sum_to_one_norm", "row_l2_norm"]):
    """Divides each row by its sum, or by its length."""

    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value = inputs[0].dense(self.size)
        out, norms = run.empty(*value.shape), run.empty(value.rows, 1)
        if self.type == "row_l2_norm":
            run.kernels.sum_row_products(*value.shape, norms, value, value)
            run.kernels.take_roots(1, norms.size, norms)
        else:
            run.kernels.sum_rows(*value.shape, norms, value)
        run.kernels.divide_rows(*out.shape, out, value, norms)
        signal = Signal(out, inputs[0].sequences)
        signal.saved = norms
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is not None:
            grad, out = output_grad(output), output.dense()
            norm_slopes = out if self.type == "row_l2_norm" else None
            dots = _row_products(run, grad, out)
            run.kernels.normalise_backward(
                *grad.shape, target, grad, norm_slopes, dots, output.saved
            )


class L2Distance(Layer, types=["l2_distance"]):
    input_count = (2, 2)
    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        difference = run.copy_of(inputs[0].dense())
        second = inputs[1].dense(difference.cols, difference.rows)
        run.kernels.add_scaled(1, second.size, difference, second, -1.0)
        out = _row_products(run, difference, difference)
        run.kernels.take_roots(1, out.size, out)
        signal = Signal(out, inputs[0].sequences)
        signal.saved = difference
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        slopes = output.saved
        run.kernels.distance_slopes(*slopes.shape, slopes, output.grad, output.value)
        run.add_grad(inputs[0], slopes)
        run.add_grad(inputs[1], slopes, -1.0)
