"""An array that lies in a file behind a header, as in the IDX and `.npy` formats."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from paddle_compat.datasets.dataset import (
    Block,
    Dataset,
    array_blocks,
    as_labels,
    check_samples,
    count_classes,
    rows_per_block,
)
from paddle_compat.datasets.source import Source


@dataclass(frozen=True)
class StoredArray:
    source: Source
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    fortran_order: bool = False

    def __post_init__(self) -> None:
        declaration = f"{' x '.join(map(str, self.shape))} values of {self.dtype.name}"
        if self.dtype.kind in "biuf" and min(self.shape, default=-1) >= 0:
            self.source.expect_size(self.offset + self.nbytes, declaration)
        check_samples(self.source.name, self.shape, self.dtype)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def load(self) -> np.ndarray:
        with self.source.open() as stream:
            stream.read_exactly(self.offset)
            values = self._decode(stream.read_exactly(self.nbytes))
            stream.expect_end()
        return values.reshape(self.shape, order="F" if self.fortran_order else "C")

    def blocks(self, labels: np.ndarray | None) -> Iterator[Block]:
        if self.fortran_order:  # Each sample is spread over the whole file.
            yield from array_blocks(self.load(), labels)
            return
        count, size = self.shape[0], math.prod(self.shape[1:])
        step = rows_per_block(size)
        with self.source.open() as stream:
            stream.read_exactly(self.offset)
            for start in range(0, count, step):
                rows = min(step, count - start)
                values = self._decode(stream.read_exactly(rows * size * self.dtype.itemsize))
                if start + rows == count:
                    stream.expect_end()
                yield (
                    values.reshape(rows, size),
                    None if labels is None else labels[start : start + rows],
                )

    def labels_for(self, samples: StoredArray) -> np.ndarray:
        """This array as the labels of `samples`. The counts are compared before it is loaded."""
        if self.shape[0] != samples.shape[0]:
            raise samples.source.error(
                f"{samples.shape[0]} samples, but {self.source.name} has {self.shape[0]} labels"
            )
        return as_labels(self.source.name, self.load(), self.shape[0])

    def dataset(self, kind: str, labels: np.ndarray | None) -> Dataset:
        return Dataset(
            f"{kind} {self.source.name}",
            partial(self.blocks, labels),
            self.shape[1:] or (1,),
            self.shape[0],
            num_classes=count_classes(labels),
        )

    def _decode(self, content: bytes) -> np.ndarray:
        # The copy also makes the samples writable, for a `map` that works in place.
        return np.frombuffer(content, self.dtype).astype(self.dtype.newbyteorder("="))
