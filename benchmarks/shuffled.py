"""`Feeder` beside a well-used `DataLoader` on shuffled work, in one process, in batches of 128.

Each `DataLoader` has the quickest way that we know for its job: `__getitems__`, a batch sampler,
or a collate function in NumPy. Both sides must give the same tensors for the same samples.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch.utils.data import BatchSampler, DataLoader, Dataset, RandomSampler, TensorDataset

from benchmarks.harness import Ratio, best_rates
from paddle_compat import Feeder, array, from_columns

COUNT, BATCH = 20_480, 128
NUMBER = array((), "int64")

_loader = partial(DataLoader, batch_size=BATCH, shuffle=True)
_feeder = partial(Feeder, batch_size=BATCH, shuffle=True, seed=1, output="torch", device="cpu")


def run() -> Iterator[Ratio]:
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    for job, goal, ours, theirs in chain(_images(rng), _text(rng), _clicks(rng)):
        _check_alike(job, ours, theirs)
        passes = {"ours": partial(deque, ours, 0), "theirs": partial(deque, theirs, 0)}
        rates = best_rates(passes, COUNT, rounds=9)
        yield Ratio(f"shuffle {job}", "DataLoader", rates["ours"], rates["theirs"], goal)


# Its name, its goal, our loader and theirs. A sample's last field is its number.
Job = tuple[str, float, Iterable[Any], Iterable[Any]]


class _Items(Dataset):
    def __init__(self, images: np.ndarray) -> None:
        self.images, self.numbers = images, np.arange(len(images))

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[np.ndarray, int]:
        return self.images[index], index


class _Gathered(_Items):
    def __getitems__(self, indices: list[int]) -> tuple[np.ndarray, np.ndarray]:
        rows = np.array(indices)
        return self.images[rows], self.numbers[rows]


def _tensors(arrays: Iterable[np.ndarray]) -> tuple[torch.Tensor, ...]:
    return tuple(map(torch.from_numpy, arrays))


def _flip(batch: Sequence[np.ndarray], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    images, numbers = batch
    return np.where(rng.random((len(images), 1, 1, 1)) < 0.5, images[..., ::-1], images), numbers


def _images(rng: np.random.Generator) -> Iterator[Job]:
    halves = rng.integers(0, 256, (COUNT, 1, 28, 14), np.uint8)
    images = np.concatenate([halves, halves[..., ::-1]], axis=3)  # so flipped ones can be checked
    items, gathered = _Items(images), _Gathered(images)
    columns = from_columns((images, items.numbers))
    yield "arrays", 2, _feeder(columns), _loader(gathered, collate_fn=_tensors)
    flipping = _loader(gathered, collate_fn=lambda batch: _tensors(_flip(batch, rng)))
    yield "and flip arrays", 1.1, _feeder(columns, map_batch=_flip), flipping

    stacking = _loader(
        items, collate_fn=lambda rows: _tensors(map(np.array, zip(*rows, strict=True)))
    )
    yield "a Dataset", 1.5, _feeder(items), stacking
    tensors = TensorDataset(*_tensors((images, items.numbers)))
    sampler = BatchSampler(RandomSampler(tensors), BATCH, drop_last=False)
    yield "a TensorDataset", 2.5, _feeder(tensors), DataLoader(tensors, None, sampler=sampler)
    # `DataLoader` cannot shuffle a stream, so it shuffles the same rows by index.
    stream = _feeder(lambda: zip(images, range(COUNT), strict=True), shuffle=4096)
    yield "a generator", 2, stream, stacking


def _text(rng: np.random.Generator) -> Iterator[Job]:
    def collate(batch: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        ids = np.zeros((len(batch), max(len(row["ids"]) for row in batch)), np.int64)
        for place, row in zip(ids, batch, strict=True):
            place[: len(row["ids"])] = row["ids"]
        arrays = ids, ids > 0, np.array([row["n"] for row in batch])
        return dict(zip(("ids", "mask", "n"), _tensors(arrays), strict=True))

    lengths = rng.integers(5, 200, COUNT)
    rows = [
        {"ids": rng.integers(1, 50_000, size).tolist(), "n": n} for n, size in enumerate(lengths)
    ]
    types = {"ids": array((None,), "int64", mask="mask"), "n": NUMBER}
    yield "and pad text", 3.5, _feeder(rows, types), _loader(rows, collate_fn=collate)


def _clicks(rng: np.random.Generator) -> Iterator[Job]:
    def collate(batch: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        made = {name: np.array([row[name] for row in batch]) for name in ("user", "counts", "n")}
        made["tags"] = np.array([tag for row in batch for tag in row["tags"]])
        made["starts"] = np.cumsum([0] + [len(row["tags"]) for row in batch])
        return dict(zip(made, _tensors(made.values()), strict=True))

    def click(number: int) -> dict[str, Any]:
        user, tags = int(rng.integers(2**62)), rng.integers(0, 999, rng.integers(1, 9)).tolist()
        return {"user": user, "tags": tags, "counts": rng.random(13, np.float32), "n": number}

    rows = list(map(click, range(COUNT)))
    tags = array((None,), "int64", offsets="starts")
    types = {"user": NUMBER, "tags": tags, "counts": array(13, "float32"), "n": NUMBER}
    yield "click logs", 2.5, _feeder(rows, types), _loader(rows, collate_fn=collate)


def _check_alike(job: str, *loaders: Iterable[Any]) -> None:
    """A ratio means something only if both sides give every sample once, and alike."""
    summaries = []
    for loader in loaders:
        batches = [b if isinstance(b, dict) else dict(zip("xn", b, strict=True)) for b in loader]
        order = torch.cat([batch["n"] for batch in batches]).tolist()
        if not order != sorted(order) == list(range(COUNT)):
            raise RuntimeError(f"{job}: a pass is not a shuffle of every sample")
        summaries.append({name: _summary(batches, name) for name in batches[0]})
    if summaries[0] != summaries[1]:
        raise RuntimeError(f"{job}: the two sides differ: {summaries}")


def _summary(batches: list[dict[str, torch.Tensor]], name: str) -> tuple[Any, ...]:
    """What no order of the samples changes."""
    parts = [batch[name].diff() if name == "starts" else batch[name] for batch in batches]
    values = torch.cat([part.ravel() for part in parts]).numpy()
    return values.dtype, parts[0].ndim, values.view(np.uint8).sum()
