"""Pooling of volumes, and the pooling of images that also tells where each maximum lies."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from paddle_compat.base.geometry import LARGEST
from paddle_compat.devices.tensor import INT, Tensor
from paddle_compat.nn.layers.base import Layer
from paddle_compat.nn.layers.image_pooling import WindowPooling
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class VolumePooling(Layer, types=["pool3d"]):
    """The first of equal maxima gets the gradient. A mean leaves the padding out."""

    def set_up(self) -> None:
        conf = self.config.inputs[0].pool_conf
        # Each is an `Axis` of `swig/kernels/windows.h`.
        self._axes = np.array(
            [
                (conf.img_size_z, conf.output_z, conf.size_z, conf.stride_z, conf.padding_z, 1),
                (conf.img_size_y, conf.output_y, conf.size_y, conf.stride_y, conf.padding_y, 1),
                (conf.img_size, conf.output_x, conf.size_x, conf.stride, conf.padding, 1),
            ]
        )
        sides, positions, sizes, strides, paddings, _ = self._axes.T.tolist()
        self._channels: int = conf.channels
        self._voxels, self._windows = math.prod(sides), math.prod(positions)
        reach = [
            n * stride + size for n, stride, size in zip(positions, strides, sizes, strict=True)
        ]
        if (
            self._axes[:, :4].min() < 1
            or max(self._voxels, self._windows, *reach, *paddings) > LARGEST
        ):
            raise ValueError(f"the sides of its volume and window must be 1 to {LARGEST}")
        if self._channels * self._windows != self.size:
            raise ValueError(f"its windows do not give its size, {self.size}")
        kind = conf.pool_type.removesuffix("-projection")
        if kind not in ("max", "avg"):
            raise ValueError(f"its pool_type is {conf.pool_type!r}, expected 'max' or 'avg'")
        self._is_mean = kind == "avg"
        self._tables: tuple[Tensor, Tensor | None] | None = None

    def _shares(self) -> np.ndarray:
        """One over the number of voxels in each window."""
        counts = np.ones((1, 1))
        for side, positions, size, stride, padding, _ in self._axes:
            firsts = np.arange(positions) * stride - padding
            counts = np.outer(counts, (firsts + size).clip(0, side) - firsts.clip(0, side))
        return 1 / counts.clip(1)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        values = inputs[0].dense(self._channels * self._voxels)
        if self._tables is None:
            shares = run.device.from_host(self._shares()) if self._is_mean else None
            self._tables = (run.device.from_host(self._axes), shares)
        out, winners = run.empty(values.rows, self.size), run.empty(values.rows, self.size, INT)
        grid = (values.rows * self._channels, self._windows)
        run.kernels.pool_volumes(*grid, out, winners, values, *self._tables)
        output = Signal(out, inputs[0].sequences, (int(self._axes[1, 1]), int(self._axes[2, 1])))
        output.saved = (winners, *self._tables)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is not None:
            grid = (target.rows * self._channels, self._voxels)
            run.kernels.pool_volumes_backward(*grid, target, output.grad, *output.saved)


def _has_mask(config: Any) -> bool:
    return any(each.pool_conf.pool_type == "max-pool-with-mask" for each in config.inputs)


class MaskedPooling(WindowPooling, types=["pool"], when=_has_mask):
    """Its second output, `mask`, has the place of each maximum within its channel."""

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        output, window = super().forward(run, inputs), self._window
        height, width = inputs[0].frame
        frame = (height or self._image.height, width or self._image.width)
        axes = np.array([(1, 1, 1, 1, 0, 1), *zip(frame, output.frame, *window, strict=True)])
        mask = Signal(run.empty(*output.dense().shape), output.sequences, output.frame)
        places = run.scratch("places", *output.dense().shape, INT)
        grid = (output.rows * self._image.channels, math.prod(output.frame))
        run.kernels.pool_volumes(
            *grid, mask.value, places, inputs[0].dense(), run.upload(axes), None
        )
        run.kernels.ids_to_floats(1, places.size, mask.value, places)
        output.others = {"mask": mask}
        return output
