"""The convolution layer with its output in blocks."""

from __future__ import annotations

from functools import partial
from typing import Any

from paddle_compat.nn.blocked.base import InBlocks
from paddle_compat.nn.blocked.signals import BlockedSignal, add_blocked_grad, holding
from paddle_compat.nn.images.block_correlation import BlockCorrelation
from paddle_compat.nn.images.blocks import Blocks, Finish, to_blocks
from paddle_compat.nn.layers.convolution import Convolution
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class BlockedConvolution(InBlocks, Convolution):
    @classmethod
    def suits(cls, config: Any) -> bool:
        is_ordinary = config.type.endswith("conv") and len(config.inputs) == 1
        shares_biases = config.shared_biases or not config.bias_parameter_name
        return is_ordinary and shares_biases and super().suits(config)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        signal = inputs[0]
        correlation = self._banks[0].correlation(run, signal)
        if not isinstance(correlation, BlockCorrelation):
            return super().forward(run, inputs)
        if blocked := holding(signal, correlation.large):
            images = blocked.blocks.tensor()
        else:
            planes = signal.dense()
            images = to_blocks(run.workspace, planes, correlation.large)
            if images is planes and not run.training:
                images = run.copy_of(planes)  # They may be read after the user has changed them.
        source = correlation.small_side(run, images, self._weights[0].value)
        bias = run.copy_of(self._shared_biases.value) if self._shared_biases else None
        blocks = Blocks(run.workspace, signal.rows, correlation.small, source, Finish(bias))
        output = BlockedSignal(run, blocks, signal.sequences, correlation.small.frame)
        if run.training:
            output.saved = (correlation, images)
        return output

    def finish_forward(self, run: Run, output: Signal) -> None:
        super().finish_forward(run, output)
        if run.training and isinstance(output, BlockedSignal):
            output.blocks.tensor()  # The backward pass needs it, so no later step may be fused.

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if not isinstance(output, BlockedSignal):
            super().backward(run, inputs, output)
            return
        (correlation, images), filters, biases = output.saved, self._weights[0], self._shared_biases
        grad = self.grad_before_relu(run, output, biases.grad if biases else None)
        if filters.grad is not None:
            correlation.add_filter_grad(run, images, grad, filters.grad)
        if inputs[0].needs_grad:
            write = partial(correlation.write_large_side, run, grad, filters.value)
            add_blocked_grad(run, inputs[0], correlation.large, write)
