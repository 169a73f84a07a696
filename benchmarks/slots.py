"""The slot classes beside NumPy doing the same job."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Ratio, best_rates
from paddle_compat._native import IVector, Matrix

ROWS, WIDTH = 100, 784
CALLS = 20


def _repeat(call: Callable[[], object]) -> None:
    for _ in range(CALLS):
        call()


def _compare(
    job: str, peer: str, ours: Callable[[], object], theirs: Callable[[], object]
) -> Ratio:
    rates = best_rates({"ours": partial(_repeat, ours), peer: partial(_repeat, theirs)}, CALLS)
    return Ratio(job, peer, rates["ours"], rates[peer])


def run() -> Iterator[Ratio]:
    doubles = np.random.default_rng(0).random((ROWS, WIDTH))
    floats, listed = doubles.astype(np.float32), doubles.ravel().tolist()
    ids = list(range(ROWS * WIDTH))
    matrix = Matrix.createDenseFromNumpy(floats)

    yield _compare(
        "createDense from a list",
        "np.array",
        lambda: Matrix.createDense(listed, ROWS, WIDTH),
        lambda: np.array(listed, np.float32),
    )
    yield _compare(
        "IVector.create from a list",
        "np.array",
        lambda: IVector.create(ids),
        lambda: np.array(ids, np.int32),
    )
    yield _compare(
        "createDenseFromNumpy, float32",
        "ndarray.copy",
        lambda: Matrix.createDenseFromNumpy(floats),
        floats.copy,
    )
    yield _compare(
        "createDenseFromNumpy, float64",
        "ndarray.astype",
        lambda: Matrix.createDenseFromNumpy(doubles),
        lambda: doubles.astype(np.float32),
    )
    yield _compare("getData", "ndarray.tolist", matrix.getData, floats.ravel().tolist)
