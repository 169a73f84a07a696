"""The simple recurrent layer, the LSTM and the GRU.

Their inputs are already multiplied by the input weights. A time step is one product with the
recurrent weights (two for the GRU) and one kernel, for all sequences together. That kernel reads
the input and writes the output in the batch's own order, so neither is ever rearranged.

On a GPU those launches would take longer than their work, so there one kernel runs all the steps
of a small layer.
"""

from __future__ import annotations

from typing import Any, ClassVar

from paddle_compat.devices.base import Queue
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.activations import ACTIVATIONS, KINDS, SLOPE_NEEDS_INPUT
from paddle_compat.nn.layers.base import Layer
from paddle_compat.nn.run import Run
from paddle_compat.nn.schedule import Lane, Schedule
from paddle_compat.nn.signals import Signal


def _transposed(run: Run, matrix: Tensor) -> Tensor:
    out = run.empty(matrix.cols, matrix.rows)
    if run.device.lanes:
        run.kernels.transpose_matrix(*out.shape, out, matrix)
    else:
        run.kernels.transpose_weights(*out.shape, out, matrix, matrix.cols)
    return out


class Recurrent(Layer):
    standard_bias = False
    standard_activation = False
    gates: ClassVar[int]  # the input has this many values for each unit
    biases: ClassVar[int]
    activation_fields: ClassVar[tuple[str, ...]]

    @classmethod
    def unsupported(cls, config: Any) -> list[str]:
        names = [getattr(config, field) for field in cls.activation_fields]
        refused = [name for name in names if name not in KINDS or name in SLOPE_NEEDS_INPUT]
        return super().unsupported(config) + [f"recurrent activation {x!r}" for x in refused]

    def set_up(self) -> None:
        self._matrix = self.weight(0, self.size, self.gates * self.size)
        self._biases = self.bias(self.biases * self.size)
        self._kinds = self.activation_kinds()

    def activation_kinds(self) -> list[int]:
        return [KINDS[getattr(self.config, field)] for field in self.activation_fields]

    def begin(self, run: Run, signal: Signal, threads: int) -> tuple[Tensor, Schedule, Tensor]:
        """The input's values, the schedule, and the output to fill."""
        schedule = Schedule(run, signal.checked_sequences().starts, self.config.reversed, threads)
        return signal.dense(self.gates * self.size), schedule, run.empty(signal.rows, self.size)

    def bias_values(self, run: Run) -> Tensor:
        return run.zeros(1, self.biases * self.size) if self._biases is None else self._biases.value

    def input_grad(self, run: Run, signal: Signal) -> tuple[Tensor, int]:
        """Where the steps put the input's gradient, and whether they add to what is there."""
        grad, keep = run.grad_to_write(signal)
        if grad is None:
            return run.scratch("unused gradient", *signal.dense().shape), 0
        return grad, int(keep)

    def add_bias_grad(self, run: Run, parts: Tensor, left: int = 0) -> None:
        if self._biases is not None and self._biases.grad is not None:
            run.kernels.sum_columns(
                *parts.shape, self._biases.grad.view(left, 1, parts.cols), parts
            )


class SimpleRecurrent(Recurrent, types=["recurrent"]):
    """The step's kernel applies most activations. Any other runs after it, on that step's rows."""

    gates = biases = 1
    activation_fields = ()
    regularised = False

    @classmethod
    def unsupported(cls, config: Any) -> list[str]:
        refused = config.active_type == "sequence_softmax"
        return super().unsupported(config) + ["recurrent activation 'sequence_softmax'"] * refused

    def set_up(self) -> None:
        super().set_up()
        name = self.config.active_type
        fused = name in KINDS and name not in SLOPE_NEEDS_INPUT
        self._kind = KINDS[name if fused else "linear"]
        self._unfused = None if fused else ACTIVATIONS[name]

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value, schedule, out = self.begin(run, inputs[0], threads=1)
        table, hidden = schedule.states(run, self.size)
        fixed = (hidden, out, value, self.bias_values(run), schedule.places, self._kind)
        states = []
        loop = None if self._unfused else schedule.time_loop(run, self._matrix.value)
        if loop:
            run.kernels.recurrent_loop(*loop, self.size, self._matrix.value, table, *fixed)
        for first, count, before in [] if loop else schedule.lanes[0].steps:
            own = hidden.row_slice(first, first + count)
            run.gemm(table.row_slice(before, before + count), self._matrix.value, own)
            run.kernels.recurrent_step(count, self.size, first, *fixed)
            if self._unfused:
                state = Signal(run.copy_of(own))
                state.needs_grad = run.training
                self._unfused.forward(run, state)
                own.copy_from(state.dense())
                states.append(state)
        if self._unfused:
            out.zero()
            run.kernels.add_to_picked_rows(*out.shape, out, hidden, schedule.places)
        signal = Signal(out, inputs[0].sequences)
        signal.saved = (schedule, loop, table, hidden, states)
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        schedule, loop, table, hidden, states = output.saved
        slopes, carried = run.empty(*hidden.shape), run.zeros(schedule.width, self.size)
        if self._unfused:  # The kernel omits the activation's slope, so the input's comes later.
            written = (run.scratch("unused gradient", *hidden.shape), 0)
        else:
            written = self.input_grad(run, inputs[0])
        fixed = (slopes, *written, carried, output.grad, hidden, schedule.places, self._kind)
        if loop:
            transposed = _transposed(run, self._matrix.value)
            run.kernels.recurrent_loop_backward(*loop, self.size, transposed, *fixed)
        for first, count, _ in [] if loop else reversed(schedule.lanes[0].steps):
            run.kernels.recurrent_step_backward(count, self.size, first, *fixed)
            own = slopes.row_slice(first, first + count)
            if self._unfused:
                self._unfused.backward(run, states.pop(), own)
            run.gemm(own, self._matrix.value, carried.row_slice(0, count), False, True)
        if self._unfused and (target := run.grad(inputs[0])) is not None:
            run.kernels.add_to_picked_rows(*slopes.shape, target, slopes, schedule.places)
        if self._matrix.grad is not None:
            run.gemm(schedule.previous(run, table), slopes, self._matrix.grad, True, beta=1.0)
        self.add_bias_grad(run, slopes)


class Lstm(Recurrent, types=["lstmemory"]):
    """The columns are the candidate, then the input, forget and output gates.

    The bias holds those four, then the peephole weights of the three gates.
    """

    gates, biases = 4, 7
    activation_fields = ("active_type", "active_gate_type", "active_state_type")

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value, schedule, out = self.begin(run, inputs[0], run.device.threads)
        table, hidden = schedule.states(run, self.size)
        cell_table, cells = schedule.states(run, self.size)
        gates, bias = run.empty(*value.shape), self.bias_values(run)
        fixed = (gates, cells, hidden, out, value, cell_table, bias, schedule.places, *self._kinds)

        def step_through(lane: Lane, queue: Queue) -> None:
            for first, count, before in lane.steps:
                previous = table.row_slice(before, before + count)
                queue.gemm(previous, self._matrix.value, gates.row_slice(first, first + count))
                queue.kernels.lstm_step(count, self.size, first, before, *fixed)

        if loop := schedule.time_loop(run, self._matrix.value):
            run.kernels.lstm_loop(*loop, self.size, self._matrix.value, table, *fixed)
        else:
            schedule.for_each_lane(run, step_through)
        signal = Signal(out, inputs[0].sequences)
        signal.saved = (schedule, loop, table, cell_table, cells, gates, bias)
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        # Each step replaces its gates with their gradients.
        schedule, loop, table, cell_table, cells, gates, bias = output.saved
        carried, carried_cells = (run.zeros(schedule.width, self.size) for _ in range(2))
        bias_parts = run.zeros(schedule.width, bias.cols)
        written = (gates, *self.input_grad(run, inputs[0]))
        read = (output.grad, cells, cell_table, bias, schedule.places, *self._kinds)
        matrix = _transposed(run, self._matrix.value)  # once, and not inside each step's product

        def step_back(lane: Lane, queue: Queue) -> None:
            own_carried = lane.part_of(carried)
            own = (lane.part_of(carried_cells), lane.part_of(bias_parts), own_carried)
            for first, count, before in reversed(lane.steps):
                grid = (count, self.size, first, before)
                queue.kernels.lstm_step_backward(*grid, *written, *own, *read)
                slopes = gates.row_slice(first, first + count)
                queue.gemm(slopes, matrix, own_carried.row_slice(0, count))

        if loop:
            passed_on = (carried_cells, bias_parts, carried)
            run.kernels.lstm_loop_backward(*loop, self.size, matrix, *written, *passed_on, *read)
        else:
            schedule.for_each_lane(run, step_back)
        if self._matrix.grad is not None:
            run.gemm(schedule.previous(run, table), gates, self._matrix.grad, True, beta=1.0)
        self.add_bias_grad(run, bias_parts)


class Gru(Recurrent, types=["gated_recurrent"]):
    """The columns are the update gate, the reset gate and the candidate.

    The parameter is two whole matrices, one after the other: the gates', then the candidate's.
    """

    gates = biases = 3
    activation_fields = ("active_type", "active_gate_type")
    regularised = False

    def _split(self, matrix: Tensor) -> tuple[Tensor, Tensor]:
        size = self.size
        return matrix.view(0, size, 2 * size), matrix.view(2 * size * size, size, size)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value, schedule, out = self.begin(run, inputs[0], run.device.threads)
        size, (gate_matrix, candidate_matrix) = self.size, self._split(self._matrix.value)
        table, hidden = schedule.states(run, size)
        gates = run.empty(out.rows, 2 * size)
        candidates, after_reset = run.empty(*out.shape), run.empty(*out.shape)
        read = (table, value, self.bias_values(run), schedule.places)
        kind, gate_kind = self._kinds

        def step_through(lane: Lane, queue: Queue) -> None:
            for first, count, before in lane.steps:
                grid, rows = (count, size, first, before), (first, first + count)
                previous, reset = (
                    table.row_slice(before, before + count),
                    after_reset.row_slice(*rows),
                )
                queue.gemm(previous, gate_matrix, gates.row_slice(*rows))
                queue.kernels.gru_gates(*grid, gates, after_reset, *read, gate_kind)
                queue.gemm(reset, candidate_matrix, candidates.row_slice(*rows))
                queue.kernels.gru_output(*grid, candidates, hidden, out, gates, *read, kind)

        if loop := schedule.time_loop(run, self._matrix.value):
            matrices = (gate_matrix, candidate_matrix)
            written = (gates, after_reset, candidates, hidden, out)
            run.kernels.gru_loop(*loop, size, *matrices, *written, *read, kind, gate_kind)
        else:
            schedule.for_each_lane(run, step_through)
        signal = Signal(out, inputs[0].sequences)
        signal.saved = (schedule, loop, table, gates, candidates, after_reset)
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        # Each step replaces its gates and candidates with their gradients.
        schedule, loop, table, gates, candidates, after_reset = output.saved
        size, (gate_matrix, candidate_matrix) = self.size, self._split(self._matrix.value)
        carried, reset_grad = run.zeros(schedule.width, size), run.empty(schedule.width, size)
        input_grad = self.input_grad(run, inputs[0])
        read, kinds = (table, schedule.places), self._kinds
        matrices = (_transposed(run, gate_matrix), _transposed(run, candidate_matrix))

        def step_back(lane: Lane, queue: Queue) -> None:
            own_carried, own_reset_grad = lane.part_of(carried), lane.part_of(reset_grad)
            written, kernels = (gates, *input_grad, own_carried), queue.kernels
            for first, count, before in reversed(lane.steps):
                grid, rows = (count, size, first, before), (first, first + count)
                kernels.gru_output_backward(*grid, *written, candidates, output.grad, *read, *kinds)
                target = own_reset_grad.row_slice(0, count)
                queue.gemm(candidates.row_slice(*rows), matrices[1], target)
                kernels.gru_reset_backward(*grid, *written, own_reset_grad, *read, kinds[1])
                target = own_carried.row_slice(0, count)
                queue.gemm(gates.row_slice(*rows), matrices[0], target, False, False, 1.0, 1.0)

        if loop:
            written = (gates, *input_grad, carried, reset_grad, candidates)
            run.kernels.gru_loop_backward(
                *loop, size, *matrices, *written, output.grad, *read, *kinds
            )
        else:
            schedule.for_each_lane(run, step_back)
        if self._matrix.grad is not None:
            gate_grad, candidate_grad = self._split(self._matrix.grad)
            run.gemm(schedule.previous(run, table), gates, gate_grad, True, beta=1.0)
            run.gemm(after_reset, candidates, candidate_grad, True, beta=1.0)
        self.add_bias_grad(run, gates)
        self.add_bias_grad(run, candidates, 2 * size)
