"""The layers that only a group has: its inputs, and what it adds to its step."""

from __future__ import annotations

import numpy as np

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.groups.samples import ids_on_device
from paddle_compat.nn.layers.base import Layer
from paddle_compat.nn.layers.recurrent import Lstm
from paddle_compat.nn.layers.steps import add_peephole_grad, after_gate_biases
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal

_AGENTS = ["agent", "scatter_agent", "gather_agent"]


class Agent(Layer, types=_AGENTS + [f"sequence_{name}" for name in _AGENTS]):
    """Stands for a signal that a group supplies. Release 0.10 had the longer names."""

    input_count = (0, 0)
    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        raise ValueError("it belongs to no recurrent group")


class Boot(Layer, types=["boot"]):
    """What a memory starts from: an id, or zeros and then its bias and activation."""

    def set_up(self) -> None:
        if self.config.bos_id >= self.size:
            raise ValueError(
                f"it starts from the id {self.config.bos_id}, "
                f"outside the range 0 to {self.size - 1} (size {self.size})"
            )

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        if self.config.HasField("bos_id"):
            return Signal(ids_on_device(run, np.full(inputs[0].rows, self.config.bos_id)))
        return Signal(run.zeros(inputs[0].rows, self.size))

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        """Only its bias has a gradient."""


class Recut(Layer, types=["recut"]):
    """The rows of the first input, cut into the sequences of the second."""

    input_count = (2, 2)
    aligned_inputs = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        inputs[0].require_rows(inputs[1].rows)
        return inputs[0].alias(inputs[1].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        run.hand_back(output, inputs[0])


class PeepholeLstm(Lstm, types=["peephole_lstm"]):
    """The LSTM layer with the bias of an LSTM step, which holds only the peepholes."""

    regularised = False

    def set_up(self) -> None:
        self._matrix = self.weight(0, self.size, 4 * self.size)
        self._peepholes = self.bias(3 * self.size)
        self._kinds = self.activation_kinds()

    def bias_values(self, run: Run) -> Tensor:
        return after_gate_biases(run, self._peepholes, self.size)

    def add_bias_grad(self, run: Run, parts: Tensor, left: int = 0) -> None:
        add_peephole_grad(run, self._peepholes, parts)
