"""Cost layers. Each gives one cost a row, and starts the backward pass from their sum."""

from __future__ import annotations

from typing import ClassVar

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.labels import dense_labels, numbers, row_weights
from paddle_compat.nn.layers.base import Layer
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class LabelCost(Layer):
    """A cost of an output and a label, with an optional weight for each row."""

    input_count = (2, 3)
    is_cost = True
    regularised = False

    def set_up(self) -> None:
        self.coefficient = self.config.coeff

    def read_label(self, run: Run, label: Signal, output: Tensor) -> Tensor:
        raise NotImplementedError

    def measure(self, run: Run, cost: Tensor, output: Tensor, label: Tensor) -> None:
        raise NotImplementedError

    def add_slope(
        self, run: Run, grad: Tensor, output: Tensor, label: Tensor, weights: Tensor | None
    ) -> None:
        raise NotImplementedError

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        output = inputs[0].dense()
        label = self.read_label(run, inputs[1], output)
        weights = row_weights(inputs, 2, output.rows)
        cost = run.empty(output.rows, 1)
        self.measure(run, cost, output, label)
        if weights is not None:
            run.kernels.scale_rows(cost.rows, 1, cost, cost, weights)
        signal = Signal(cost, inputs[0].sequences)
        signal.saved = (output, label, weights)
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad = run.grad(inputs[0])
        if grad is None:
            return
        self.add_slope(run, grad, *output.saved)
        if self.coefficient != 1:
            # As in the legacy trainer, this also scales what later layers added to that gradient.
            run.kernels.scale_and_shift(1, grad.size, grad, grad, self.coefficient, 0.0)


class CrossEntropy(LabelCost, types=["multi-class-cross-entropy"]):
    def read_label(self, run: Run, label: Signal, output: Tensor) -> Tensor:
        return label.checked_ids(output.cols, output.rows).tensor

    def measure(self, run: Run, cost: Tensor, output: Tensor, label: Tensor) -> None:
        run.kernels.cross_entropy(1, output.rows, cost, output, output.cols, label)

    def add_slope(
        self, run: Run, grad: Tensor, output: Tensor, label: Tensor, weights: Tensor | None
    ) -> None:
        run.kernels.cross_entropy_slope(1, output.rows, grad, output, output.cols, label, weights)


class SelfNormCrossEntropy(CrossEntropy, types=["multi_class_cross_entropy_with_selfnorm"]):
    """Takes unnormalised scores, and also pulls the sum of each row towards 1."""

    def _row_sums(self, run: Run, output: Tensor) -> Tensor:
        sums = run.scratch("row sums", output.rows, 1)
        run.kernels.sum_rows(output.rows, output.cols, sums, output)
        return sums

    def measure(self, run: Run, cost: Tensor, output: Tensor, label: Tensor) -> None:
        super().measure(run, cost, output, label)
        alpha = self.config.softmax_selfnorm_alpha
        run.kernels.add_self_norm(output.rows, 1, cost, self._row_sums(run, output), alpha)

    def add_slope(
        self, run: Run, grad: Tensor, output: Tensor, label: Tensor, weights: Tensor | None
    ) -> None:
        super().add_slope(run, grad, output, label, weights)
        sums, alpha = self._row_sums(run, output), self.config.softmax_selfnorm_alpha
        run.kernels.self_norm_slope(grad.rows, grad.cols, grad, sums, weights, alpha)


class ElementwiseCost(LabelCost):
    """The sum over a row of a loss of each value and its label."""

    loss: ClassVar[int]  # a member of `enum Loss` in `swig/kernels/costs.h`

    def read_label(self, run: Run, label: Signal, output: Tensor) -> Tensor:
        if label.sparse is None:
            return label.dense(output.cols, output.rows)
        return dense_labels(run, label, output.rows, output.cols)

    def measure(self, run: Run, cost: Tensor, output: Tensor, label: Tensor) -> None:
        run.kernels.sum_losses(*output.shape, cost, output, label, self.loss, self.config.delta)

    def add_slope(
        self, run: Run, grad: Tensor, output: Tensor, label: Tensor, weights: Tensor | None
    ) -> None:
        delta = self.config.delta
        run.kernels.add_loss_slopes(*grad.shape, grad, output, label, weights, self.loss, delta)


class SquareError(ElementwiseCost, types=["square_error"]):
    loss = 0


class Huber(ElementwiseCost, types=["huber_regression", "smooth_l1"]):
    """Smooth L1 is this loss with the default `delta` of 1."""

    loss = 1


class SoftCrossEntropy(ElementwiseCost, types=["soft_binary_class_cross_entropy"]):
    loss = 2


class MultiLabelCrossEntropy(ElementwiseCost, types=["multi_binary_label_cross_entropy"]):
    loss = 3

    def read_label(self, run: Run, label: Signal, output: Tensor) -> Tensor:
        return dense_labels(run, label, output.rows, output.cols, binary=True)


class HuberClassification(ElementwiseCost, types=["huber_classification", "huber"]):
    loss = 4

    def read_label(self, run: Run, label: Signal, output: Tensor) -> Tensor:
        if output.cols != 1:
            raise ValueError(f"its input has {output.cols} values a row, expected 1")
        label.checked_ids(2)
        return numbers(run, label, output.rows)


class RankCost(Layer, types=["rank-cost"]):
    """The logistic loss of one score less another. As in the legacy, `coeff` has no effect."""

    input_count = (3, 4)
    is_cost = True
    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        rows = inputs[0].rows
        left, right = inputs[0].dense(1), inputs[1].dense(1, rows)
        label, weights = numbers(run, inputs[2], rows), row_weights(inputs, 3, rows)
        cost, slope = run.empty(rows, 1), run.empty(rows, 1)
        run.kernels.rank_cost(1, rows, cost, slope, left, right, label, weights)
        signal = Signal(cost, inputs[0].sequences)
        signal.saved = slope
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        for signal, sign in ((inputs[0], 1.0), (inputs[1], -1.0)):
            if (grad := run.grad(signal)) is not None:
                run.kernels.add_scaled(1, grad.size, grad, output.saved, sign)


class SumCost(Layer, types=["sum_cost"]):
    is_cost = True
    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value = inputs[0].dense()
        cost = run.empty(value.rows, 1)
        run.kernels.sum_rows(value.rows, value.cols, cost, value)
        return Signal(cost, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (grad := run.grad(inputs[0])) is not None:
            run.kernels.scale_and_shift(1, grad.size, grad, grad, 1.0, 1.0)
