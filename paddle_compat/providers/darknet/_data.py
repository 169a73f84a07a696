"""darknet's `data` record, and the functions that take batches from it or change it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paddle_compat.providers import _checks
from paddle_compat.providers._checks import Seed, whole

_ROWS_AT_ONCE = 1024


class matrix:
    """`vals` is a float32 array of `rows` x `cols`."""

    def __init__(self, vals: ArrayLike) -> None:
        self.vals = np.array(_checks.matrix("vals", vals), order="C")

    def __repr__(self) -> str:
        return f"<matrix {self.rows} x {self.cols}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.vals, dtype) if copy else np.asarray(self.vals, dtype)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return self.vals.shape[0]

    @property
    def cols(self) -> int:
        """The number of columns."""
        return self.vals.shape[1]


class data:
    """Inputs `X` and truths `y`, one case a row. It copies the arrays that it is given."""

    def __init__(self, X: ArrayLike, y: ArrayLike, shallow: int = 0) -> None:
        self.X = matrix(X)
        self.y = matrix(y)
        self.shallow = shallow
        if self.X.rows != self.y.rows:
            raise ValueError(f"X has {self.X.rows} rows, but y has {self.y.rows}")

    def __repr__(self) -> str:
        return f"<data: X {self.X.vals.shape}, y {self.y.vals.shape}>"


def adopt(inputs: np.ndarray, truths: np.ndarray) -> data:
    """A record that takes over two fresh float32 arrays, which may be too large to copy."""
    record = data(inputs[:0], truths[:0])
    record.X.vals, record.y.vals = inputs, truths
    return record


def one_hot(labels: np.ndarray, classes: int) -> np.ndarray:
    truths = np.zeros((len(labels), classes), np.float32)
    truths[np.arange(len(labels)), labels] = 1
    return truths


def is_latest(style: str) -> bool:
    if style not in ("2014", "latest"):
        raise ValueError(f"style must be '2014' or 'latest', not {style!r}")
    return style == "latest"


def part_of(count: int, part: int, total: int) -> slice:
    total = whole("total", total, 1)
    part = whole("part", part)
    if not 0 <= part < total:
        raise IndexError(f"there is no part {part} among {total}")
    return slice(part * count // total, (part + 1) * count // total)


def draw(n: int, count: int, rng: Seed) -> np.ndarray:
    """`n` positions below `count`, with replacement."""
    n = whole("n", n, 0)
    if count == 0:
        raise ValueError("cannot draw from an empty set")
    return np.random.default_rng(rng).integers(count, size=n)


def get_next_batch(
    d: data, n: int, offset: int, X: Any = None, y: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Copies of `n` rows from `offset` on, or of as many as are left.

    They are also written to the start of the flat float buffers `X` and `y`, if those are given.
    """
    n, offset = whole("n", n, 1), whole("offset", offset)
    if not 0 <= offset < d.X.rows:
        raise IndexError(f"offset {offset} is outside the {d.X.rows} rows")
    rows = slice(offset, offset + n)
    return _deliver(d.X.vals[rows].copy(), d.y.vals[rows].copy(), X, y)


def get_random_batch(
    d: data, n: int, X: Any = None, y: Any = None, *, rng: Seed = None
) -> tuple[np.ndarray, np.ndarray]:
    """Like `get_next_batch`, for `n` rows drawn with replacement."""
    rows = draw(whole("n", n, 1), d.X.rows, rng)
    return _deliver(d.X.vals[rows], d.y.vals[rows], X, y)


def _deliver(
    inputs: np.ndarray, truths: np.ndarray, X: Any, y: Any
) -> tuple[np.ndarray, np.ndarray]:
    # Both buffers are checked before either is written.
    given = [("X", X, inputs), ("y", y, truths)]
    writes = [
        (flat_buffer(name, buffer, rows.size), rows)
        for name, buffer, rows in given
        if buffer is not None
    ]
    for target, rows in writes:
        target[:] = rows.ravel()
    return inputs, truths


def flat_buffer(name: str, buffer: Any, size: int) -> np.ndarray:
    """The first `size` floats of a caller's buffer, to be written in place."""
    try:
        array = np.asarray(memoryview(buffer))
    except TypeError:
        raise ValueError(f"{name} must be an array, not a {type(buffer).__name__}") from None
    is_flat = array.ndim == 1 or array.flags.c_contiguous
    if array.dtype.kind != "f" or not is_flat or not array.flags.writeable:
        raise ValueError(f"{name} must be a writable, row-major array of floats")
    if array.size < size:
        raise ValueError(f"{name} has room for {array.size} values, but {size} are needed")
    return array.reshape(-1)[:size]


def translate_data_rows(d: data, s: float) -> None:
    """Add `s` to every value of `d.X`, in place."""
    d.X.vals += np.float32(s)


def scale_data_rows(d: data, s: float) -> None:
    """Multiply every value of `d.X` by `s`, in place."""
    d.X.vals *= np.float32(s)


def normalize_data_rows(d: data) -> None:
    """Give each row of X a mean of 0 and a standard deviation of 1. A constant row becomes 0."""
    for start in range(0, d.X.rows if d.X.cols else 0, _ROWS_AT_ONCE):
        rows = d.X.vals[start : start + _ROWS_AT_ONCE]
        centred = rows - rows.mean(axis=1, keepdims=True, dtype=np.float64)
        deviation = centred.std(axis=1, keepdims=True)
        rows[:] = centred / np.where(deviation == 0, np.inf, deviation)


def randomize_data(d: data, *, rng: Seed = None) -> None:
    """Shuffle the rows of X and y together, in place."""
    order = np.random.default_rng(rng).permutation(d.X.rows)
    d.X.vals[:] = d.X.vals[order]
    d.y.vals[:] = d.y.vals[order]


def split_data(d: data, part: int, total: int) -> tuple[data, data]:
    """`(train, test)`, as copies. The test rows are part number `part` of `total`."""
    test = part_of(d.X.rows, part, total)
    train = adopt(np.delete(d.X.vals, test, axis=0), np.delete(d.y.vals, test, axis=0))
    return train, data(d.X.vals[test], d.y.vals[test])


def free_data(d: data) -> None:
    """Leave `d` with no rows. Batches and splits that were taken from it stay valid."""
    d.X.vals, d.y.vals = d.X.vals[:0].copy(), d.y.vals[:0].copy()
