"""Max or average pooling of images of one size."""

from __future__ import annotations

import enum
import logging

import numpy as np

from paddle_compat.base.geometry import Image, Window, show
from paddle_compat.devices.base import Device
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.images.frames import upload_window
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal

_log = logging.getLogger("paddle_compat")


class Pooling(enum.Enum):
    MAXIMUM = enum.auto()
    MEAN_OF_PIXELS = enum.auto()
    MEAN_WITH_PADDING = enum.auto()


def _pixel_counts(window: Window, image: Image, output: Image) -> np.ndarray:
    """How many of the image's pixels each window holds."""
    sides = []
    for axis in range(2):
        starts = np.arange(output.frame[axis]) * window.stride[axis] - window.padding[axis]
        ends = np.minimum(starts + window.size[axis], image.frame[axis])
        sides.append(np.maximum(ends - np.maximum(starts, 0), 0))
    return np.outer(*sides)


class Pooler:
    def __init__(
        self, owner: str, device: Device, pool: Pooling, window: Window, image: Image, output: Image
    ) -> None:
        self.image, self.output = image, output
        self.shape = upload_window(window, device, image, output)
        counts = _pixel_counts(window, image, output)
        if pool is not Pooling.MEAN_WITH_PADDING and not counts.all():
            fault = (
                f"some {show(window.size)} windows, with stride {show(window.stride)} and padding "
                f"{show(window.padding)}, hold no pixel of the {show(image.frame)} image"
            )
            result = "maximum is -3.4e38" if pool is Pooling.MAXIMUM else "mean is 0"
            _log.warning("layer %r: %s; their %s", owner, fault, result)
        self.shares = None
        if pool is not Pooling.MAXIMUM:
            if pool is Pooling.MEAN_WITH_PADDING:
                counts.fill(window.size[0] * window.size[1])
            self.shares = device.from_host(1 / np.maximum(counts, 1))

    def forward(self, run: Run, values: Tensor) -> Tensor:
        out = run.empty(values.rows, self.output.size)
        grid = (values.rows * self.image.channels, self.output.pixels)
        if self.shares is None:
            run.kernels.pool_maxima(*grid, out, values, self.shape)
        else:
            run.kernels.pool_means(*grid, out, values, self.shape, self.shares)
        return out

    def backward(self, run: Run, signal: Signal, out: Tensor, grad: Tensor) -> None:
        in_grad, keep = run.grad_to_write(signal)
        if in_grad is None:
            return
        grid = (signal.rows * self.image.channels, self.image.pixels)
        if self.shares is None:
            run.kernels.pool_maxima_backward(
                *grid, in_grad, signal.value, out, grad, self.shape, keep
            )
        else:
            run.kernels.pool_means_backward(*grid, in_grad, grad, self.shape, self.shares, keep)
