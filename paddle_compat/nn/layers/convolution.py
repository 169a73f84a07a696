"""Convolution and transposed convolution, as a layer, a projection and an operator."""

from __future__ import annotations

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.images.channels import Channels
from paddle_compat.nn.images.correlation import Destination
from paddle_compat.nn.images.filters import FilterBank
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.operators import OperatorTerm
from paddle_compat.nn.projections import ProjectionTerm
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class Convolution(Layer, types=["exconv", "cudnn_conv", "exconvt", "cudnn_convt"]):
    """With several inputs, the sum of a convolution of each."""

    input_count = (1, None)
    standard_bias = False

    def set_up(self) -> None:
        self._count: int = self.config.num_filters
        self._banks = [
            FilterBank(each.conv_conf, self._count, self.type.endswith("convt"))
            for each in self.config.inputs
        ]
        self._weights = [self.weight(index, *bank.shape) for index, bank in enumerate(self._banks)]
        self._shared_biases = None
        if self.config.shared_biases:
            self._shared_biases = self.bias(self._count)
        else:
            self._bias = self.bias(self.size)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        image = self._banks[0].output_of(inputs[0])
        if self._bias is not None and image.size != self.size:
            raise ValueError(
                f"it has {self.size} biases, one for each output, "
                f"but this input makes {image.size} outputs: {image}"
            )
        out = run.empty(inputs[0].rows, image.size)
        target = Destination(out, 0.0, self._shared_biases.value if self._shared_biases else None)
        for signal, bank, weights in zip(inputs, self._banks, self._weights, strict=True):
            signal.require_rows(out.rows)
            if (other := bank.output_of(signal)) != image:
                raise ValueError(f"its first input makes {image}, but {signal.name!r} {other}")
            bank.forward(run, signal, weights.value, target)
            target = Destination(out, 1.0)
        return Signal(out, inputs[0].sequences, image.frame)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad = output_grad(output)
        if self._shared_biases is not None and self._shared_biases.grad is not None:
            Channels(run, grad, self._count).add_sums(self._shared_biases.grad, grad)
        for signal, bank, weights in zip(inputs, self._banks, self._weights, strict=True):
            bank.backward(run, signal, weights.value, weights.grad, grad)


class ConvolutionProjection(ProjectionTerm, types=["conv", "convt"]):
    def set_up(self) -> None:
        config = self.config
        self._bank = FilterBank(config.conv_conf, config.num_filters, config.type == "convt")
        self._weights = self.weight(*self._bank.shape)

    def output_size(self, signal: Signal) -> int:
        return self._bank.output_of(signal).size

    def output_frame(self, signal: Signal) -> tuple[int, int]:
        return self._bank.output_of(signal).frame

    def write(self, run: Run, signal: Signal, out: Tensor) -> None:
        self._bank.forward(run, signal, self._weights.value, Destination(out, 0.0))

    def add(self, run: Run, signal: Signal, out: Tensor) -> None:
        self._bank.forward(run, signal, self._weights.value, Destination(out, 1.0))

    def backward(self, run: Run, signal: Signal, grad: Tensor, saved: None) -> None:
        self._bank.backward(run, signal, self._weights.value, self._weights.grad, grad)


class ConvolutionOperator(OperatorTerm, types=["conv", "convt"]):
    """Each image is convolved with its own filters, which are its row of the second input.

    That is one grouped convolution, of one image that has the channels of the whole batch.
    """

    def set_up(self) -> None:
        config = self.config
        self._bank = FilterBank(
            config.conv_conf, config.num_filters, config.type == "convt", are_data=True
        )

    def output_frame(self, first: Signal) -> tuple[int, int]:
        return self._bank.output_of(first).frame

    def _stacked(self, filters: Tensor) -> Tensor:
        rows, cols = self._bank.shape
        return filters.reshape(filters.rows * rows, cols)

    def add(self, run: Run, first: Signal, second: Signal, out: Tensor) -> None:
        first.require_rows(out.rows)
        rows, cols = self._bank.shape
        filters = self._stacked(second.dense(rows * cols, out.rows))
        if (image := self._bank.output_of(first)).size != out.cols:
            raise ValueError(
                f"its convolution makes {image.size} values ({image}), expected {out.cols}"
            )
        if out.rows:
            self._bank.forward(run, first, filters, Destination(out, 1.0), copies=out.rows)

    def backward(self, run: Run, first: Signal, second: Signal, grad: Tensor) -> None:
        if not grad.rows:
            return
        if (filter_grad := run.grad(second)) is not None:
            filter_grad = self._stacked(filter_grad)
        filters = self._stacked(second.dense())
        self._bank.backward(run, first, filters, filter_grad, grad, copies=grad.rows)
