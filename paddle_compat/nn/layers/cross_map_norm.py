"""Local response normalisation: each value is damped by its neighbours in nearby channels."""

from __future__ import annotations

from typing import Any

from paddle_compat.base.geometry import Image
from paddle_compat.nn.images.frames import read_image
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class CrossMapNorm(Layer, types=["norm"]):
    regularised = False

    @classmethod
    def unsupported(cls, config: Any) -> list[str]:
        types = [each.norm_conf.norm_type for each in config.inputs]
        found = [f"norm_type {name!r}" for name in types if name != "cmrnorm-projection"]
        return super().unsupported(config) + found

    def set_up(self) -> None:
        conf = self.config.inputs[0].norm_conf
        self._image = Image.of(conf)
        if conf.size < 1:
            raise ValueError(f"it spans {conf.size} channels, expected 1 or more")
        self._before = min((conf.size - 1) // 2, conf.channels)
        self._after = min(conf.size // 2, conf.channels)
        self._scale: float = conf.scale
        self._power: float = conf.pow

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        values, image = read_image(self._image, inputs[0])
        grid = (values.rows * image.channels, image.pixels)
        divisors, out = run.empty(*values.shape), run.empty(*values.shape)
        span = (image.channels, self._before, self._after)
        run.kernels.sum_nearby_products(*grid, divisors, values, values, *span, 1.0, self._scale)
        run.kernels.divide_by_power(1, out.size, out, values, divisors, self._power)
        output = Signal(out, inputs[0].sequences, image.frame)
        output.saved = divisors
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        in_grad = run.grad(inputs[0])
        if in_grad is None:
            return
        values, image = read_image(self._image, inputs[0])
        grid = (values.rows * image.channels, image.pixels)
        grad, divisors = output_grad(output), output.saved
        nearby = run.scratch("nearby channels", *values.shape)
        run.kernels.divide_by_power(1, grad.size, grad, grad, divisors, self._power + 1)
        # A value affects every channel whose window holds it. Seen from the value, that window is
        # mirrored, so `before` and `after` change places.
        span = (image.channels, self._after, self._before)
        slope = -2 * self._scale * self._power
        run.kernels.sum_nearby_products(*grid, nearby, grad, values, *span, 0.0, slope)
        run.kernels.cross_map_norm_backward(1, grad.size, in_grad, grad, values, divisors, nearby)
