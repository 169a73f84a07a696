"""The providers and the IDX reader, beside the NumPy that their users would otherwise write."""

from __future__ import annotations

import struct
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Ratio, best_rates
from paddle_compat.datasets import crops, read_idx
from paddle_compat.providers.ann import ann

_BORDER, _SIDE = 4, 24


def run() -> Iterator[Ratio]:
    rng = np.random.default_rng(0)
    yield from _cropping(rng)
    yield _population(rng)
    yield _idx_pass(rng)


def _compare(
    job: str,
    peer: str,
    ours: Callable[[], object],
    theirs: Callable[[], object],
    work: int,
    goal: float,
) -> Ratio:
    rates = best_rates({"ours": ours, "theirs": theirs}, work, rounds=5)
    return Ratio(job, peer, rates["ours"], rates["theirs"], goal)


def _crop_each_case(images: np.ndarray, mean: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`places` is (views, cases, 3): the top, the left, and whether to mirror."""
    out = np.empty((3, _SIDE, _SIDE, *places.shape[:2]), np.float32)
    for view, rows in enumerate(places.tolist()):
        for case, (top, left, mirror) in enumerate(rows):
            window = images[:, top : top + _SIDE, left : left + _SIDE, case]
            out[..., view, case] = window[:, :, ::-1] if mirror else window
    out -= mean[:, _BORDER:-_BORDER, _BORDER:-_BORDER, None, None]
    return out.reshape(3 * _SIDE * _SIDE, -1)


def _cropping(rng: np.random.Generator) -> Iterator[Ratio]:
    images = rng.integers(256, size=(3, 32, 32, 10_000), dtype=np.uint8)
    mean = rng.random((3, 32, 32), np.float32)
    places = rng.integers([2 * _BORDER + 1, 2 * _BORDER + 1, 2], size=(1, 10_000, 3))
    tops, lefts, mirrors = places[0].T
    cropped = crops.crop(images, tops, lefts, mirrors, _SIDE, _SIDE, mean)
    np.testing.assert_array_equal(cropped, _crop_each_case(images, mean, places))
    yield _compare(
        "random crops of 10,000 CIFAR cases",
        "a NumPy loop over the cases",
        lambda: crops.random_crops(images, _BORDER, rng, mean),
        lambda: _crop_each_case(images, mean, places),
        10_000,
        3,
    )
    few = images[..., :2000].copy()
    views = (np.array(crops.TEN_VIEWS) * [_BORDER, _BORDER, 1])[:, None].repeat(2000, axis=1)
    yield _compare(
        "ten views of 2,000 CIFAR cases",
        "a NumPy loop over the cases",
        lambda: crops.fixed_crops(few, _BORDER, crops.TEN_VIEWS, mean),
        lambda: _crop_each_case(few, mean, views),
        2000,
        3,
    )


def _population(rng: np.random.Generator) -> Ratio:
    cases = rng.standard_normal((10_000, 8), np.float32)
    model = ann(cases, nodes=10, device="cpu")
    model.setWeights(rng.standard_normal((500, model.getWeightLen()), np.float32))
    hidden, hidden_bias, output, output_bias = model.weights

    def each_network() -> np.ndarray:
        out = np.empty((500, 10_000), np.float32)
        for i in range(500):
            out[i] = np.tanh(cases @ hidden[i] + hidden_bias[i]) @ output[:, i] + output_bias[i]
        return out.T

    np.testing.assert_allclose(model.compute(), each_network(), atol=1e-4)
    job = "ann: 500 networks on 10,000 cases"
    return _compare(job, "a NumPy loop over the networks", model.compute, each_network, 500, 3)


def _idx_pass(rng: np.random.Generator) -> Ratio:
    from paddle_compat import Feeder

    count = 60_000
    with tempfile.TemporaryDirectory() as folder:
        images = Path(folder, "train-images-idx3-ubyte")
        images.write_bytes(struct.pack(">4I", 0x803, count, 28, 28) + rng.bytes(count * 784))
        labels = struct.pack(">2I", 0x801, count) + bytes(range(10)) * (count // 10)
        Path(folder, "train-labels-idx1-ubyte").write_bytes(labels)
        feeder = Feeder(read_idx(folder).scaled(), batch_size=100, device="cpu")
        return _compare(
            "an IDX file through Feeder, as floats",
            "NumPy converting the whole array",
            lambda: deque(feeder, maxlen=0),
            lambda: np.multiply(
                np.fromfile(images, np.uint8, offset=16), np.float32(1 / 255), dtype=np.float32
            ),
            count,
            0.5,
        )
