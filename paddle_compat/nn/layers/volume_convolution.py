"""Convolution of volumes. A row holds one channel after another, plane by plane."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from paddle_compat.base.geometry import Image, Window
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.images.channels import Channels
from paddle_compat.nn.images.correlation import Destination
from paddle_compat.nn.images.filters import FilterBank
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.layers.regions import add_transposes
from paddle_compat.nn.products import add_to_rows
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal
from paddle_compat.nn.weights import ShapedWeights


class _Planes:
    """Rearranges the planes of each sample. `picks` names the source of each new one, or is -1."""

    def __init__(self, picks: np.ndarray, count: int) -> None:
        self._picks, self._count = picks.ravel(), count
        self.size = picks.size

    def _of_batch(self, samples: int) -> np.ndarray:
        shifted = self._picks + np.arange(samples)[:, None] * self._count
        return np.where(self._picks < 0, -1, shifted).ravel()

    def gather(self, run: Run, source: Tensor, samples: int, pixels: int) -> Tensor:
        out = run.empty(samples * self.size, pixels)
        run.kernels.gather_rows(*out.shape, out, source, run.upload(self._of_batch(samples)))
        return out

    def add_back(self, run: Run, target: Tensor, planes: Tensor, samples: int, pixels: int) -> None:
        """The transpose of `gather`."""
        target = target.reshape(samples * self._count, pixels)
        add_to_rows(run, target, self._of_batch(samples), planes)


class _VolumeFilters:
    """The convolution of one input, as one of images.

    The planes under a window along z are stacked as further channels. That makes one image for each
    of the window's positions along z, and the filters have the layout that such an image needs.

    As for images, `large` is the side that is convolved, which a transposed convolution gives out.
    """

    def __init__(self, conf: Any, filters: int, transposed: bool) -> None:
        size, stride, padding = conf.filter_size_z, conf.stride_z, conf.padding_z
        along_z = Window((1, size), (1, stride), (0, padding)).checked()
        self._transposed, self._groups, self._depth = transposed, conf.groups, conf.output_z
        if along_z.slide(Image(1, 1, conf.img_size_z), 1).width != conf.output_z:
            raise ValueError(f"its window does not turn depth {conf.img_size_z} to {conf.output_z}")
        channels = filters if transposed else conf.channels
        self._large = Image(channels * conf.img_size_z, conf.img_size_y, conf.img_size).checked()
        own = conf.channels if transposed else filters
        self._small = Image(own * conf.output_z, conf.output_y, conf.output_x).checked()
        self.input, self.output = (self._large, self._small)[:: -1 if transposed else 1]
        Image(channels * size, conf.output_z, 1).checked()

        flat = type(conf)()
        flat.CopyFrom(conf)
        flat.channels = filters if transposed else channels * size
        self._bank = FilterBank(flat, filters * size if transposed else filters, transposed)
        self.shape = self._bank.shape

        z = np.arange(conf.output_z)[:, None, None]
        under = z * stride - padding + np.arange(size)
        planes = np.arange(channels)[:, None] * conf.img_size_z + under
        inside = (under >= 0) & (under < conf.img_size_z)
        self._stacks = _Planes(np.where(inside, planes, -1), self._large.channels)
        # The legacy gives a transposed convolution weights for `filters` channels, whatever it has.
        group, within = np.divmod(np.arange(filters), filters // conf.groups)
        per_group = min(own, filters) // conf.groups
        planes = (group * per_group + within) * conf.output_z + z[:, 0]
        self._layers = _Planes(np.where(within < per_group, planes, -1), self._small.channels)

    def _sides(self) -> tuple[_Planes, _Planes]:
        """How the input becomes images, and how the output does."""
        return (self._layers, self._stacks) if self._transposed else (self._stacks, self._layers)

    def _images(self, run: Run, planes: _Planes, volumes: Tensor, pixels: int) -> Tensor:
        out = planes.gather(run, volumes, volumes.rows, pixels)
        return out.reshape(volumes.rows * self._depth, planes.size // self._depth * pixels)

    def _transpose_groups(self, run: Run, out: Tensor, matrix: Tensor, height: int) -> None:
        shape = (self._groups, matrix.size // self._groups)
        add_transposes(run, out.reshape(*shape), matrix.reshape(*shape), height)

    def forward(self, run: Run, signal: Signal, weights: Tensor, out: Tensor) -> tuple[Any, ...]:
        """Adds to `out`, and returns what `backward` needs."""
        (of_input, of_output), pixels = self._sides(), self.output.pixels
        values = signal.dense(self.input.size, out.rows)
        images = Signal(self._images(run, of_input, values, self.input.pixels))
        images.needs_grad = signal.needs_grad
        if self._transposed:  # Each group's weights are stored with the input's channel last.
            stored, weights = weights, run.zeros(*self.shape)
            self._transpose_groups(run, weights, stored, self.shape[1])
        if self._bank.output_of(images).frame != self.output.frame:
            raise ValueError("its window does not give the output that its config records")
        results = run.empty(images.rows, of_output.size // self._depth * pixels)
        self._bank.forward(run, images, weights, Destination(results, 0.0))
        of_output.add_back(run, out, results, out.rows, pixels)
        return images, weights

    def backward(
        self, run: Run, signal: Signal, stored: ShapedWeights, grad: Tensor, saved: tuple[Any, ...]
    ) -> None:
        (of_input, of_output), (images, weights) = self._sides(), saved
        is_copied = self._transposed and stored.grad is not None
        weight_grad = run.zeros(*self.shape) if is_copied else stored.grad
        slopes = self._images(run, of_output, grad, self.output.pixels)
        self._bank.backward(run, images, weights, weight_grad, slopes)
        if is_copied and stored.grad is not None and weight_grad is not None:
            self._transpose_groups(run, stored.grad, weight_grad, self.shape[0] // self._groups)
        if (target := run.grad(signal)) is not None:
            of_input.add_back(run, target, images.grad, grad.rows, self.input.pixels)


class VolumeConvolution(Layer, types=["conv3d", "deconv3d"]):
    """With several inputs, the sum of a convolution of each. The config fixes the sizes."""

    input_count = (1, None)
    standard_bias = False

    def set_up(self) -> None:
        config, transposed = self.config, self.type == "deconv3d"
        self._count: int = config.num_filters
        confs = [each.conv_conf for each in config.inputs]
        self._banks = [_VolumeFilters(conf, self._count, transposed) for conf in confs]
        if any(bank.output.size != self.size for bank in self._banks):
            raise ValueError(f"its convolutions do not all give its size, {self.size}")
        if transposed and any(conf.channels > self._count for conf in confs):
            warnings.warn(
                f"layer {self.name!r}: as in PaddlePaddle, a transposed 3-D convolution with "
                f"{self._count} filters reads only the first {self._count} channels",
                stacklevel=2,
            )
        self._weights = [self.weight(index, *bank.shape) for index, bank in enumerate(self._banks)]
        self._shared_biases = self.bias(self._count) if config.shared_biases else None
        self._bias = None if config.shared_biases else self.bias(self.size)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        out = run.zeros(inputs[0].rows, self.size)
        output = Signal(out, inputs[0].sequences, self._banks[0].output.frame)
        output.saved = [
            bank.forward(run, signal, weights.value, out)
            for signal, bank, weights in zip(inputs, self._banks, self._weights, strict=True)
        ]
        if self._shared_biases is not None:
            Channels(run, out, self._count).add_bias(out, self._shared_biases.value)
        return output

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad = output_grad(output)
        if self._shared_biases is not None and self._shared_biases.grad is not None:
            Channels(run, grad, self._count).add_sums(self._shared_biases.grad, grad)
        for bank, signal, weights, saved in zip(
            self._banks, inputs, self._weights, output.saved, strict=True
        ):
            bank.backward(run, signal, weights, grad, saved)
