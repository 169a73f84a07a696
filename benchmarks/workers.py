"""`Feeder` with two workers: beside one process, and beside a `DataLoader` with two of its own.

Both keep their workers from pass to pass, and a first pass that is not timed starts them.
"""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Ratio, best_rates
from paddle_compat import Feeder, dense_vector, integer_value

WORKERS = 2
BATCH = 32
SHAPE = (3, 224, 224)
IMAGE_TYPES = [dense_vector(int(np.prod(SHAPE))), integer_value(10)]

_IMAGES: list[np.ndarray] = []


def run() -> Iterator[Ratio]:
    yield _against_one_process()
    try:
        import PIL  # noqa: F401
        import torch  # noqa: F401
    except ImportError:
        return
    with tempfile.TemporaryDirectory() as folder:
        paths = _write_photos(Path(folder), 64) * 10
        yield _shuffled_photos(paths)
        yield _against_data_loader("decode JPEGs to floats, 2 workers", paths, _decode, 1.2)
    yield _against_data_loader("3x224x224 floats, 2 workers", range(1280), _float_image, 2.0)


def _rates(loaders: dict[str, Iterable[object]], samples: int, rounds: int) -> dict[str, float]:
    def one_pass(loader: Iterable[object]) -> Callable[[], int]:
        return lambda: sum(1 for _batch in loader)

    jobs = {name: one_pass(loader) for name, loader in loaders.items()}
    for job in jobs.values():
        job()
    return best_rates(jobs, samples, rounds)


def _spin(index: int) -> tuple[int]:
    end = time.thread_time() + 0.002
    while time.thread_time() < end:
        pass
    return (index % 10,)


def _against_one_process() -> Ratio:
    items = range(10 * BATCH)
    alone = Feeder(items, [integer_value(10)], BATCH, map=_spin, device="cpu")
    with Feeder(
        items, [integer_value(10)], BATCH, map=_spin, device="cpu", workers=WORKERS
    ) as ours:
        rates = _rates({"ours": ours, "peer": alone}, len(items), rounds=3)
    return Ratio("a 2 ms map, 2 workers", "one process", rates["ours"], rates["peer"], 1.7)


class _Mapped:
    """The same items and function as a map-style data set."""

    def __init__(self, items: Sequence[Any], function: Callable[[Any], Any]) -> None:
        self._items = items
        self._function = function

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> Any:
        return self._function(self._items[index])


def _against_data_loader(
    job: str, items: Sequence[Any], function: Callable[[Any], Any], goal: float
) -> Ratio:
    from torch.utils.data import DataLoader

    dataset: Any = _Mapped(items, function)
    loader = DataLoader(dataset, BATCH, num_workers=WORKERS, persistent_workers=True)
    with Feeder(items, IMAGE_TYPES, BATCH, map=function, workers=WORKERS, device="cpu") as ours:
        rates = _rates({"ours": ours, "peer": loader}, len(items), rounds=3)
    return Ratio(job, "DataLoader, 2 workers", rates["ours"], rates["peer"], goal)


def _shuffled_photos(paths: list[str]) -> Ratio:
    """Both sides get the same dataset, and give uint8 tensors."""
    from torch.utils.data import DataLoader

    dataset: Any = _Mapped(paths, _decode_to_bytes)
    options: Any = {"batch_size": BATCH, "shuffle": True}
    loader = DataLoader(dataset, num_workers=WORKERS, persistent_workers=True, **options)
    with Feeder(dataset, workers=WORKERS, output="torch", device="cpu", **options) as ours:
        rates = _rates({"ours": ours, "peer": loader}, len(paths), rounds=5)
    job = "shuffle and decode JPEGs to uint8, 2 workers"
    return Ratio(job, "DataLoader, 2 workers", rates["ours"], rates["peer"], 1.3)


def _write_photos(folder: Path, count: int) -> list[str]:
    """Smooth shapes with a little noise, which compress about as photographs do."""
    from PIL import Image

    rng = np.random.default_rng(0)
    paths = [str(folder / f"{number}.jpg") for number in range(count)]
    for path in paths:
        coarse = Image.fromarray(rng.integers(0, 240, (16, 16, 3), np.uint8))
        pixels = np.asarray(coarse.resize((256, 256), Image.Resampling.BICUBIC))
        noisy = np.minimum(pixels, 240) + rng.integers(0, 16, pixels.shape, np.uint8)
        Image.fromarray(noisy).save(path, quality=90)
    return paths


def _decode_to_bytes(path: str) -> tuple[np.ndarray, int]:
    from PIL import Image

    with Image.open(path) as photo:
        return np.array(photo.crop((16, 16, 240, 240))), 0


def _decode(path: str) -> tuple[np.ndarray, int]:
    pixels, _ = _decode_to_bytes(path)
    return np.multiply(pixels.transpose(2, 0, 1), 1 / 255, dtype=np.float32, order="C"), 0


def _float_image(index: int) -> tuple[np.ndarray, int]:
    if not _IMAGES:
        _IMAGES.extend(np.random.default_rng(0).random((16, *SHAPE), np.float32))
    return _IMAGES[index % len(_IMAGES)], index % 10
