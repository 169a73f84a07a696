"""Biases and sums with one number for each channel of a batch of images."""

from __future__ import annotations

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.run import Run


class Channels:
    """A batch as the grid of the kernels in `swig/kernels/channels.h`."""

    def __init__(self, run: Run, batch: Tensor, count: int) -> None:
        self._run = run
        self._images = batch.rows
        self._count = count
        pixels = batch.cols // count
        self.grid = (batch.rows, count) if pixels == 1 else (batch.rows * count, pixels)
        self.period = 0 if pixels == 1 else count  # the kernels' `channels`
        self.share = 1 / max(batch.rows * pixels, 1)  # of one value in its channel's mean

    def add_bias(self, values: Tensor, bias: Tensor) -> None:
        self._run.kernels.add_channel_bias(*self.grid, values, bias, self.period)

    def add_sums(self, out: Tensor, values: Tensor) -> None:
        if self.period:
            of_planes = self._of_planes()
            self._run.kernels.sum_rows(*self.grid, of_planes, values)
            values = of_planes
        self._run.kernels.sum_columns(self._images, self._count, out, values)

    def add_covariances(
        self, out: Tensor, a: Tensor, a_sums: Tensor, b: Tensor, b_sums: Tensor
    ) -> None:
        """Add the sums of the products of `a` and `b`, each less its mean."""
        kernels, terms = self._run.kernels, (a, a_sums, b, b_sums, self.share)
        if self.period:
            of_planes = self._of_planes()
            kernels.sum_plane_covariances(*self.grid, of_planes, *terms, self.period)
            kernels.sum_columns(self._images, self._count, out, of_planes)
        else:
            kernels.sum_column_covariances(*self.grid, out, *terms)

    def _of_planes(self) -> Tensor:
        return self._run.scratch("plane sums", self._images, self._count)
