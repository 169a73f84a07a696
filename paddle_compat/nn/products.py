"""Products of dense rows, sparse rows and ids with a weight matrix."""

from __future__ import annotations

import numpy as np

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal, owners_of_rows
from paddle_compat.nn.weights import ShapedWeights


def multiply(run: Run, signal: Signal, matrix: ShapedWeights, out: Tensor, keep: float) -> None:
    """`out = keep * out + signal @ matrix`, where `keep` is 0 or 1."""
    sparse, weights = signal.sparse, matrix.value
    if sparse is None:
        run.gemm(signal.dense(weights.rows, out.rows), weights, out, False, False, 1.0, keep)
        return
    signal.require_rows(out.rows)
    signal.require_width(sparse.width, weights.rows)
    if not keep:
        out.zero()
    starts, columns = sparse.starts.tensor, sparse.columns.tensor
    run.kernels.sum_picked_rows(
        out.rows, out.cols, out, starts, None, weights, columns, sparse.values
    )


def multiply_backward(run: Run, signal: Signal, matrix: ShapedWeights, grad: Tensor) -> None:
    if signal.sparse is not None:
        starts, columns = signal.sparse.starts.host, signal.sparse.columns.host
        entry_rows = owners_of_rows(starts)
        add_to_weight_rows(run, matrix, columns, grad, entry_rows, signal.sparse.values)
        return
    if matrix.grad is not None:
        run.gemm(signal.dense(), grad, matrix.grad, True, False, 1.0, 1.0)
    target, keep = run.grad_to_write(signal)
    if target is not None:
        run.gemm(grad, matrix.value, target, False, True, 1.0, keep)


def add_to_weight_rows(
    run: Run,
    matrix: ShapedWeights,
    targets: np.ndarray,
    grad: Tensor,
    sources: np.ndarray | None = None,
    scales: Tensor | None = None,
) -> None:
    """`add_to_rows` on a parameter's gradient, which notes the rows for a sparse update."""
    if matrix.grad is not None:
        rows = add_to_rows(run, matrix.grad, targets, grad, sources, scales)
        if matrix.value.shape == matrix.source.shape:
            matrix.source.touch(rows)


def add_to_rows(
    run: Run,
    out: Tensor,
    targets: np.ndarray,
    values: Tensor,
    sources: np.ndarray | None = None,
    scales: Tensor | None = None,
) -> np.ndarray:
    """`out[targets[i]] += scales[i] * values[sources[i]]` for each i; returns the distinct targets.

    A negative target is skipped. Entries are grouped by target, so that repeats need no atomics
    and add up in a fixed order.
    """
    # Sorting keys that carry their position is several times faster than a stable argsort.
    keys = np.sort((targets.astype(np.int64) << 32) | np.arange(len(targets)))
    keys = keys[keys.searchsorted(0) :]
    order, ordered = keys.astype(np.int32), keys >> 32
    firsts = np.flatnonzero(np.diff(ordered, prepend=-1))
    distinct = ordered[firsts]
    picks = run.upload(order if sources is None else sources[order])
    if scales is not None:
        unordered, scales = scales, run.empty(len(order), 1)
        run.kernels.gather_rows(len(order), 1, scales, unordered, run.upload(order))
    starts = run.upload(np.append(firsts, len(order)))
    run.kernels.sum_picked_rows(
        len(distinct), out.cols, out, starts, run.upload(distinct), values, picks, scales
    )
    return distinct
