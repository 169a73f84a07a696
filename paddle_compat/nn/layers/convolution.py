"""Convolution and transposed convolution, as a layer."""

from __future__ import annotations

from paddle_compat.nn.images.channels import Channels
from paddle_compat.nn.images.correlation import Target
from paddle_compat.nn.images.filters import FilterBank
from paddle_compat.nn.layers.base import Layer, output_grad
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
        target = Target(out, 0.0, self._shared_biases.value if self._shared_biases else None)
        for signal, bank, weights in zip(inputs, self._banks, self._weights, strict=True):
            signal.require_rows(out.rows)
            if (other := bank.output_of(signal)) != image:
                raise ValueError(f"its first input makes {image}, but {signal.name!r} {other}")
            bank.forward(run, signal, weights.value, target)
            target = Target(out, 1.0)
        return Signal(out, inputs[0].sequences, image.frame)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad = output_grad(output)
        if self._shared_biases is not None and self._shared_biases.grad is not None:
            Channels(run, grad, self._count).add_sums(self._shared_biases.grad, grad)
        for signal, bank, weights in zip(inputs, self._banks, self._weights, strict=True):
            bank.backward(run, signal, weights.value, weights.grad, grad)
