"""A batch of images in blocks, whose last steps are left undone until its values are needed.

That is how layers are fused. A convolution gives a batch that is not computed yet. Batch norm, ReLU
and a shortcut each add a step to it, and whoever needs the values has them all done in one pass.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from paddle_compat.base.geometry import Image
from paddle_compat.devices.base import Device
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.workspace import Workspace


class Finish(NamedTuple):
    """The `FINISH` of `swig/compute/wide/images.h`: steps that are done in this order."""

    bias: Tensor | None = None
    means: Tensor | None = None
    inverse_deviations: Tensor | None = None
    scales: Tensor | None = None
    shifts: Tensor | None = None
    relu: bool = False
    shortcut: Tensor | None = None
    last_relu: bool = False


NO_FINISH = Finish()
# Writes a batch to a tensor, with some steps done.
Source = Callable[[Tensor, Finish], None]


def blocks_width(image: Image, device: Device) -> int:
    """The values that one image takes. This follows `pitch_of` in `swig/compute/wide/images.h`."""
    channels, lanes = image.channels, device.lanes
    return image.pixels * (channels if 2 * channels < lanes else channels + -channels % lanes)


def empty_blocks(workspace: Workspace, rows: int, image: Image) -> Tensor:
    return workspace.empty(rows, blocks_width(image, workspace.device))


def to_blocks(workspace: Workspace, planes: Tensor, image: Image) -> Tensor:
    if image.channels == 1:
        return planes
    out = empty_blocks(workspace, planes.rows, image)
    workspace.device.kernels.planes_to_blocks(*planes.shape, out, planes, image.channels)
    return out


def to_planes(workspace: Workspace, blocks: Tensor, image: Image) -> Tensor:
    out = workspace.empty(blocks.rows, image.size)
    workspace.device.kernels.blocks_to_planes(*out.shape, out, blocks, image.channels, False)
    return out


def finishing(blocks: Tensor, image: Image) -> Source:
    """The source of a batch that is computed already."""
    grid = blocks.rows * image.pixels, image.channels
    return lambda out, finish: blocks.device.kernels.finish_blocks(*grid, out, blocks, *finish)


class Blocks:
    """Its values never change. They must not depend on a parameter's memory either, since a user
    may ask for a layer's output after writing to that.
    """

    __slots__ = ("_finish", "_source", "_workspace", "image", "rows")

    def __init__(
        self,
        workspace: Workspace,
        rows: int,
        image: Image,
        source: Tensor | Source,
        finish: Finish = NO_FINISH,
    ) -> None:
        self._workspace = workspace
        self.rows, self.image = rows, image
        self._source, self._finish = source, finish

    @property
    def grid(self) -> tuple[int, int]:
        """For the routines whose rows are pixels."""
        return self.rows * self.image.pixels, self.image.channels

    @property
    def is_computed(self) -> bool:
        return isinstance(self._source, Tensor) and self._finish is NO_FINISH

    def tensor(self) -> Tensor:
        if isinstance(self._source, Tensor) and self._finish is NO_FINISH:
            return self._source
        out = self.copy()
        if not self._workspace.is_replayed:
            self._source, self._finish = out, NO_FINISH
        return out

    def copy(self) -> Tensor:
        """The values, in new memory that the caller may change."""
        out = empty_blocks(self._workspace.for_late_use(), self.rows, self.image)
        source = self._source
        (finishing(source, self.image) if isinstance(source, Tensor) else source)(out, self._finish)
        return out

    def has_room_for(self, step: str) -> bool:
        """Whether neither that step nor a later one is waiting."""
        return not any(self._finish[Finish._fields.index(step) :])

    def _followed_by(self, **steps: Tensor | bool | None) -> Blocks:
        source, finish = self._source, self._finish
        if not self.has_room_for(next(iter(steps))):
            source, finish = self.tensor(), NO_FINISH
        finish = finish._replace(**steps)  # type: ignore[arg-type]
        return Blocks(self._workspace, self.rows, self.image, source, finish)

    def normalised(self, steps: Finish) -> Blocks:
        return self._followed_by(
            means=steps.means,
            inverse_deviations=steps.inverse_deviations,
            scales=steps.scales,
            shifts=steps.shifts,
        )

    def rectified(self) -> Blocks:
        if self._finish.shortcut is None:
            return self._followed_by(relu=True)
        return self if self._finish.last_relu else self._followed_by(last_relu=True)

    def plus(self, other: Tensor) -> Blocks:
        return self._followed_by(shortcut=other)
