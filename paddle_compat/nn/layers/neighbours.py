"""Small convolutions: over the next steps of a sequence, and round the values of a row."""

from __future__ import annotations

import numpy as np

from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.layers.kinds import Plain
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal, owners_of_rows


class RowConvolution(Layer, types=["row_conv"]):
    """Each column is a weighted sum of its values at this step and the next few."""

    def set_up(self) -> None:
        self._steps: int = self.config.inputs[0].row_conv_conf.context_length
        self._filters = self.weight(0, self._steps, self.size)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value, starts = inputs[0].dense(self.size), inputs[0].checked_sequences().starts
        owners, rows = owners_of_rows(starts), np.arange(value.rows)
        out, ahead = run.zeros(*value.shape), run.upload(starts[owners + 1] - 1 - rows)
        for shift in range(self._steps):
            scales = self._filters.value.row_slice(shift, shift + 1)
            run.kernels.add_shifted_steps(*out.shape, out, value, scales, ahead, shift, 1)
        output = Signal(out, inputs[0].sequences)
        output.saved = (ahead, rows - starts[owners])
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad, target, filters = output_grad(output), run.grad(inputs[0]), self._filters
        ahead, behind = output.saved[0], run.upload(output.saved[1])
        for shift in range(self._steps):
            if filters.grad is not None:
                sums = filters.grad.row_slice(shift, shift + 1)
                run.kernels.sum_shifted_products(
                    *grad.shape, sums, grad, inputs[0].value, ahead, shift
                )
            if target is not None:
                scales = filters.value.row_slice(shift, shift + 1)
                run.kernels.add_shifted_steps(*grad.shape, target, grad, scales, behind, shift, -1)


class CircularConvolution(Plain, types=["conv_shift"]):
    """Each row of the first input, filtered by its row of the second. The ends of a row meet."""

    input_count = (2, 2)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value = inputs[0].dense(self.size)
        taps = inputs[1].dense(None, value.rows)
        if not self.size or taps.cols % 2 == 0:
            raise ValueError(f"it cannot centre {taps.cols} taps on each of {self.size} values")
        out = run.zeros(*value.shape)
        run.kernels.add_circular(*out.shape, out, value, taps, taps.cols, 1)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad, value, taps = output_grad(output), inputs[0].dense(), inputs[1].dense()
        if (target := run.grad(inputs[0])) is not None:
            run.kernels.add_circular(*grad.shape, target, grad, taps, taps.cols, -1)
        if (target := run.grad(inputs[1])) is not None:
            run.kernels.add_circular_tap_slopes(*taps.shape, target, grad, value, value.cols)
