"""The activation, dropout and error clipping of a layer whose output is in blocks."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from paddle_compat.base.geometry import Image
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.activations import KINDS
from paddle_compat.nn.blocked.signals import BlockedSignal
from paddle_compat.nn.images.blocks import Blocks
from paddle_compat.nn.layers.base import Layer
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class InBlocks(Layer):
    """List it before the plain layer among the bases.

    A lone ReLU is fused. Anything else is done by the plain layer's code on a stand-in signal. It
    treats each value by itself, and so does not mind their order.
    """

    @classmethod
    def suits(cls, config: Any) -> bool:
        return config.active_type in KINDS

    @cached_property
    def _is_fused(self) -> bool:
        is_simple = self.config.active_type in ("", "linear", "relu")
        return is_simple and not self.drop_rate and not self._error_limit

    @cached_property
    def fuses_relu(self) -> bool:
        return self._is_fused and self.config.active_type == "relu"

    def finish_forward(self, run: Run, output: Signal) -> None:
        if not isinstance(output, BlockedSignal):
            super().finish_forward(run, output)
        elif self.fuses_relu:
            output.blocks, output.ends_in_relu = output.blocks.rectified(), True
        elif not self._is_fused:
            blocks = output.blocks
            stand_in = output.stand_in = Signal(blocks.copy())
            stand_in.needs_grad, stand_in.saved = output.needs_grad, blocks.image
            super().finish_forward(run, stand_in)
            output.blocks = Blocks(run.workspace, blocks.rows, blocks.image, stand_in.dense())

    def start_backward(self, run: Run, output: Signal) -> None:
        """For a fused ReLU, `backward` still has to apply the slope."""
        if not isinstance(output, BlockedSignal):
            super().start_backward(run, output)
            return
        grad = blocked_grad(output)
        output.grad_is_complete = True
        if (stand_in := output.stand_in) is not None:
            stand_in.grad = run.copy_of(grad) if output.grad_is_shared else grad
            super().start_backward(run, stand_in)
            output.set_blocked_grad(stand_in.grad)

    def _drop(self, run: Run, output: Signal, values: Tensor) -> None:
        if not isinstance(image := output.saved, Image):
            super()._drop(run, output, values)
            return
        mask = (self.drop_rate, *run.kernel_random_key(), self._dropout_key, run.first_row)
        run.kernels.drop_out_blocks(values.rows, image.size, values, image.channels, *mask)

    def grad_before_relu(
        self, run: Run, output: BlockedSignal, bias_grad: Tensor | None = None
    ) -> Tensor:
        """The output's gradient. The sum of each of its channels is added to `bias_grad`."""
        sloped = grad = blocked_grad(output)
        values = output.blocks.tensor() if self.fuses_relu and not output.grad_has_relu else None
        if values is not None and output.grad_is_shared:
            sloped = run.empty(*grad.shape)
            output.set_blocked_grad(sloped)
        if values is not None or bias_grad is not None:
            run.kernels.relu_and_bias_backward(*output.blocks.grid, sloped, bias_grad, grad, values)
        return sloped


def blocked_grad(output: BlockedSignal) -> Tensor:
    """The gradient that `backward` was called for."""
    if (grad := output.grad_in_blocks()) is None:
        raise RuntimeError(f"layer {output.name!r} has no gradient")
    return grad
