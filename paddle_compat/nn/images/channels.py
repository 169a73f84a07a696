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
            of_planes = self._of_planes("sums")
            self._run.kernels.sum_rows(*self.grid, of_planes, values)
            values = of_planes
        self._run.kernels.sum_columns(self._images, self._count, out, values)

    def add_covariances(
        self, out: Tensor, a: Tensor, a_sums: Tensor, b: Tensor, b_sums: Tensor
    ) -> None:
        """Add the sums of the products of `a` and `b`, each less its mean."""
        kernels, planes = self._run.kernels, (self._images, self._count)
        if not self.period:
            kernels.sum_column_covariances(*planes, out, a, a_sums, b, b_sums, self.share)
            return
        a_means, b_means, of_planes = map(self._of_planes, ("a means", "b means", "sums"))
        kernels.repeat_means(*planes, a_means, b_means, a_sums, b_sums, self.share)
        kernels.sum_row_covariances(*self.grid, of_planes, a, a_means, b, b_means)
        kernels.sum_columns(*planes, out, of_planes)

    def _of_planes(self, name: str) -> Tensor:
        """Scratch with one number for each channel of each image."""
        return self._run.scratch(f"plane {name}", self._images, self._count)
