"""Batch normalisation of images in blocks."""

from __future__ import annotations

from typing import Any

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.blocked.base import InBlocks, blocked_grad
from paddle_compat.nn.blocked.signals import BlockedSignal, add_blocked_grad, holding
from paddle_compat.nn.images.blocks import Finish
from paddle_compat.nn.images.frames import image_of
from paddle_compat.nn.layers.batch_norm import BatchNorm, Statistics
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class BlockedBatchNorm(InBlocks, BatchNorm):
    """With the moving statistics, it only adds a step to the convolution before it."""

    @classmethod
    def suits(cls, config: Any) -> bool:
        is_flat = all(each.image_conf.img_size_z == 1 for each in config.inputs)
        return is_flat and super().suits(config)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        signal = holding(inputs[0], image_of(self._image, inputs[0]))
        if signal is None:
            return super().forward(run, inputs)
        blocks = signal.blocks

        def measure(found: Statistics) -> None:
            run.kernels.moments_of_blocks(*blocks.grid, found.sums, found.squares, blocks.tensor())

        found = self.find_statistics(run, blocks.grid[0], measure)
        scales = run.copy_of(self._scales.value)
        shifts = run.copy_of(self._shifts.value) if self._shifts else None
        steps = Finish(None, found.means, found.inverse_deviations, scales, shifts, self.fuses_relu)
        output = BlockedSignal(run, blocks.normalised(steps), signal.sequences, signal.frame)
        output.saved = (found, steps)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        signal = inputs[0]
        if not (isinstance(output, BlockedSignal) and isinstance(signal, BlockedSignal)):
            super().backward(run, inputs, output)
            return
        (found, steps), blocks = output.saved, signal.blocks
        output.grad_lacks_relu = self.fuses_relu
        fixed = (found.grad_sums, found.covariances, blocked_grad(output), blocks.tensor(), *steps)

        def write(out: Tensor | None, earlier: Tensor | None) -> None:
            run.kernels.normalise_blocks_backward(*blocks.grid, out, earlier, *fixed)

        if signal.needs_grad:
            add_blocked_grad(run, signal, blocks.image, write)
        else:
            write(None, None)
        self.add_parameter_grads(run, found)
