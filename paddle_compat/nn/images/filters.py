"""A bank of filters as a `ConvConfig` describes it, for layers, projections and operators."""

from __future__ import annotations

from typing import Any

from paddle_compat.base.geometry import Image, Window, paired
from paddle_compat.devices.base import Device
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.images.block_correlation import BlockCorrelation, PackedFilters
from paddle_compat.nn.images.block_groups import block_correlation_for
from paddle_compat.nn.images.channels import Channels
from paddle_compat.nn.images.correlation import Correlation, Destination, Request
from paddle_compat.nn.images.frames import image_of
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class FilterBank:
    """The axes of its weights are (filter, channel, y, x). If transposed, channel comes first."""

    def __init__(self, conf: Any, count: int, transposed: bool, are_data: bool = False) -> None:
        """With `are_data`, each batch brings its own filters, so no packed copy is kept."""
        self._packed: PackedFilters | None = None if are_data else {}
        self._count = count
        self._transposed = transposed
        self._groups: int = conf.groups
        self._window = Window(
            paired(conf, "filter_size_y", "filter_size"),
            paired(conf, "stride_y", "stride"),
            paired(conf, "padding_y", "padding"),
            (conf.dilation_y, conf.dilation),
        ).checked()
        # The config of a transposed convolution describes the ordinary one that it undoes.
        frame_fields = ("output_y", "output_x") if transposed else ("img_size_y", "img_size")
        self._image = Image(conf.channels, *paired(conf, *frame_fields)).checked()
        if count < 1 or self._groups < 1 or conf.channels % self._groups or count % self._groups:
            raise ValueError(
                f"{self._groups} groups do not divide both its {conf.channels} channels "
                f"and its {count} filters"
            )
        rows, channels = (conf.channels, count) if transposed else (count, conf.channels)
        height, width = self._window.size
        self.shape = (rows, channels // self._groups * height * width)
        self._latest: tuple[tuple[Image, int], Correlation | BlockCorrelation] | None = None

    def output_of(self, signal: Signal) -> Image:
        return self._output(image_of(self._image, signal))

    def _output(self, image: Image) -> Image:
        move = self._window.spread if self._transposed else self._window.slide
        return move(image, self._count)

    def correlation(
        self, run: Run, signal: Signal, copies: int = 1
    ) -> Correlation | BlockCorrelation:
        image = image_of(self._image, signal)
        latest = self._latest
        if latest is None or latest[0] != (image, copies):
            source, result = (
                side._replace(channels=side.channels * copies).checked()
                for side in (image, self._output(image))
            )
            large, small = (result, source) if self._transposed else (source, result)
            correlation = self._new_correlation(run.device, large, small, self._groups * copies)
            latest = self._latest = ((image, copies), correlation)
        return latest[1]

    def _new_correlation(
        self, device: Device, large: Image, small: Image, groups: int
    ) -> Correlation | BlockCorrelation:
        sizes = (device, self._window, large, small, groups)
        fast = None if self._packed is None else block_correlation_for(*sizes, self._packed)
        return fast or Correlation(*sizes)

    def forward(
        self, run: Run, signal: Signal, weights: Tensor, out: Destination, copies: int = 1
    ) -> None:
        """With `copies`, every run of that many rows is joined into one image of more channels.

        Each of those rows then has its own filters in `weights`.
        """
        correlation = self.correlation(run, signal, copies)
        values = _joined(signal.dense(), copies)
        target = out._replace(values=_joined(out.values, copies))
        if self._transposed:
            request = Request(weights, small=values, to_large=target)
        else:
            request = Request(weights, large=values, to_small=target)
        correlation.compute(run, values.rows, request)
        if self._transposed and out.bias is not None:
            Channels(run, out.values, self._count).add_bias(out.values, out.bias)

    def backward(
        self,
        run: Run,
        signal: Signal,
        weights: Tensor,
        weight_grad: Tensor | None,
        grad: Tensor,
        copies: int = 1,
    ) -> None:
        in_grad, keep = run.grad_to_write(signal)
        if in_grad is None and weight_grad is None:
            return
        target = None if in_grad is None else Destination(_joined(in_grad, copies), keep)
        values = None if weight_grad is None else _joined(signal.dense(), copies)
        grad = _joined(grad, copies)
        if self._transposed:
            request = Request(weights, grad, values, to_small=target, filter_grad=weight_grad)
        else:
            request = Request(weights, values, grad, to_large=target, filter_grad=weight_grad)
        self.correlation(run, signal, copies).compute(run, grad.rows, request)


def _joined(images: Tensor, copies: int) -> Tensor:
    return images if copies == 1 else images.reshape(images.rows // copies, images.cols * copies)
