"""Each job at ten times its usual size. A ratio near 1 or above means growth in proportion.

The rates are units of size a second, and units of size a gigabyte of peak memory.
"""

from __future__ import annotations

import struct
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Ratio, best_rates
from benchmarks.models import LSTM, PERCEPTRON, Model, start_trainer
from paddle_compat import (
    DataProviderConverter,
    Feeder,
    datasets,
    dense_vector,
    integer_value,
    integer_value_sequence,
)
from paddle_compat.config import helpers as h

Job = Callable[[], object]


def _step(model: Model, slot: Any, field: Any, rows: int) -> Job:
    trainer, convert = start_trainer(model), DataProviderConverter([slot, integer_value(10)])
    return lambda: trainer.trainOneDataBatch(rows, convert([(field, 1)] * rows))


def _stack(width: int, layers: int, rows: int = 100) -> Job:
    def features() -> Any:
        layer = h.data_layer("x", width)
        for _ in range(layers):
            layer = h.fc_layer(layer, 100)
        return layer

    model = PERCEPTRON._replace(features=features)
    return _step(model, dense_vector(width), np.ones(width, np.float32), rows)


def _sequences(steps: int) -> Job:
    return _step(LSTM, integer_value_sequence(steps), list(range(steps)), 20)


def _idx_pass(folder: Path, count: int) -> Job:
    images, labels = folder / f"{count}-images-idx3-ubyte", folder / f"{count}-labels-idx1-ubyte"
    with images.open("wb") as file:
        file.write(struct.pack(">4i", 0x803, count, 28, 28))
        file.truncate(16 + 784 * count)
    labels.write_bytes(struct.pack(">2i", 0x801, count) + bytes(count))
    return lambda: sum(1 for _ in Feeder(datasets.read_idx(images).scaled(), batch_size=100))


def _compare(name: str, usual: int, make: Callable[[int], Job]) -> Iterator[Ratio]:
    speeds, densities = [], []
    for size in (10 * usual, usual):
        tracemalloc.start()
        job = make(size)
        job()
        densities.append(size / tracemalloc.get_traced_memory()[1] * 1e9)
        tracemalloc.stop()
        speeds.append(best_rates({name: job}, size)[name])
    yield Ratio(f"time for {10 * usual:,} {name}", f"{usual:,}", *speeds)
    yield Ratio(f"memory for {10 * usual:,} {name}", f"{usual:,}", *densities)


def run() -> Iterator[Ratio]:
    _stack(10, 1)()  # so that the imports count against no job
    yield from _compare("rows in a batch", 100, partial(_stack, 784, 2))
    yield from _compare("values in a row", 784, lambda width: _stack(width, 2))
    yield from _compare("steps in a sequence", 100, _sequences)
    yield from _compare("layers", 10, partial(_stack, 100))
    yield from _compare("layers to parse and build", 200, lambda count: partial(_stack, 100, count))
    with tempfile.TemporaryDirectory() as folder:
        yield from _compare("images in a file", 60_000, partial(_idx_pass, Path(folder)))
