"""Layers that work on each value by itself."""

from __future__ import annotations

from paddle_compat.nn.layers.arrange import common_frame
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class AddTo(Layer, types=["addto"]):
    """The sum of its inputs. With one input and a `drop_rate`, it is `dropout_layer`."""

    input_count = (1, None)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        out = run.copy_of(inputs[0].dense())
        for signal in inputs[1:]:
            run.kernels.add_scaled(1, out.size, out, signal.dense(out.cols, out.rows), 1.0)
        return Signal(out, inputs[0].sequences, common_frame(inputs, out.cols, self.size))

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        for signal in inputs:
            run.add_grad(signal, output_grad(output))


class SlopeIntercept(Layer, types=["slope_intercept"]):
    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value, config = inputs[0].dense(self.size), self.config
        out = run.empty(*value.shape)
        run.kernels.scale_and_shift(1, out.size, out, value, config.slope, config.intercept)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        run.add_grad(inputs[0], output_grad(output), self.config.slope)


class Clip(Layer, types=["clip"]):
    regularised = False

    def set_up(self) -> None:
        limits = self.config.inputs[0].clip_conf
        self._limits = (limits.min, limits.max)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value = inputs[0].dense()
        out = run.empty(*value.shape)
        run.kernels.clip_values(1, out.size, out, value, *self._limits)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is not None:
            value = inputs[0].value
            run.kernels.clip_backward(1, target.size, target, output.grad, value, *self._limits)


class ScaleShift(Layer, types=["scale_shift"]):
    """One learned factor and one learned offset for all values."""

    standard_bias = False
    regularised = False

    def set_up(self) -> None:
        self._scale, self._shift = self.weight(0, 1, 1), self.bias(1)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value = inputs[0].dense()
        out = run.zeros(*value.shape)
        run.kernels.add_scaled_columns(1, out.size, out, value, self._scale.value, 0)
        if self._shift is not None:
            run.kernels.add_channel_bias(1, out.size, out, self._shift.value, 1)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad = output_grad(output)
        if self._scale.grad is not None:
            run.kernels.sum_column_products(grad.size, 1, self._scale.grad, grad, inputs[0].value)
        if self._shift is not None and self._shift.grad is not None:
            run.kernels.sum_columns(grad.size, 1, self._shift.grad, grad)
        if (target := run.grad(inputs[0])) is not None:
            run.kernels.add_scaled_columns(1, grad.size, target, grad, self._scale.value, 0)


class ParametricRelu(Layer, types=["prelu"]):
    """Negative values are scaled by a weight that `partial_sum` neighbouring columns share."""

    regularised = False

    def set_up(self) -> None:
        self._shared: int = self.config.partial_sum
        if not self._shared or self.size % self._shared:
            raise ValueError(f"partial_sum {self._shared} does not divide its size {self.size}")
        self._leaks = self.weight(0, 1, self.size // self._shared)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value = inputs[0].dense(self.size)
        out = run.zeros(*value.shape)
        run.kernels.add_leaky(*out.shape, out, value, value, self._leaks.value, self._shared)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad, value, leaks = output_grad(output), inputs[0].dense(), self._leaks
        if leaks.grad is not None:
            sums = run.scratch("row sums", grad.rows, leaks.grad.cols)
            run.kernels.sum_leaked(sums.size, self._shared, sums, grad, value)
            run.kernels.sum_columns(*sums.shape, leaks.grad, sums)
        if (target := run.grad(inputs[0])) is not None:
            run.kernels.add_leaky(*grad.shape, target, grad, value, leaks.value, self._shared)
