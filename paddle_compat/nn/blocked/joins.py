"""Sums and pooling of images in blocks."""

from __future__ import annotations

from typing import Any

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.blocked.base import InBlocks, blocked_grad
from paddle_compat.nn.blocked.signals import BlockedSignal, add_blocked_grad, holding
from paddle_compat.nn.images.blocks import Blocks, Finish, empty_blocks
from paddle_compat.nn.images.frames import image_of
from paddle_compat.nn.layers.arrange import common_frame
from paddle_compat.nn.layers.elementwise import AddTo
from paddle_compat.nn.layers.image_pooling import WindowPooling
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


def _all_alike(inputs: list[Signal]) -> list[BlockedSignal]:
    """The inputs if they are all blocks of one shape, and else nothing."""
    blocked = [each for each in inputs if isinstance(each, BlockedSignal)]
    shapes = {(each.rows, each.blocks.image) for each in blocked}
    return blocked if len(blocked) == len(inputs) and len(shapes) == 1 else []


class BlockedAddTo(InBlocks, AddTo):
    @classmethod
    def suits(cls, config: Any) -> bool:
        return not config.bias_parameter_name and super().suits(config)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        terms = [each.blocks for each in _all_alike(inputs)]
        if not terms:
            return super().forward(run, inputs)
        # The sum of two becomes the last step of one that is yet to be computed.
        if len(terms) == 2 and (terms[0].is_computed or not terms[0].has_room_for("shortcut")):
            terms.reverse()
        total = terms[0]
        for other in terms[1:]:
            total = total.plus(other.tensor())
        frame = common_frame(inputs, total.image.size, self.size)
        return BlockedSignal(run, total, inputs[0].sequences, frame)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if not isinstance(output, BlockedSignal):
            super().backward(run, inputs, output)
            return
        grad = self.grad_before_relu(run, output)
        for signal in _all_alike(inputs):
            if not signal.needs_grad:
                continue
            if (earlier := signal.grad_in_blocks()) is None:
                signal.set_blocked_grad(grad, is_shared=True)
            else:
                total = run.empty(*grad.shape)
                adding = Finish(shortcut=earlier)
                run.kernels.finish_blocks(*output.blocks.grid, total, grad, *adding)
                signal.set_blocked_grad(total)


class BlockedPooling(InBlocks, WindowPooling):
    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        image = image_of(self._image, inputs[0])
        signal = holding(inputs[0], image)
        if signal is None:
            return super().forward(run, inputs)
        pooler, images = self.pooler_for(run, image), signal.blocks.tensor()
        out = empty_blocks(run.workspace, images.rows, pooler.output)
        run.kernels.pool_blocks(*images.shape, out, images, pooler.shape, pooler.shares)
        blocks = Blocks(run.workspace, out.rows, pooler.output, out)
        output = BlockedSignal(run, blocks, signal.sequences, pooler.output.frame)
        if run.training:
            output.saved = (pooler, images)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if not isinstance(output, BlockedSignal):
            super().backward(run, inputs, output)
            return
        pooler, images = output.saved
        fixed = (images, output.blocks.tensor(), blocked_grad(output), pooler.shape, pooler.shares)
        blocked = holding(inputs[0], pooler.image)
        relu = blocked is not None and blocked.ends_in_relu

        def write(out: Tensor, earlier: Tensor | None) -> None:
            run.kernels.pool_blocks_backward(*images.shape, out, earlier, *fixed, relu)

        add_blocked_grad(run, inputs[0], pooler.image, write)
        if blocked is not None:
            blocked.grad_has_relu = relu
