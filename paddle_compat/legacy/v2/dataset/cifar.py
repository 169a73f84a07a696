"""CIFAR-10 and CIFAR-100, by Krizhevsky. A sample is 3072 float32 from 0 to 1, and a class."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from paddle_compat.datasets.listing import members
from paddle_compat.datasets.pickled import LABEL_KEYS, samples_in
from paddle_compat.datasets.source import Source
from paddle_compat.datasets.unpickle import load_pickle
from paddle_compat.legacy.v2.dataset import common
from paddle_compat.legacy.v2.dataset.common import Reader

__all__ = ["convert", "test10", "test100", "train10", "train100"]

URL_PREFIX = "https://www.cs.toronto.edu/~kriz/"
CIFAR10_URL = URL_PREFIX + "cifar-10-python.tar.gz"
CIFAR10_MD5 = "c58f30108f718f92721af3b95e74349a"
CIFAR100_URL = URL_PREFIX + "cifar-100-python.tar.gz"
CIFAR100_MD5 = "eb9058c3a382ffc7106e4002c42a8d85"


def reader_creator(filename: str, sub_name: str) -> Reader:
    """A reader of the archive's files whose names contain `sub_name`, in the order stored."""
    batches = [part for part in members(Source.of(filename)) if sub_name in (part.member or "")]
    if not batches:
        raise FileNotFoundError(f"{filename} holds no file with {sub_name!r} in its name")

    def reader() -> Iterator[tuple[Any, ...]]:
        for batch in batches:
            values, labels = samples_in(batch, load_pickle(batch), LABEL_KEYS)
            if labels is None:
                raise batch.error("there are no labels")
            pixels = np.divide(values.reshape(len(values), -1), 255, dtype=np.float32)
            yield from zip(pixels, map(int, labels), strict=True)

    return reader


def train10() -> Reader:
    return reader_creator(common._locate(CIFAR10_URL, "cifar", CIFAR10_MD5), "data_batch")


def test10() -> Reader:
    return reader_creator(common._locate(CIFAR10_URL, "cifar", CIFAR10_MD5), "test_batch")


def train100() -> Reader:
    return reader_creator(common._locate(CIFAR100_URL, "cifar", CIFAR100_MD5), "train")


def test100() -> Reader:
    return reader_creator(common._locate(CIFAR100_URL, "cifar", CIFAR100_MD5), "test")


@common._fetcher
def fetch() -> None:
    common._locate(CIFAR10_URL, "cifar", CIFAR10_MD5)
    common._locate(CIFAR100_URL, "cifar", CIFAR100_MD5)


convert = common._converter(
    "cifar",
    cifar_train100=train100,
    cifar_test100=test100,
    cifar_train10=train10,
    cifar_test10=test10,
)
