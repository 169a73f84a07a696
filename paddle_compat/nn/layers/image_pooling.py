"""Pooling of images: over windows, over a pyramid of grids, and over neighbouring channels."""

from __future__ import annotations

from typing import Any

from paddle_compat.base.geometry import LARGEST, Image, Window, paired
from paddle_compat.nn.images.frames import read_image
from paddle_compat.nn.images.pooler import Pooler, Pooling
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal

_POOLS = {
    "max-projection": Pooling.MAXIMUM,
    "max-pool-with-mask": Pooling.MAXIMUM,
    "cudnn-max-pool": Pooling.MAXIMUM,
    "avg-projection": Pooling.MEAN_OF_PIXELS,
    "cudnn-avg-pool": Pooling.MEAN_OF_PIXELS,
    "cudnn-avg-incl-pad-pool": Pooling.MEAN_WITH_PADDING,
}


def _unknown_pools(types: list[str]) -> list[str]:
    return [f"pool_type {name!r}" for name in types if name not in _POOLS]


class WindowPooling(Layer, types=["pool"]):
    regularised = False

    @classmethod
    def unsupported(cls, config: Any) -> list[str]:
        found = _unknown_pools([each.pool_conf.pool_type for each in config.inputs])
        # The backward pass finds each maximum again by comparing the input with the output. A bias
        # would change the output, and nothing would match.
        if config.bias_parameter_name:
            found.append("a bias on image pooling")
        return super().unsupported(config) + found

    def set_up(self) -> None:
        conf = self.config.inputs[0].pool_conf
        self._image = Image.of(conf)
        self._window = Window(
            paired(conf, "size_y", "size_x"),
            paired(conf, "stride_y", "stride"),
            paired(conf, "padding_y", "padding"),
        ).checked()
        self._pool = _POOLS[conf.pool_type]
        counts_padding = conf.HasField("exclude_mode") and not conf.exclude_mode
        if counts_padding and conf.pool_type == "avg-projection":
            self._pool = Pooling.MEAN_WITH_PADDING
        # A config does not store `ceil_mode`; only its output size shows that it was off.
        rounded_up = self._window.slide(self._image, conf.channels, round_up=True)
        declared = paired(conf, "output_y", "output_x")
        self._round_up = all(a >= b for a, b in zip(declared, rounded_up.frame, strict=True))
        self._latest: Pooler | None = None

    def pooler_for(self, run: Run, image: Image) -> Pooler:
        pooler = self._latest
        if pooler is None or pooler.image != image:
            result = self._window.slide(image, image.channels, self._round_up)
            pooler = Pooler(self.name, run.device, self._pool, self._window, image, result)
            self._latest = pooler
        return pooler

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        values, image = read_image(self._image, inputs[0])
        pooler = self.pooler_for(run, image)
        output = Signal(pooler.forward(run, values), inputs[0].sequences, pooler.output.frame)
        output.saved = pooler
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        output.saved.backward(run, inputs[0], output.dense(), output_grad(output))


class PyramidPooling(Layer, types=["spp"]):
    """Pools over grids of 1, 2 x 2, 4 x 4 ... windows, so any image gives the same size."""

    regularised = False

    @classmethod
    def unsupported(cls, config: Any) -> list[str]:
        found = _unknown_pools([each.spp_conf.pool_type for each in config.inputs])
        return super().unsupported(config) + found

    def set_up(self) -> None:
        conf = self.config.inputs[0].spp_conf
        self._image = Image.of(conf.image_conf)
        self._pool = _POOLS[conf.pool_type]
        highest = LARGEST.bit_length() // 2
        if not 1 <= conf.pyramid_height <= highest:
            raise ValueError(f"pyramid_height is {conf.pyramid_height}, expected 1 to {highest}")
        self._grids = [
            Image(self._image.channels, 2**level, 2**level).checked()
            for level in range(conf.pyramid_height)
        ]
        self._latest: list[Pooler] = []

    def _pooler(self, run: Run, image: Image, grid: Image) -> Pooler:
        height, width = (-(-side // grid.width) for side in image.frame)
        padding_y = (height * grid.height - image.height + 1) // 2
        padding_x = (width * grid.width - image.width + 1) // 2
        window = Window((height, width), (height, width), (padding_y, padding_x))
        return Pooler(self.name, run.device, self._pool, window, image, grid)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        values, image = read_image(self._image, inputs[0])
        poolers = self._latest
        if not poolers or poolers[0].image != image:
            poolers = self._latest = [self._pooler(run, image, grid) for grid in self._grids]
        out = run.empty(values.rows, sum(grid.size for grid in self._grids))
        output = Signal(out, inputs[0].sequences)
        output.saved = []
        start = 0
        for pooler in poolers:
            level = pooler.forward(run, values)
            part = out.col_slice(start, start + level.cols)
            run.kernels.copy_columns(*level.shape, part, part.stride, level, level.stride)
            output.saved.append((pooler, level, start))
            start += level.cols
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        for pooler, level, start in output.saved:
            part = output_grad(output).col_slice(start, start + level.cols)
            grad = run.scratch("pyramid level", *level.shape)
            run.kernels.copy_columns(*grad.shape, grad, grad.stride, part, part.stride)
            pooler.backward(run, inputs[0], level, grad)


class Maxout(Layer, types=["maxout"]):
    """The largest of each group of neighbouring channels."""

    regularised = False

    def set_up(self) -> None:
        conf = self.config.inputs[0].maxout_conf
        self._image = Image.of(conf.image_conf)
        self._group: int = conf.groups
        if self._group < 1 or self._image.channels % self._group:
            raise ValueError(
                f"groups ({self._group}) must divide its {self._image.channels} channels"
            )
        self._channels = self._image.channels // self._group

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        values, image = read_image(self._image, inputs[0])
        out = run.empty(values.rows, self._channels * image.pixels)
        grid = (values.rows * self._channels, image.pixels)
        run.kernels.largest_of_channels(*grid, out, values, self._group)
        return Signal(out, inputs[0].sequences, image.frame)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (in_grad := run.grad(inputs[0])) is not None:
            values, image = read_image(self._image, inputs[0])
            grid = (values.rows * self._channels, image.pixels)
            run.kernels.largest_of_channels_backward(
                *grid, in_grad, values, output_grad(output), self._group
            )
