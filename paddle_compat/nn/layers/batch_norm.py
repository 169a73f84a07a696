"""Batch normalisation of each channel of an image, or each column of a vector."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from paddle_compat.base.geometry import Image
from paddle_compat.constants import PASS_GC, PASS_TEST
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.images.channels import Channels
from paddle_compat.nn.images.frames import read_image
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class Statistics(NamedTuple):
    """One number a channel in each. The last two are for the backward pass."""

    sums: Tensor
    squares: Tensor
    means: Tensor
    inverse_deviations: Tensor
    no_shifts: Tensor
    grad_sums: Tensor
    covariances: Tensor

    @classmethod
    def zeros(cls, run: Run, channels: int) -> Statistics:
        block = run.zeros(len(cls._fields), channels)
        return cls(*(block.row_slice(row, row + 1) for row in range(block.rows)))


class BatchNorm(Layer, types=["batch_norm", "cudnn_batch_norm", "mkldnn_batch_norm"]):
    """Its second and third inputs only name the parameters that hold the moving statistics."""

    input_count = (3, 3)
    standard_bias = False

    def set_up(self) -> None:
        config = self.config
        image = self._image = Image.of(config.inputs[0].image_conf)
        depth = config.inputs[0].image_conf.img_size_z
        self._planes = image._replace(channels=image.channels * depth).checked()
        self._scales, self._means, self._variances = (
            self.weight(index, 1, image.channels) for index in range(3)
        )
        self._shifts = self.bias(image.channels)
        self._tests_with_batch = config.HasField("use_global_stats") and not config.use_global_stats
        self._fraction: float = config.moving_average_fraction
        self._epsilon: float = config.epsilon
        if not 0 <= self._fraction <= 1:
            raise ValueError(f"moving_average_fraction is {self._fraction}, expected 0 to 1")
        if not self._epsilon > 0:
            raise ValueError(f"epsilon is {self._epsilon}, expected more than 0")

    def find_statistics(
        self, run: Run, count: int, measure: Callable[[Statistics], None]
    ) -> Statistics:
        """`measure` finds the sums and squares of the batch, which has `count` values a channel."""
        channels = self._image.channels
        found = Statistics.zeros(run, channels)
        moving = (self._means.value, self._variances.value)
        if run.pass_type == PASS_TEST and not self._tests_with_batch:
            moments = (*moving, 1.0)
        else:
            moments = (found.sums, found.squares, 1 / max(count, 1))
            measure(found)
            # As in the legacy library, a test that uses the batch's statistics also moves them.
            if count and run.pass_type != PASS_GC:
                run.kernels.move_statistics(1, channels, *moving, *moments, self._fraction)
        factors = (found.means, found.inverse_deviations)
        run.kernels.find_norm_factors(1, channels, *factors, *moments, self._epsilon)
        return found

    def add_parameter_grads(self, run: Run, found: Statistics) -> None:
        count = self._image.channels
        if self._shifts is not None and self._shifts.grad is not None:
            run.kernels.add_scaled(1, count, self._shifts.grad, found.grad_sums, 1.0)
        if self._scales.grad is not None:
            run.kernels.add_product(
                1, count, self._scales.grad, found.covariances, found.inverse_deviations, 1.0
            )

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        values, count = read_image(self._planes, inputs[0])[0], self._image.channels
        channels = Channels(run, values, count)

        def measure(found: Statistics) -> None:
            channels.add_sums(found.sums, values)
            channels.add_covariances(found.squares, values, found.sums, values, found.sums)

        found = self.find_statistics(run, values.size // count, measure)
        factors = (found.means, found.inverse_deviations)
        shifts = found.no_shifts if self._shifts is None else self._shifts.value
        out = run.empty(values.rows, values.cols)
        run.kernels.normalise_channels(
            *channels.grid, out, values, *factors, self._scales.value, shifts, channels.period
        )
        output = Signal(out, inputs[0].sequences, inputs[0].frame)
        output.saved = found
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad, values, count = output_grad(output), inputs[0].dense(), self._image.channels
        found: Statistics = output.saved
        channels = Channels(run, values, count)
        channels.add_sums(found.grad_sums, grad)
        channels.add_covariances(found.covariances, grad, found.grad_sums, values, found.sums)
        self.add_parameter_grads(run, found)
        in_grad, keep = run.grad_to_write(inputs[0])
        if in_grad is not None:
            run.kernels.normalise_channels_backward(
                *channels.grid,
                in_grad,
                grad,
                values,
                found.means,
                found.inverse_deviations,
                self._scales.value,
                found.grad_sums,
                found.covariances,
                channels.share,
                channels.period,
                keep,
            )
