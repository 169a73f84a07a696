"""The fully connected layer, on dense or sparse inputs."""

from __future__ import annotations

from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.products import multiply, multiply_backward
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class FullyConnected(Layer, types=["fc"]):
    input_count = (1, None)

    def set_up(self) -> None:
        self._matrices = [
            self.weight(index, size, self.size) for index, size in enumerate(self.input_sizes)
        ]

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        out = run.empty(inputs[0].rows, self.size)
        for index, matrix in enumerate(self._matrices):
            multiply(run, inputs[index], matrix, out, 1.0 if index else 0.0)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad = output_grad(output)
        for index, matrix in enumerate(self._matrices):
            multiply_backward(run, inputs[index], matrix, grad)
