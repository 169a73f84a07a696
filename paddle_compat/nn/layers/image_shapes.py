"""Layers that pad, crop, resize, turn or cut up images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle_compat.base.geometry import LARGEST, Image, Window, show
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.images.frames import read_image, upload_window
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Sequences, Signal


class _Shifted(Layer):
    """Its output is a box of the input, which may reach beyond it into zeros."""

    regularised = False
    _image: Image

    def _box(self, image: Image, inputs: list[Signal]) -> tuple[Image, Sequence[int]]:
        """The box's shape, and its corner in the input as (channel, y, x)."""
        raise NotImplementedError

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        values, image = read_image(self._image, inputs[0])
        box, corner = self._box(image, inputs)
        out = run.empty(values.rows, box.size)
        run.kernels.shift_image(*out.shape, out, *box.frame, values, *image, *corner, 0.0)
        output = Signal(out, inputs[0].sequences, box.frame)
        output.saved = (image, box, corner)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        in_grad, keep = run.grad_to_write(inputs[0])
        if in_grad is not None:
            image, box, corner = output.saved
            back = [-start for start in corner]
            run.kernels.shift_image(
                *in_grad.shape, in_grad, *image.frame, output_grad(output), *box, *back, keep
            )


class Pad(_Shifted, types=["pad"]):
    def set_up(self) -> None:
        conf = self.config.inputs[0].pad_conf
        self._image = Image.of(conf.image_conf)
        self._margins = [list(conf.pad_c), list(conf.pad_h), list(conf.pad_w)]
        if any(len(margins) != 2 for margins in self._margins):
            raise ValueError(f"its margins are {self._margins}, expected two for each axis")

    def _box(self, image: Image, inputs: list[Signal]) -> tuple[Image, Sequence[int]]:
        sides = [side + sum(margins) for side, margins in zip(image, self._margins, strict=True)]
        return Image(*sides).checked(), [-before for before, _ in self._margins]


class Crop(_Shifted, types=["crop"]):
    """The axes are batch, channel, y and x. Those from `axis` on are cut."""

    input_count = (1, 2)
    aligned_inputs = False

    @classmethod
    def unsupported(cls, config: Any) -> list[str]:
        cuts_batch = config.axis == 0 and any(config.offset[:1])
        return super().unsupported(config) + (["cropping the batch"] if cuts_batch else [])

    def set_up(self) -> None:
        config = self.config
        self._image = Image.of(config.inputs[0].image_conf)
        if not 0 <= config.axis <= 3:
            raise ValueError(f"axis is {config.axis}, expected 0 to 3")
        offsets, cut_axes = list(config.offset), 4 - config.axis
        if len(offsets) == 1:
            offsets *= cut_axes
        if len(offsets) < cut_axes:
            raise ValueError(f"it has {len(offsets)} offsets, expected 1 or {cut_axes}")
        self._corner = ([0] * config.axis + offsets)[1:4]
        self._whole_axes = max(config.axis - 1, 0)
        if len(self.input_names) == 1 and len(config.shape) != 4:
            raise ValueError(f"its shape is {list(config.shape)}, expected four numbers")

    def _wanted(self, inputs: list[Signal]) -> Sequence[int]:
        if len(inputs) == 1:
            return list(self.config.shape[1:])
        height, width = inputs[1].frame if all(inputs[1].frame) else self.frame
        return inputs[1].dense().cols // max(height * width, 1), height, width

    def _box(self, image: Image, inputs: list[Signal]) -> tuple[Image, Sequence[int]]:
        whole = self._whole_axes
        box = Image(*image[:whole], *self._wanted(inputs)[whole:]).checked()
        for start, length, side in zip(self._corner, box, image, strict=True):
            if start + length > side:
                raise ValueError(f"{box} from {self._corner} on do not fit in {image}")
        return box, self._corner


class BilinearResize(Layer, types=["bilinear_interp"]):
    regularised = False

    def set_up(self) -> None:
        conf = self.config.inputs[0].bilinear_interp_conf
        self._image = Image.of(conf.image_conf)
        self._result = Image(self._image.channels, conf.out_size_y, conf.out_size_x).checked()

    def _ratios(self, image: Image) -> list[float]:
        sides = zip(image.frame, self._result.frame, strict=True)
        return [(old - 1) / (new - 1) if new > 1 else 0.0 for old, new in sides]

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        values, image = read_image(self._image, inputs[0])
        result = self._result
        out = run.empty(values.rows, result.size)
        grid = (values.rows * image.channels, result.pixels)
        run.kernels.resize_bilinear(
            *grid, out, result.width, values, *image.frame, *self._ratios(image)
        )
        return Signal(out, inputs[0].sequences, result.frame)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        in_grad, keep = run.grad_to_write(inputs[0])
        if in_grad is not None:
            image, grad = read_image(self._image, inputs[0])[1], output_grad(output)
            grid = (grad.rows * image.channels, image.pixels)
            run.kernels.resize_bilinear_backward(
                *grid, in_grad, *image.frame, grad, *self._result.frame, *self._ratios(image), keep
            )


class Rotate(Layer, types=["rotate"]):
    """A quarter turn clockwise. Like the legacy layer, it neither reads nor sets a frame."""

    regularised = False

    def set_up(self) -> None:
        self._pixels = Image(1, *self.frame).checked().pixels

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        values = inputs[0].dense()
        if values.cols % self._pixels:
            raise ValueError(
                f"input {inputs[0].name!r} has {values.cols} values a row, "
                f"which is no whole number of {show(self.frame)} channels"
            )
        out = run.empty(*values.shape)
        grid = (values.size // self._pixels, self._pixels)
        run.kernels.turn_image(*grid, out, values, *self.frame, 1, 0.0)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        in_grad, keep = run.grad_to_write(inputs[0])
        if in_grad is not None:
            grid = (in_grad.size // self._pixels, self._pixels)
            run.kernels.turn_image(*grid, in_grad, output_grad(output), *self.frame[::-1], 0, keep)


class BlockExpand(Layer, types=["blockexpand"]):
    """Each image becomes a sequence, with one step for each position of a window."""

    regularised = False

    def set_up(self) -> None:
        conf = self.config.inputs[0].block_expand_conf
        self._image = Image(conf.channels, conf.img_size_y, conf.img_size_x)
        self._window = Window(
            (conf.block_y, conf.block_x),
            (conf.stride_y, conf.stride_x),
            (conf.padding_y, conf.padding_x),
        ).checked()
        self._block = Image(conf.channels, *self._window.size).checked()
        self._latest: tuple[Image, Image, Tensor] | None = None

    def _positions(self, image: Image) -> Image:
        # Unlike pooling, it takes an image that is smaller than the window.
        window = self._window
        sides = [max(image.frame[i], window.size[i] - 2 * window.padding[i]) for i in range(2)]
        return window.slide(Image(1, *sides), 1, round_up=True)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        if not all(inputs[0].frame) and not all(self._image.frame):
            raise ValueError(f"input {inputs[0].name!r} has no height and width")
        values, image = read_image(self._image, inputs[0])
        plan = self._latest
        if plan is None or plan[0] != image:
            positions = self._positions(image)
            shape = upload_window(self._window, run.device, image, positions)
            plan = self._latest = (image, positions, shape)
        _, positions, shape = plan
        steps = values.rows * positions.pixels
        if steps > LARGEST:
            raise ValueError(f"this batch makes {steps} steps, more than {LARGEST}")
        out = run.empty(steps, self._block.size)
        run.kernels.list_windows(*out.shape, out, values, shape)
        output = Signal(out, Sequences(np.arange(0, steps + 1, positions.pixels, dtype=np.int32)))
        output.saved = plan
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        in_grad, keep = run.grad_to_write(inputs[0])
        if in_grad is not None:
            image, _, shape = output.saved
            grid = (in_grad.rows * image.channels, image.pixels)
            run.kernels.list_windows_backward(*grid, in_grad, output_grad(output), shape, keep)
