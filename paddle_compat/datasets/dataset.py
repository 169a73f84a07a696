"""What every reader returns: a sized source of samples that can be read again and again."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paddle_compat.datasets.source import FormatError
from paddle_compat.feeding.columns import ColumnStream, ColumnTable

# Samples in rows, and their labels: int64 classes (n,), float32 targets (n, k), or None.
Block = tuple[np.ndarray, np.ndarray | None]

MAX_SAMPLE_VALUES = 1 << 26
_MOST_VALUES_TO_LOAD = 1 << 30
_BLOCK_VALUES = 1 << 17  # As floats, a block still fits the second-level cache.


class Dataset:
    """Samples `(values, label)`, or `(values,)` without labels, in the order they are stored.

    `values` is a flat array of `size` numbers, as the file holds them. A `Dataset` is a reader:
    each call, and each loop over it, is a new pass.

    Attributes:
        shape: Of one sample, such as `(28, 28)` or `(3, 32, 32)`.
        size: The number of values in one sample.
        label_names: The name of each class, if the files give them.
    """

    def __init__(
        self,
        description: str,
        blocks: Callable[[], Iterator[Block]],
        shape: Sequence[int],
        count: int | Callable[[], int],
        label_names: Sequence[str] | None = None,
        num_classes: int | None = None,
        decisions: Callable[[], dict[str, str]] = dict,
    ) -> None:
        self.shape = tuple(shape)
        self.size = math.prod(self.shape)
        self.label_names = None if label_names is None else list(label_names)
        self._description = description
        self._blocks = blocks
        self._count = count
        self._decisions = decisions  # What the reader worked out, for `inspect` after a pass.
        self._known_classes = len(self.label_names) if self.label_names else num_classes

    def __repr__(self) -> str:
        return f"<Dataset: {self._description}>"

    def __len__(self) -> int:
        if callable(self._count):
            self._count = self._count()
        return self._count

    def __call__(self) -> Iterator[tuple[Any, ...]]:
        # No Python code runs per sample, which is what keeps a pass near memory speed.
        return chain.from_iterable(map(_samples, self._blocks()))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return self()

    @cached_property
    def _first_labels(self) -> np.ndarray | None:
        return next(self._blocks(), (None, None))[1]

    @cached_property
    def num_classes(self) -> int | None:
        """One more than the highest class; None without classes. Finding it may take a pass."""
        if self._known_classes is not None:
            return self._known_classes
        if self._first_labels is None or self._first_labels.ndim > 1:
            return None
        return 1 + max(int(labels.max()) for _, labels in self._blocks() if labels is not None)

    @property
    def input_types(self) -> list[Any]:
        """The input types that `Feeder` needs for these samples."""
        from paddle_compat.feeding.input_types import dense_vector, integer_value

        if self.num_classes is not None:
            return [dense_vector(self.size), integer_value(self.num_classes)]
        if self._first_labels is not None:
            return [dense_vector(self.size), dense_vector(self._first_labels.shape[1])]
        return [dense_vector(self.size)]

    def scaled(self, factor: float = 1 / 255, offset: float = 0.0) -> Dataset:
        """The same samples as float32 `value * factor + offset`; by default, bytes as 0 to 1."""
        blocks = partial(_scaled_blocks, self._blocks, np.float32(factor), np.float32(offset))
        return self._derived("scaled", blocks, self.shape)

    def transposed(self, *axes: int) -> Dataset:
        """The same samples with their axes reordered: `(2, 0, 1)` makes RGB pixels planar."""
        if sorted(axes) != list(range(len(self.shape))):
            raise ValueError(f"{axes} does not reorder the axes of shape {self.shape}")
        blocks = partial(_transposed_blocks, self._blocks, self.shape, axes)
        return self._derived("transposed", blocks, [self.shape[axis] for axis in axes])

    def _derived(
        self, change: str, blocks: Callable[[], Iterator[Block]], shape: Sequence[int]
    ) -> Dataset:
        description = f"{self._description}, {change}"
        return Dataset(
            description, blocks, shape, self.__len__, self.label_names, self._known_classes
        )

    def _as_columns(self, in_memory: bool) -> ColumnTable | ColumnStream:
        """The same samples, for `Feeder` to gather natively. `in_memory` gives random access."""
        if not in_memory:
            return ColumnStream(lambda: map(_columns, self._blocks()))
        if len(self) * self.size > _MOST_VALUES_TO_LOAD:
            raise TypeError(
                f"shuffle=True would load all {len(self)} samples into memory. Give the size of "
                "the shuffle buffer, as in shuffle=10_000; or pass from_columns(data.arrays())."
            )
        return ColumnTable(_columns(self.arrays()))

    def arrays(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Everything, in memory: values `(n, size)`, and the labels or None."""
        blocks = list(self._blocks())
        if not blocks:
            labels = None if self._known_classes is None else np.empty(0, np.int64)
            return np.empty((0, self.size), np.float32), labels
        values = np.concatenate([values for values, _ in blocks])
        parts = [labels for _, labels in blocks if labels is not None]
        return values, np.concatenate(parts) if parts else None


def from_arrays(
    values: ArrayLike, labels: ArrayLike | None = None, label_names: Sequence[str] | None = None
) -> Dataset:
    """A `Dataset` over arrays in memory, one sample along the first axis."""
    return in_memory("arrays", values, labels, label_names)


def in_memory(
    name: str,
    values: ArrayLike,
    labels: ArrayLike | None,
    label_names: Sequence[str] | None = None,
    shape: Sequence[int] | None = None,
) -> Dataset:
    samples = np.asarray(values)
    check_samples(name, samples.shape, samples.dtype)
    targets = None if labels is None else as_labels(name, labels, len(samples))
    if label_names and targets is not None:
        check_classes(name, targets, len(label_names))
    blocks = partial(array_blocks, samples, targets)
    shape = shape or samples.shape[1:] or (1,)
    return Dataset(name, blocks, shape, len(samples), label_names, count_classes(targets))


def rows_per_block(size: int) -> int:
    return max(1, _BLOCK_VALUES // size)


def array_blocks(values: np.ndarray, labels: np.ndarray | None) -> Iterator[Block]:
    size = math.prod(values.shape[1:])
    step = rows_per_block(size)
    for start in range(0, len(values), step):
        rows = slice(start, start + step)
        # A copy, so that a `map` which works in place cannot change the next pass.
        yield values[rows].copy().reshape(-1, size), None if labels is None else labels[rows]


def check_samples(name: str, shape: Sequence[int], dtype: np.dtype) -> None:
    """Refuse an array that is not numbers, one sample along the first axis."""
    if dtype.kind not in "biuf":
        raise FormatError(f"{name}: expected an array of real numbers, found dtype {dtype}")
    if not shape or min(shape) < 0:
        raise FormatError(f"{name}: expected an array of samples, found shape {tuple(shape)}")
    size = math.prod(shape[1:])
    if not 0 < size <= MAX_SAMPLE_VALUES:
        raise FormatError(
            f"{name}: shape {tuple(shape)} gives samples of {size} values; "
            f"expected 1 to {MAX_SAMPLE_VALUES}"
        )


def as_labels(name: str, labels: ArrayLike, count: int) -> np.ndarray:
    """One whole number a sample is a class. Anything else is a row of dense targets."""
    array = np.asarray(labels)
    check_samples(f"{name} (labels)", array.shape, array.dtype)
    if len(array) != count:
        raise FormatError(f"{name}: {count} samples but {len(array)} labels")
    array = array.reshape(count, math.prod(array.shape[1:]))
    with np.errstate(invalid="ignore", over="ignore"):
        classes = array[:, 0].astype(np.int64)
        if array.shape[1] == 1 and (classes == array[:, 0]).all():
            return classes
        return array.astype(np.float32)


def check_classes(name: str, labels: np.ndarray, num_classes: int, first: int = 0) -> None:
    if labels.ndim > 1:
        return
    wrong = np.flatnonzero((labels < 0) | (labels >= num_classes))
    if wrong.size:
        raise FormatError(
            f"{name}: sample {first + wrong[0]} has class {labels[wrong[0]]}; "
            f"expected 0 to {num_classes - 1}"
        )


def count_classes(labels: np.ndarray | None) -> int | None:
    if labels is None or labels.ndim > 1:
        return None
    return int(labels.max(initial=0)) + 1


def _columns(block: Block) -> tuple[np.ndarray, ...]:
    return tuple(part for part in block if part is not None)


def _samples(block: Block) -> Iterator[tuple[Any, ...]]:
    values, labels = block
    if labels is None:
        return zip(values)
    return zip(values, labels.tolist() if labels.ndim == 1 else labels.copy(), strict=True)


def _scaled_blocks(
    blocks: Callable[[], Iterator[Block]], factor: np.float32, offset: np.float32
) -> Iterator[Block]:
    for values, labels in blocks():
        floats = values.astype(np.float32)
        floats *= factor
        if offset:
            floats += offset
        yield floats, labels


def _transposed_blocks(
    blocks: Callable[[], Iterator[Block]], shape: tuple[int, ...], axes: tuple[int, ...]
) -> Iterator[Block]:
    for values, labels in blocks():
        reordered = values.reshape(-1, *shape).transpose(0, *(axis + 1 for axis in axes))
        yield reordered.reshape(values.shape), labels
