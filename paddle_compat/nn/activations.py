"""The activation functions, under their legacy names."""

from __future__ import annotations

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal

# In the order of `enum Activation` in `swig/kernels/activation_math.h`.
_ELEMENTWISE = (
    "linear",
    "sigmoid",
    "tanh",
    "relu",
    "brelu",
    "stanh",
    "softrelu",
    "softsign",
    "exponential",
    "reciprocal",
    "sqrt",
    "abs",
    "square",
    "log",
)
# The number that stands for each one in a kernel.
KINDS = {"": 0} | {name: kind for kind, name in enumerate(_ELEMENTWISE)}
# The slope of the others follows from their output.
SLOPE_NEEDS_INPUT = frozenset({"abs", "square", "log"})


class Activation:
    """The identity. An activation replaces a signal's value, and later its gradient."""

    def forward(self, run: Run, signal: Signal) -> None:
        pass

    def backward(self, run: Run, signal: Signal, grad: Tensor) -> None:
        pass


class Elementwise(Activation):
    def __init__(self, name: str) -> None:
        self._kind = KINDS[name]
        self._keeps_input = name in SLOPE_NEEDS_INPUT

    def forward(self, run: Run, signal: Signal) -> None:
        before = after = signal.dense()
        if self._keeps_input and signal.needs_grad:
            signal.unactivated = before
            signal.value = after = run.empty(before.rows, before.cols)
        run.kernels.activate(before.rows, before.cols, after, before, self._kind)

    def backward(self, run: Run, signal: Signal, grad: Tensor) -> None:
        known = signal.unactivated if self._keeps_input else signal.value
        run.kernels.apply_slope(grad.rows, grad.cols, grad, known, self._kind)


class Softmax(Activation):
    def forward(self, run: Run, signal: Signal) -> None:
        value = signal.dense()
        rows, cols, kernels = value.rows, value.cols, run.kernels
        if run.device.lanes:
            kernels.softmax_rows(rows, cols, value)
            return
        per_row = run.scratch("softmax", rows, 1)
        kernels.max_of_rows(rows, cols, per_row, value)
        kernels.exp_below_row_max(rows, cols, value, per_row)
        kernels.sum_rows(rows, cols, per_row, value)
        kernels.divide_rows(rows, cols, value, value, per_row)

    def backward(self, run: Run, signal: Signal, grad: Tensor) -> None:
        if run.device.lanes:
            run.kernels.softmax_rows_backward(grad.rows, grad.cols, grad, signal.value)
            return
        dots = run.scratch("softmax", grad.rows, 1)
        run.kernels.sum_row_products(grad.rows, grad.cols, dots, grad, signal.value)
        run.kernels.softmax_backward(grad.rows, grad.cols, grad, signal.value, dots)


class SequenceSoftmax(Activation):
    """Softmax over the steps of each sequence, which have one value each."""

    def forward(self, run: Run, signal: Signal) -> None:
        starts = run.upload(signal.checked_sequences().innermost)
        run.kernels.sequence_softmax(starts.rows - 1, 1, signal.dense(1), starts)

    def backward(self, run: Run, signal: Signal, grad: Tensor) -> None:
        starts = run.upload(signal.checked_sequences().innermost)
        run.kernels.sequence_softmax_backward(starts.rows - 1, 1, grad, signal.value, starts)


IDENTITY = Activation()
ACTIVATIONS: dict[str, Activation] = {
    **{name: Elementwise(name) if kind else IDENTITY for name, kind in KINDS.items()},
    "softmax": Softmax(),
    "sequence_softmax": SequenceSoftmax(),
}
