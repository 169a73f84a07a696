"""Image layers that work on regions, or across the channels of each pixel."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from paddle_compat.base.geometry import LARGEST, Image, show
from paddle_compat.devices.tensor import INT, Tensor
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.layers.kinds import MapReader, Plain
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


def framed(signal: Signal, fallback: tuple[int, int]) -> tuple[Tensor, Image]:
    """A signal's values, as however many channels of its own frame or else of `fallback`."""
    values = signal.dense()
    frame = (signal.frame[0] or fallback[0], signal.frame[1] or fallback[1])
    if not all(frame):
        raise ValueError(f"input {signal.name!r} has no height and width")
    channels, rest = divmod(values.cols, math.prod(frame))
    if rest:
        raise ValueError(
            f"input {signal.name!r} has {values.cols} values a row, "
            f"which make no channels of {show(frame)}"
        )
    return values, Image(channels, *frame).checked()


def add_transposes(run: Run, out: Tensor, matrices: Tensor, height: int) -> None:
    """Each row of `matrices` is a matrix with `height` rows. Either may be a `col_slice`."""
    run.kernels.add_each_transposed(*out.shape, out, out.stride, matrices, matrices.stride, height)


class SwitchOrder(Layer, types=["switch_order"]):
    """From (image, channel, y, x) to (image, y, x, channel), cut into rows after some axes."""

    def set_up(self) -> None:
        self._conf, reshape = self.config.inputs[0].image_conf, self.config.reshape_conf
        self._row_axes = len(reshape.height_axis) or 1
        if reshape.height_axis and [*reshape.height_axis, *reshape.width_axis] != [0, 1, 2, 3]:
            raise ValueError("its height and width axes must together be 0, 1, 2 and 3, in order")

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        values, image = framed(inputs[0], (self._conf.img_size_y, self._conf.img_size))
        depth = self._conf.img_size_z
        if not depth or image.channels % depth:
            raise ValueError(f"its input has {image}, which make no volumes of depth {depth}")
        shape = (values.rows, depth * image.height, image.width, image.channels // depth)
        out = run.zeros(*values.shape)
        add_transposes(run, out, values, shape[3])
        out = out.reshape(math.prod(shape[: self._row_axes]), math.prod(shape[self._row_axes :]))
        output = Signal(out, inputs[0].sequences if out.rows == values.rows else None)
        output.saved = shape[1] * shape[2]
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is not None:
            add_transposes(run, target, output_grad(output).reshape(*target.shape), output.saved)


class ScaleSubRegion(Plain, types=["scale_sub_region"]):
    """Scales a box of each image. Its six bounds count from 1, and include the end."""

    input_count = (2, 2)

    def _add(self, run: Run, out: Tensor, values: Tensor, bounds: Signal, image: Image) -> None:
        grid = (out.rows * image.channels * image.height, image.width)
        scale = self.config.inputs[0].scale_sub_region_conf.value
        run.kernels.add_with_scaled_region(
            *grid, out, values, bounds.dense(6, out.rows), image.channels, image.height, scale
        )

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        conf = self.config.inputs[0].scale_sub_region_conf.image_conf
        values, image = framed(inputs[0], (conf.img_size_y, conf.img_size))
        output = Signal(run.zeros(*values.shape), inputs[0].sequences, image.frame)
        self._add(run, output.dense(), values, inputs[1], image)
        output.saved = image
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is not None:
            self._add(run, target, output_grad(output), inputs[1], output.saved)


def _bin_edges(first: np.ndarray, last: np.ndarray, bins: int, side: int) -> np.ndarray:
    """Along one axis: for each region and bin, its first pixel and the one after its last."""
    # In float32, since the rounding decides where the legacy put an edge.
    size = np.maximum(last - first + 1, 1).astype(np.float32) / np.float32(bins)
    marks = size[:, None] * np.arange(bins + 1, dtype=np.float32)
    edges = np.stack([np.floor(marks[:, :-1]), np.ceil(marks[:, 1:])], axis=2)
    return (edges + first[:, None, None]).clip(0, side).astype(np.int32)


class RegionPooling(Plain, MapReader, types=["roi_pool"]):
    """The maxima over a grid of bins in each region. A region is its image, x1, y1, x2 and y2."""

    input_count = (2, 2)
    aligned_inputs = False

    def set_up(self) -> None:
        self._conf = self.config.inputs[0].roi_pool_conf
        self._grid = Image(1, self._conf.pooled_height, self._conf.pooled_width).checked()

    def _regions(self, signal: Signal, count: int, image: Image) -> tuple[np.ndarray, np.ndarray]:
        """The image of each region, and the four edges of each of its bins."""
        regions = signal.dense().read()
        if regions.shape[1] < 5:
            raise ValueError(
                f"input {signal.name!r} has {regions.shape[1]} values a row, expected 5"
            )
        owners, corners = regions[:, 0], regions[:, 1:5] * np.float32(self._conf.spatial_scale)
        fits = (owners >= 0) & (owners < count) & (abs(corners) < LARGEST).all(axis=1)
        for row in np.flatnonzero(~fits)[:1]:
            raise ValueError(
                f"region {row}, {regions[row, :5]}, lies in none of the {count} images"
            )
        left, top, right, bottom = np.trunc(corners + np.copysign(0.5, corners, dtype=float)).T
        bins = np.empty((len(regions), *self._grid.frame, 4), np.int32)
        bins[..., :2] = _bin_edges(top, bottom, self._grid.height, image.height)[:, :, None]
        bins[..., 2:] = _bin_edges(left, right, self._grid.width, image.width)[:, None]
        return owners.astype(np.int32), bins

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        configured = (self._conf.height, self._conf.width)
        values, image = framed(inputs[0], self.map_frame if all(self.map_frame) else configured)
        if image.channels * self._grid.pixels != self.size:
            raise ValueError(f"its input has {image}, which does not fit its size {self.size}")
        owners, bins = self._regions(inputs[1], values.rows, image)
        out, winners = run.empty(len(owners), self.size), run.empty(len(owners), self.size, INT)
        grid = (len(owners) * image.channels, self._grid.pixels)
        run.kernels.pool_regions(
            *grid, out, winners, values, run.upload(owners), run.upload(bins), *image
        )
        output = Signal(out, inputs[1].sequences, self._grid.frame)
        output.saved = (image, owners, winners)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is None:
            return
        image, owners, winners = output.saved
        order = np.argsort(owners, kind="stable")
        starts = run.upload(owners[order].searchsorted(np.arange(target.rows + 1)))
        regions = (self._grid.pixels, run.upload(order), starts)
        run.kernels.pool_regions_backward(
            target.rows, image.channels, target, image.pixels, output.grad, winners, *regions
        )


def _is_across_channels(config: Any) -> bool:
    return any(each.norm_conf.norm_type == "cross-channel-norm" for each in config.inputs)


class CrossChannelNorm(Plain, types=["norm"], when=_is_across_channels):
    """Each pixel gets the length 1, and then each channel a learned scale.

    The input's gradient is the legacy's, which is the derivative only while all scales are equal.
    """

    def set_up(self) -> None:
        self._channels = Image.of(self.config.inputs[0].norm_conf).channels
        self._scales = self.weight(0, 1, self._channels)

    def _dots(self, run: Run, a: Tensor, b: Tensor) -> Tensor:
        dots = run.empty(a.rows, a.cols // self._channels)
        run.kernels.dot_over_channels(*dots.shape, dots, a, b, self._channels)
        return dots

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        values, channels = inputs[0].dense(), self._channels
        if values.cols % channels:
            raise ValueError(f"its input's {values.cols} values a row make no {channels} channels")
        squares = self._dots(run, values, values)
        out, units = run.empty(*values.shape), run.empty(*values.shape)
        grid = (values.rows * channels, squares.cols)
        run.kernels.scale_unit_pixels(
            *grid, out, units, values, squares, self._scales.value, channels
        )
        output = Signal(out, inputs[0].sequences, inputs[0].frame)
        output.saved = (grid, units, squares)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad, (grid, units, squares) = output_grad(output), output.saved
        if (target := run.grad(inputs[0])) is not None:
            known = (units, self._dots(run, grad, units), squares, self._scales.value)
            run.kernels.scale_unit_pixels_backward(*grid, target, grad, *known, self._channels)
        if self._scales.grad is not None:
            sums = run.scratch("plane sums", grad.rows, self._channels)
            run.kernels.sum_row_products(*grid, sums, grad, units)
            run.kernels.sum_columns(*sums.shape, self._scales.grad, sums)
