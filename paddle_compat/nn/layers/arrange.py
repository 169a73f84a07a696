"""Layers that move values about without computing new ones."""

from __future__ import annotations

import math

from paddle_compat import flags
from paddle_compat.devices.tensor import INT
from paddle_compat.nn.layers.base import Layer, output_grad
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Ids, Signal, SparseRows


class Concat(Layer, types=["concat"]):
    input_count = (1, None)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        rows = inputs[0].rows
        values = [signal.dense(None, rows) for signal in inputs]
        out, left = run.empty(rows, sum(value.cols for value in values)), 0
        for value in values:
            part = out.col_slice(left, left + value.cols)
            run.kernels.copy_columns(rows, value.cols, part, part.stride, value, value.stride)
            left += value.cols
        return Signal(out, inputs[0].sequences, common_frame(inputs, out.cols, self.size))

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        grad, left = output_grad(output), 0
        for signal in inputs:
            part = grad.col_slice(left, left + signal.dense().cols)
            left += part.cols
            target, keep = run.grad_to_write(signal)
            if target is not None:
                kernel = run.kernels.add_columns if keep else run.kernels.copy_columns
                kernel(*part.shape, target, target.stride, part, part.stride)


def common_frame(inputs: list[Signal], width: int, declared_width: int) -> tuple[int, int]:
    """The image size that a layer passes on from its inputs, or zeros for none.

    While a row has the width that the config declares, the legacy passed on no size, and the next
    layer follows its own config. At any other width that config cannot be right, so the size is
    passed on, provided that all inputs agree on it.
    """
    frame = inputs[0].frame
    if width == declared_width or any(signal.frame != frame for signal in inputs):
        return 0, 0
    return frame


class Repeat(Layer, types=["featmap_expand"]):
    """The whole row several times, or each of its values several times."""

    def set_up(self) -> None:
        self._times: int = self.config.num_filters
        self._each_value = self.config.user_arg == "as_col_vec"
        if self._times < 1:
            raise ValueError("it must repeat its input at least once")

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value = inputs[0].dense()
        out = run.zeros(value.rows, value.cols * self._times)
        rows, cols = (value.size, 1) if self._each_value else value.shape
        run.kernels.add_outer_products(rows * self._times, cols, out, None, value, self._times)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is not None:
            rows, cols = (target.size, 1) if self._each_value else target.shape
            run.kernels.add_combinations(rows, cols, target, None, output.grad, self._times)


class Resize(Layer, types=["resize"]):
    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value = inputs[0].dense()
        if not self.size or value.size % self.size:
            raise ValueError(f"{value.rows} x {value.cols} values make no rows of {self.size}")
        return Signal(run.copy_of(value.reshape(value.size // self.size, self.size)))

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        run.add_grad(inputs[0], output_grad(output))


class Transpose(Layer, types=["trans"]):
    regularised = False

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        value = inputs[0].dense()
        out = run.zeros(value.cols, value.rows)
        run.kernels.add_transposed(out.rows, out.cols, out, value, out.rows)
        return Signal(out, inputs[0].sequences if out.rows == value.rows else None)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        if (target := run.grad(inputs[0])) is not None:
            run.kernels.add_transposed(target.rows, target.cols, target, output.grad, target.rows)


class Multiplex(Layer, types=["multiplex"]):
    """Each row comes from the input that the first input's id names."""

    input_count = (2, None)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        choices = inputs[0].checked_ids(len(inputs) - 1).tensor
        out = run.zeros(choices.rows, self.size)
        for index, signal in enumerate(inputs[1:]):
            value = signal.dense(out.cols, out.rows)
            run.kernels.add_chosen_rows(out.rows, out.cols, out, value, choices, index)
        return Signal(out, inputs[0].sequences)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        choices = inputs[0].checked_ids().tensor
        for index, signal in enumerate(inputs[1:]):
            if (target := run.grad(signal)) is not None:
                run.kernels.add_chosen_rows(*target.shape, target, output.grad, choices, index)


class MaxId(Layer, types=["maxid"]):
    """The columns of each row's highest values. It has no gradient."""

    regularised = False

    def set_up(self) -> None:
        config = self.config
        self.count = config.beam_size if config.HasField("beam_size") else flags.get("beam_size")

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        if inputs[0].sparse is not None:
            return self._of_entries(run, inputs[0].sparse, inputs[0])
        scores, count = inputs[0].dense(), self.count
        if not 1 <= count <= scores.cols:
            raise ValueError(f"cannot pick the best {count} of {scores.cols} columns")
        ids, best = run.empty(scores.rows, count, INT), run.empty(scores.rows, count)
        run.kernels.top_columns(scores.rows, 1, ids, best, scores, scores.cols, count)
        signal = Signal(Ids(ids, limit=scores.cols), inputs[0].sequences)
        signal.probabilities = best
        return signal

    def _of_entries(self, run: Run, rows: SparseRows, source: Signal) -> Signal:
        """Only entries count, as `selective_fc` needs. A row with too few ends in -1."""
        if rows.values is None or not 1 <= self.count <= rows.width:
            raise ValueError(f"cannot pick the best {self.count} values of {source.name!r}")
        ids, best = run.empty(source.rows, self.count, INT), run.empty(source.rows, self.count)
        entries = (rows.values, rows.starts.tensor, rows.columns.tensor)
        run.kernels.best_of_segments(ids.rows, 1, ids, best, ids.cols, *entries, -math.inf)
        signal = Signal(Ids(ids), source.sequences)
        signal.probabilities = best
        return signal
