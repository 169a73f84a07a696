"""The projections that `mixed_layer` adds up and `concat_layer` puts side by side."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.products import add_to_rows, add_to_weight_rows, multiply, multiply_backward
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal
from paddle_compat.nn.weights import ShapedWeights

PROJECTIONS: dict[str, type[ProjectionTerm]] = {}


class ProjectionTerm:
    """Subclass it as `class Name(ProjectionTerm, types=["type"])`; write `add` or `write`."""

    def __init_subclass__(cls, types: list[str] | None = None) -> None:
        PROJECTIONS.update(dict.fromkeys(types or (), cls))

    def __init__(self, config: Any, weight: Callable[[int, int], ShapedWeights]) -> None:
        self.config = config
        self.weight = weight  # fetches its parameter, as a matrix of the given rows and columns
        self.input_size: int = self.config.input_size
        self.size: int = self.config.output_size
        self.set_up()

    def set_up(self) -> None:
        """Read the config and fetch the parameter."""

    def output_size(self, signal: Signal) -> int:
        return self.size

    def output_frame(self, signal: Signal) -> tuple[int, int]:
        return 0, 0

    def write(self, run: Run, signal: Signal, out: Tensor) -> Any:
        """Set `out`, which has the signal's rows. Returns what `backward` needs."""
        out.zero()
        return self.add(run, signal, out)

    def add(self, run: Run, signal: Signal, out: Tensor) -> Any:
        """Like `write`, adding to `out`."""
        own = run.empty(out.rows, out.cols)
        saved = self.write(run, signal, own)
        run.kernels.add_scaled(1, out.size, out, own, 1.0)
        return saved

    def backward(self, run: Run, signal: Signal, grad: Tensor, saved: Any) -> None:
        """Add to the gradients of the signal and the parameter. `grad` must not be changed."""
        raise NotImplementedError


class FullMatrix(ProjectionTerm, types=["fc"]):
    def set_up(self) -> None:
        self._matrix = self.weight(self.input_size, self.size)

    def write(self, run: Run, signal: Signal, out: Tensor) -> None:
        multiply(run, signal, self._matrix, out, 0.0)

    def add(self, run: Run, signal: Signal, out: Tensor) -> None:
        multiply(run, signal, self._matrix, out, 1.0)

    def backward(self, run: Run, signal: Signal, grad: Tensor, saved: None) -> None:
        multiply_backward(run, signal, self._matrix, grad)


class TransposedMatrix(ProjectionTerm, types=["trans_fc"]):
    def set_up(self) -> None:
        self._matrix = self.weight(self.size, self.input_size)

    def add(self, run: Run, signal: Signal, out: Tensor) -> None:
        run.gemm(signal.dense(self.input_size), self._matrix.value, out, trans_b=True, beta=1.0)

    def backward(self, run: Run, signal: Signal, grad: Tensor, saved: None) -> None:
        if self._matrix.grad is not None:
            run.gemm(grad, signal.dense(), self._matrix.grad, trans_a=True, beta=1.0)
        if (target := run.grad(signal)) is not None:
            run.gemm(grad, self._matrix.value, target, beta=1.0)


class TableLookup(ProjectionTerm, types=["table"]):
    def set_up(self) -> None:
        self._table = self.weight(self.input_size, self.size)

    def write(self, run: Run, signal: Signal, out: Tensor) -> None:
        ids = signal.table_ids(self.input_size)
        run.kernels.gather_rows(out.rows, out.cols, out, self._table.value, ids.tensor)

    def backward(self, run: Run, signal: Signal, grad: Tensor, saved: None) -> None:
        add_to_weight_rows(run, self._table, signal.checked_ids().host, grad)


class Identity(ProjectionTerm, types=["identity"]):
    def add(self, run: Run, signal: Signal, out: Tensor) -> None:
        run.kernels.add_scaled(1, out.size, out, signal.dense(self.size), 1.0)

    def backward(self, run: Run, signal: Signal, grad: Tensor, saved: None) -> None:
        run.add_grad(signal, grad)


class Columns(ProjectionTerm, types=["identity_offset", "slice"]):
    """Some ranges of the input's columns, one after another."""

    def set_up(self) -> None:
        offset = self.config.offset
        ranges = [(each.start, each.end) for each in self.config.slices]
        self._ranges = ranges or [(offset, offset + self.size)]
        inside = all(start <= stop <= self.input_size for start, stop in self._ranges)
        if not inside or sum(stop - start for start, stop in self._ranges) != self.size:
            raise ValueError(
                f"the columns {self._ranges} are not {self.size} of its input's {self.input_size}"
            )

    def _pairs(self, whole: Tensor, picked: Tensor) -> list[tuple[Tensor, Tensor]]:
        pairs, left = [], 0
        for start, stop in self._ranges:
            pairs.append(
                (whole.col_slice(start, stop), picked.col_slice(left, left + stop - start))
            )
            left += stop - start
        return pairs

    def add(self, run: Run, signal: Signal, out: Tensor) -> None:
        for source, target in self._pairs(signal.dense(self.input_size), out):
            run.kernels.add_columns(*source.shape, target, target.stride, source, source.stride)

    def backward(self, run: Run, signal: Signal, grad: Tensor, saved: None) -> None:
        if (whole := run.grad(signal)) is not None:
            for target, source in self._pairs(whole, grad):
                run.kernels.add_columns(*source.shape, target, target.stride, source, source.stride)


class ScaleByWeights(ProjectionTerm, types=["dot_mul", "scaling"]):
    """One weight for each column, or one for all."""

    def set_up(self) -> None:
        self._count = self.size if self.config.type == "dot_mul" else 1
        self._scales = self.weight(1, self._count)

    def add(self, run: Run, signal: Signal, out: Tensor) -> None:
        self._add_scaled(run, out, signal.dense(self.size))

    def _add_scaled(self, run: Run, out: Tensor, values: Tensor) -> None:
        step = int(self._count > 1)
        run.kernels.add_scaled_columns(*out.shape, out, values, self._scales.value, step)

    def backward(self, run: Run, signal: Signal, grad: Tensor, saved: None) -> None:
        if self._scales.grad is not None:
            rows = grad.size // self._count
            run.kernels.sum_column_products(
                rows, self._count, self._scales.grad, grad, signal.dense()
            )
        if (target := run.grad(signal)) is not None:
            self._add_scaled(run, target, grad)


class ContextWindow(ProjectionTerm, types=["context"]):
    """Each step's neighbours side by side. Past a sequence's ends are zeros, or learned rows."""

    def set_up(self) -> None:
        start, length = self.config.context_start, self.config.context_length
        if length < 1 or self.size != length * self.input_size:
            raise ValueError(f"{length} steps of {self.input_size} values are not {self.size}")
        self._offsets = np.arange(start, start + length)
        self._rows_before = max(0, -start)
        rows = self._rows_before + max(0, start + length - 1)
        learned = self.config.trainable_padding and rows
        self._padding = self.weight(rows, self.input_size) if learned else None

    def _sources(self, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each step and offset, its row of the input and its row of the padding, or -1."""
        lengths = np.diff(starts)
        begin, end = (np.repeat(edge, lengths)[:, None] for edge in (starts[:-1], starts[1:]))
        rows = np.arange(starts[-1])[:, None] + self._offsets
        inside = (begin <= rows) & (rows < end)
        padding = self._rows_before + rows - np.where(rows < begin, begin, end)
        return np.where(inside, rows, -1).ravel(), np.where(inside, -1, padding).ravel()

    def write(self, run: Run, signal: Signal, out: Tensor) -> tuple[np.ndarray, np.ndarray]:
        value = signal.dense(self.input_size)
        rows, padding_rows = self._sources(signal.checked_sequences().starts)
        run.kernels.gather_rows(len(rows), value.cols, out, value, run.upload(rows))
        if self._padding is not None:
            picks = run.upload(padding_rows)
            run.kernels.add_gathered_rows(
                len(rows), value.cols, out, self._padding.value, picks, None
            )
        return rows, padding_rows

    def backward(
        self, run: Run, signal: Signal, grad: Tensor, saved: tuple[np.ndarray, np.ndarray]
    ) -> None:
        targets = (run.grad(signal), None if self._padding is None else self._padding.grad)
        for target, rows in zip(targets, saved, strict=True):
            if target is not None:
                used = np.flatnonzero(rows >= 0)
                add_to_rows(run, target, rows[used], grad, used)
