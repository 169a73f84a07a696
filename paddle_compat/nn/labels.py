"""Reads the targets of costs and evaluators."""

from __future__ import annotations

import numpy as np

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


def dense_labels(run: Run, label: Signal, rows: int, cols: int, binary: bool = False) -> Tensor:
    """Labels of any kind as a matrix: ids become one-hot rows.

    With `binary`, a sparse entry counts as 1 whatever its value.
    """
    if label.value is not None:
        return label.dense(cols, rows)
    label.require_rows(rows)
    if label.sparse is None:
        out = run.empty(rows, cols)
        run.kernels.one_hot(rows, cols, out, label.checked_ids(cols).tensor)
        return out
    starts, columns, values, width = label.sparse
    label.require_width(width, cols)
    out = run.zeros(rows, cols)
    run.kernels.spread_sparse_rows(
        rows, 1, out, cols, starts.tensor, columns.tensor, None if binary else values
    )
    return out


def numbers(run: Run, signal: Signal, rows: int, cols: int | None = 1) -> Tensor:
    """Dense values, or ids as floats."""
    if signal.value is not None or signal.ids is None:
        return signal.dense(cols, rows)
    signal.require_rows(rows)
    ids = signal.ids.tensor
    signal.require_width(ids.cols, cols)
    out = run.empty(rows, ids.cols)
    run.kernels.ids_to_floats(1, ids.size, out, ids)
    return out


def paired_starts(steps: Signal, labels: Signal) -> tuple[np.ndarray, np.ndarray]:
    """The start positions of two inputs that have one sequence for each sample."""
    starts, label_starts = steps.checked_sequences().starts, labels.checked_sequences().starts
    if len(starts) != len(label_starts):
        raise ValueError(
            f"input {steps.name!r} has {len(starts) - 1} sequences, "
            f"but {labels.name!r} has {len(label_starts) - 1}"
        )
    return starts, label_starts


def row_weights(inputs: list[Signal], index: int, rows: int) -> Tensor | None:
    """The optional last input, which holds one weight a row."""
    return inputs[index].dense(1, rows) if len(inputs) > index else None
