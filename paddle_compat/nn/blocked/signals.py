"""A signal that holds images in blocks, and looks like any other to a plain layer or a user."""

from __future__ import annotations

from collections.abc import Callable

from paddle_compat.base.geometry import Image
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.activations import KINDS
from paddle_compat.nn.images.blocks import Blocks, empty_blocks, to_blocks, to_planes
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Sequences, Signal


class BlockedSignal(Signal):
    """`value` and `grad` are converted to planes when they are asked for.

    The gradient lies in one form at a time, that of whoever added to it last.
    """

    __slots__ = (
        "_grad",
        "_value",
        "_workspace",
        "blocked_grad",
        "blocks",
        "ends_in_relu",
        "grad_has_relu",
        "grad_is_complete",
        "grad_is_shared",
        "grad_lacks_relu",
        "stand_in",
    )

    def __init__(
        self, run: Run, blocks: Blocks, sequences: Sequences | None, frame: tuple[int, int]
    ) -> None:
        self._workspace, self.blocks = run.workspace, blocks
        self._value: Tensor | None = None
        self.stand_in: Signal | None = None  # the blocks as plain values, for an activation
        self.ends_in_relu = False
        self.ids = self.sparse = None
        self.rows = blocks.rows
        self._start(sequences, frame)

    @property  # type: ignore[misc]
    def value(self) -> Tensor:  # type: ignore[override]
        if self._value is not None:
            return self._value
        workspace = self._workspace
        planes = to_planes(workspace.for_late_use(), self.blocks.tensor(), self.blocks.image)
        if not workspace.is_replayed:
            self._value = planes
        return planes

    def dense_width(self) -> int:
        return self.blocks.image.size

    @property  # type: ignore[override]
    def grad(self) -> Tensor | None:
        if self.blocked_grad is None:
            return self._grad
        workspace, image = self._workspace, self.blocks.image
        if not self.grad_is_complete:  # A plain layer is about to add to it.
            self.grad = to_planes(workspace, self.blocked_grad, image)
            return self._grad
        planes = to_planes(workspace.for_late_use(), self.blocked_grad, image)
        if self.grad_lacks_relu:
            planes.device.kernels.apply_slope(*planes.shape, planes, self.value, KINDS["relu"])
        return planes

    @grad.setter
    def grad(self, planes: Tensor | None) -> None:
        self._grad = planes
        self.blocked_grad: Tensor | None = None
        self.grad_is_shared = False  # with another signal, so that it must not be changed
        self.grad_has_relu = False  # The last reader has applied the slope of the ReLU.
        self.grad_is_complete = self.grad_lacks_relu = False

    def has_grad(self) -> bool:
        return self._grad is not None or self.blocked_grad is not None

    def grad_in_blocks(self) -> Tensor | None:
        if self._grad is not None:
            self.set_blocked_grad(to_blocks(self._workspace, self._grad, self.blocks.image))
        return self.blocked_grad

    def set_blocked_grad(self, blocks: Tensor, is_shared: bool = False) -> None:
        self._grad, self.blocked_grad, self.grad_is_shared = None, blocks, is_shared
        self.grad_has_relu = False


def holding(signal: Signal, image: Image) -> BlockedSignal | None:
    """The signal, if it has blocks of such images. A config may read one as another shape."""
    return signal if isinstance(signal, BlockedSignal) and signal.blocks.image == image else None


def add_blocked_grad(
    run: Run, signal: Signal, image: Image, write: Callable[[Tensor, Tensor | None], None]
) -> None:
    """`write(out, earlier)` must set `out` to a gradient in blocks, plus `earlier` if given."""
    out = empty_blocks(run.workspace, signal.rows, image)
    if blocked := holding(signal, image):
        write(out, blocked.grad_in_blocks())
        blocked.set_blocked_grad(out)
    else:
        write(out, None)
        run.adopt_grad(signal, to_planes(run.workspace, out, image))
