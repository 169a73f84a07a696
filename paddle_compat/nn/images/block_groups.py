"""A convolution in groups on images in blocks: each group's channels are copied out and back."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from paddle_compat.base.geometry import Image, Window
from paddle_compat.devices.base import Device
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.images.block_correlation import BlockCorrelation, PackedFilters
from paddle_compat.nn.images.blocks import Finish, Source, blocks_width, empty_blocks, finishing
from paddle_compat.nn.run import Run


def block_correlation_for(
    device: Device, window: Window, large: Image, small: Image, groups: int, packed: PackedFilters
) -> BlockCorrelation | None:
    """None if the sizes do not suit the routines."""
    if groups == 1 or groups == large.channels == small.channels:
        suits = BlockCorrelation.suits(device, window, large, small)
        return BlockCorrelation(device, window, large, small, packed, groups > 1) if suits else None
    if BlockCorrelation.suits(device, window, _part_of(large, groups), _part_of(small, groups)):
        return _GroupByGroup(device, window, large, small, packed, groups)
    return None


def _part_of(image: Image, groups: int) -> Image:
    return image._replace(channels=image.channels // groups)


class _Side:
    """The large or the small images of a batch, and room for one group of their channels."""

    def __init__(self, run: Run, name: str, whole: Tensor, image: Image, groups: int) -> None:
        part = _part_of(image, groups)
        self.part = run.scratch(f"{name} group", whole.rows, blocks_width(part, run.device))
        self._copy, self._channels = run.kernels.copy_columns, part.channels
        self._whole_pixels, self._part_pixels = (
            each.reshape(each.rows * image.pixels, each.cols // image.pixels)
            for each in (whole, self.part)
        )

    def _columns(self, group: int) -> Tensor:
        return self._whole_pixels.col_slice(group * self._channels, (group + 1) * self._channels)

    def take(self, group: int) -> Tensor:
        source, target = self._columns(group), self._part_pixels
        self._copy(*source.shape, target, target.stride, source, source.stride)
        return self.part

    def put_back(self, group: int) -> None:
        source, target = self._part_pixels, self._columns(group)
        self._copy(*target.shape, target, target.stride, source, source.stride)


class _GroupByGroup(BlockCorrelation):
    def __init__(
        self,
        device: Device,
        window: Window,
        large: Image,
        small: Image,
        packed: PackedFilters,
        groups: int,
    ) -> None:
        self.large, self.small = large, small
        of_group = partial(
            BlockCorrelation, device, window, _part_of(large, groups), _part_of(small, groups)
        )
        self._groups = [of_group(packed, group=group) for group in range(groups)]

    def _sides(self, run: Run, large: Tensor, small: Tensor) -> tuple[_Side, _Side]:
        count = len(self._groups)
        return (
            _Side(run, "large", large, self.large, count),
            _Side(run, "small", small, self.small, count),
        )

    def _each(self, filters: Tensor) -> Iterator[tuple[int, BlockCorrelation, Tensor]]:
        """The groups, each with its rows of `filters`."""
        height = filters.rows // len(self._groups)
        for index, group in enumerate(self._groups):
            yield index, group, filters.row_slice(index * height, (index + 1) * height)

    def small_side(self, run: Run, large: Tensor, filters: Tensor) -> Source:
        small = empty_blocks(run.workspace, large.rows, self.small)
        source, target = self._sides(run, large, small)
        for index, group, own in self._each(filters):
            group.small_side(run, source.take(index), own)(target.part, Finish())
            target.put_back(index)
        return finishing(small, self.small)

    def write_large_side(
        self, run: Run, small: Tensor, filters: Tensor, out: Tensor, earlier: Tensor | None
    ) -> None:
        target, source = self._sides(run, out, small)
        for index, group, own in self._each(filters):
            group.write_large_side(run, source.take(index), own, target.part, None)
            target.put_back(index)
        if earlier is not None:
            run.kernels.add_scaled(1, out.size, out, earlier, 1.0)

    def add_filter_grad(self, run: Run, large: Tensor, small: Tensor, grad: Tensor) -> None:
        images, slopes = self._sides(run, large, small)
        for index, group, own in self._each(grad):
            group.add_filter_grad(run, images.take(index), slopes.take(index), own)
