"""Single steps of the GRU and the LSTM, and the other layers that a group's step needs.

The steps use the kernels of the whole layers in `recurrent.py`, on a batch of one time step.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.layers.recurrent import Gru, Lstm
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Ids, Signal
from paddle_compat.nn.weights import ShapedWeights


class GruStep(Gru, types=["gru_step"]):
    """Its inputs are the sums for the gates, and its own output of the step before."""

    input_count = (2, 2)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        size, value = self.size, inputs[0].dense(3 * self.size)
        rows, previous = value.rows, inputs[1].dense(size, value.rows)
        gate_matrix, candidate_matrix = self._split(self._matrix.value)
        gates, candidates = run.empty(rows, 2 * size), run.empty(rows, size)
        after_reset, out = run.empty(rows, size), run.empty(rows, size)
        read = (previous, value, self.bias_values(run), run.counting(rows))
        kind, gate_kind = self._kinds
        run.gemm(previous, gate_matrix, gates)
        run.kernels.gru_gates(rows, size, 0, 0, gates, after_reset, *read, gate_kind)
        run.gemm(after_reset, candidate_matrix, candidates)
        run.kernels.gru_output(rows, size, 0, 0, candidates, out, out, gates, *read, kind)
        signal = Signal(out, inputs[0].sequences)
        signal.saved = (gates, candidates, after_reset)
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        gates, candidates, after_reset = output.saved  # The first two become their gradients.
        previous, (rows, size) = inputs[1].dense(), candidates.shape
        gate_matrix, candidate_matrix = self._split(self._matrix.value)
        carried, reset_grad = run.zeros(rows, size), run.empty(rows, size)
        written = (rows, size, 0, 0, gates, *self.input_grad(run, inputs[0]), carried)
        read, kinds = (previous, run.counting(rows)), self._kinds
        run.kernels.gru_output_backward(*written, candidates, output.grad, *read, *kinds)
        run.gemm(candidates, candidate_matrix, reset_grad, False, True)
        run.kernels.gru_reset_backward(*written, reset_grad, *read, kinds[1])
        if inputs[1].needs_grad:
            run.gemm(gates, gate_matrix, carried, False, True, 1.0, 1.0)
            run.adopt_grad(inputs[1], carried)
        if self._matrix.grad is not None:
            gate_grad, candidate_grad = self._split(self._matrix.grad)
            run.gemm(previous, gates, gate_grad, True, False, 1.0, 1.0)
            run.gemm(after_reset, candidates, candidate_grad, True, False, 1.0, 1.0)
        self.add_bias_grad(run, gates)
        self.add_bias_grad(run, candidates, 2 * size)


def after_gate_biases(run: Run, peepholes: ShapedWeights | None, size: int) -> Tensor:
    """The bias that the LSTM's kernels take: zeros for the four gates, and then the peepholes."""
    bias = run.zeros(1, 7 * size)
    if peepholes is not None:
        bias.view(4 * size, 1, 3 * size).copy_from(peepholes.value)
    return bias


def add_peephole_grad(run: Run, peepholes: ShapedWeights | None, parts: Tensor) -> None:
    """`parts` has a row for each sequence, with the gradient of `after_gate_biases`."""
    if peepholes is not None and (grad := peepholes.grad) is not None:
        sums = run.zeros(1, parts.cols)
        run.kernels.sum_columns(*parts.shape, sums, parts)
        run.kernels.add_scaled(
            1, grad.size, grad, sums.view(sums.size - grad.size, *grad.shape), 1.0
        )


class LstmStep(Lstm, types=["lstm_step"]):
    """Its inputs are the sums for the gates, and the cell. The new cell is its output "state"."""

    input_count = (2, 2)
    regularised = False

    def set_up(self) -> None:
        self._peepholes = self.bias(3 * self.size)
        self._kinds = self.activation_kinds()

    def bias_values(self, run: Run) -> Tensor:
        return after_gate_biases(run, self._peepholes, self.size)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        size, value = self.size, inputs[0].dense(4 * self.size)
        rows, old_cells, bias = value.rows, inputs[1].dense(size, value.rows), self.bias_values(run)
        gates, cells, out = run.zeros(rows, 4 * size), run.empty(rows, size), run.empty(rows, size)
        read = (value, old_cells, bias, run.counting(rows), *self._kinds)
        run.kernels.lstm_step(rows, size, 0, 0, gates, cells, out, out, *read)
        signal, state = Signal(out, inputs[0].sequences), Signal(cells, inputs[0].sequences)
        state.needs_grad = run.training
        signal.others, signal.saved = {"state": state}, (gates, bias, state)
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        gates, bias, state = output.saved
        rows, size = output_grad(output).shape
        # The kernel turns the new cell's gradient into the old cell's.
        cell_grad, bias_parts = state.grad or run.zeros(rows, size), run.zeros(rows, bias.cols)
        written = (gates, *self.input_grad(run, inputs[0]), cell_grad, bias_parts)
        read = (output.grad, state.value, inputs[1].value, bias, run.counting(rows), *self._kinds)
        run.kernels.lstm_step_backward(rows, size, 0, 0, *written, run.zeros(rows, size), *read)
        run.adopt_grad(inputs[1], cell_grad)
        add_peephole_grad(run, self._peepholes, bias_parts)


class GetOutput(Layer, types=["get_output"]):
    """One of the further outputs of its input, in the same memory."""

    standard_bias = standard_activation = regularised = False

    @classmethod
    def unsupported(cls, config: Any) -> list[str]:
        return []

    def _source(self, signal: Signal) -> Signal:
        name, others = self.config.inputs[0].input_layer_argument, signal.others or {}
        if name not in others:
            raise ValueError(f"input {signal.name!r} has no output {name!r}; it has {list(others)}")
        return others[name]

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        source = self._source(inputs[0])
        return source.alias(source.sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        run.hand_back(output, self._source(inputs[0]))
        run.grad(inputs[0])  # so that the input runs backward, even if only this output was used


class IsEnd(Layer, types=["eos_id"]):
    """The id 1 where the input has `eos_id`, and 0 elsewhere."""

    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        ids = inputs[0].ids or inputs[0].checked_ids()
        ends = (ids.host == self.config.eos_id).astype(np.int32)
        return Signal(Ids(run.upload(ends).reshape(*ids.tensor.shape), ends), inputs[0].sequences)
