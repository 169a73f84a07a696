"""`Feeder` with its default options beside its peers, on one generator, in batches of 100."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from benchmarks.harness import Ratio, best_rates
from paddle_compat import (
    DataProviderConverter,
    Feeder,
    InputType,
    dense_vector,
    dense_vector_sequence,
    integer_value,
    integer_value_sequence,
)

BATCH = 100
WIDTH = 784
VOCABULARY = 30_000

Reader = Callable[[], Iterator[tuple[Any, int]]]


def run() -> Iterator[Ratio]:
    rng = np.random.default_rng(0)
    yield from _arrays(rng.random((20_000, WIDTH), np.float32))
    yield _float_lists(rng.random((2_000, WIDTH)).tolist())
    lengths = rng.integers(5, 201, 10_000)
    yield _id_lists([rng.integers(0, VOCABULARY, length).tolist() for length in lengths])
    yield from _against_a_copy(rng)


def _reader(fields: Iterable[Any]) -> Reader:
    """The samples exist already, so that the generator costs as little as one can."""
    rows = list(fields)
    labels = [index % 10 for index in range(len(rows))]

    def read() -> Iterator[tuple[Any, int]]:
        for row, label in zip(rows, labels, strict=True):  # noqa: UP028 (a generator is the case)
            yield row, label

    return read


def _consume(batches: Iterable[object]) -> None:
    for _batch in batches:
        pass


def _feeder(read: Reader, first_slot: InputType) -> Callable[[], None]:
    feeder = Feeder(read, [first_slot, integer_value(10)], batch_size=BATCH, device="cpu")
    return lambda: _consume(feeder)


def _by_hand(read: Reader, pack: Callable[[Any], object]) -> Callable[[], None]:
    def batches() -> Iterator[object]:
        samples = read()
        while batch := list(islice(samples, BATCH)):
            rows, labels = zip(*batch, strict=True)
            yield pack(rows), np.array(labels, np.int32)

    return lambda: _consume(batches())


def _arrays(pixels: np.ndarray) -> Iterator[Ratio]:
    read = _reader(pixels)
    target = np.empty((BATCH, WIDTH), np.float32)

    def floor() -> None:
        deque(read(), maxlen=0)
        for start in range(0, len(pixels), BATCH):
            target[...] = pixels[start : start + BATCH]

    peers = {
        "np.array for each slot": (_by_hand(read, np.array), 1.5),
        "drain the generator, copy once": (floor, 0.75),
    }
    if (loader := _data_loader(read)) is not None:
        peers["DataLoader"] = (lambda: _consume(loader), 8.0)
    jobs = {name: job for name, (job, _) in peers.items()}
    rates = best_rates({"ours": _feeder(read, dense_vector(WIDTH)), **jobs}, len(pixels), 15)
    for name, (_, goal) in peers.items():
        yield Ratio("feed 784-float arrays", name, rates["ours"], rates[name], goal)


def _data_loader(read: Reader) -> Any:
    """None without PyTorch."""
    try:
        from torch.utils.data import DataLoader, IterableDataset
    except ImportError:
        return None

    class Samples(IterableDataset):
        def __iter__(self) -> Iterator[Any]:
            return read()

    return DataLoader(Samples(), batch_size=BATCH)


def _float_lists(rows: list[list[float]]) -> Ratio:
    read = _reader(rows)
    jobs = {
        "ours": _feeder(read, dense_vector(WIDTH)),
        "peer": _by_hand(read, lambda batch: np.array(batch, "f4")),
    }
    rates = best_rates(jobs, len(rows))
    return Ratio("feed 784-float lists", "np.array", rates["ours"], rates["peer"], 4.0)


def _id_lists(sequences: list[list[int]]) -> Ratio:
    def pack(batch: Any) -> object:
        starts = np.cumsum([0, *map(len, batch)])
        return np.fromiter(chain.from_iterable(batch), np.int32, starts[-1]), starts

    read = _reader(sequences)
    jobs = {"ours": _feeder(read, integer_value_sequence(VOCABULARY)), "peer": _by_hand(read, pack)}
    rates = best_rates(jobs, len(sequences))
    return Ratio("feed lists of 5-200 ids", "np.fromiter", rates["ours"], rates["peer"], 3.0)


def _against_a_copy(rng: np.random.Generator) -> Iterator[Ratio]:
    """The converter on one long sequence and on batches of two sizes: its time is a copy's."""
    sequence = rng.random((500, 2000), np.float32)
    cases = [("a 500x2000 sequence", dense_vector_sequence(2000), sequence, [(sequence,)])]
    for count in (128, 1024):
        rows = rng.random((count, WIDTH), np.float32)
        cases.append((f"{count} rows of 784", dense_vector(WIDTH), rows, [(row,) for row in rows]))
    for name, input_type, array, samples in cases:
        convert = DataProviderConverter([input_type])
        rates = best_rates({"ours": partial(convert, samples), "peer": array.copy}, len(array), 200)
        yield Ratio(f"convert {name}", "ndarray.copy", rates["ours"], rates["peer"])
