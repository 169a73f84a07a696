"""MNIST, by LeCun, Cortes and Burges. A sample is 784 float32 from -1 to 1, and a digit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from paddle_compat.datasets import read_idx
from paddle_compat.legacy.v2.dataset import common
from paddle_compat.legacy.v2.dataset.common import Reader

__all__ = ["convert", "test", "train"]

URL_PREFIX = "http://yann.lecun.com/exdb/mnist/"
TRAIN_IMAGE_URL = URL_PREFIX + "train-images-idx3-ubyte.gz"
TRAIN_IMAGE_MD5 = "f68b3c2dcbeaaa9fbdd348bbdeb94873"
TRAIN_LABEL_URL = URL_PREFIX + "train-labels-idx1-ubyte.gz"
TRAIN_LABEL_MD5 = "d53e105ee54ea40749a09fcbcd1e9432"
TEST_IMAGE_URL = URL_PREFIX + "t10k-images-idx3-ubyte.gz"
TEST_IMAGE_MD5 = "9fb629c4189551a2d022fa330f9573f3"
TEST_LABEL_URL = URL_PREFIX + "t10k-labels-idx1-ubyte.gz"
TEST_LABEL_MD5 = "ec29112dd5afa0611ce80d1b7f02629c"


def reader_creator(image_filename: str, label_filename: str, buffer_size: int = 100) -> Reader:
    """A reader of any pair of IDX files. It gives every sample, whatever `buffer_size` is."""
    # Scaled as the legacy reader did it, since another order of the steps rounds differently.
    pixels = read_idx(image_filename, label_filename, emnist=False).scaled(1.0)

    def reader() -> Iterator[tuple[Any, ...]]:
        for values, labels in pixels._blocks():
            yield from zip(values / 255.0 * 2.0 - 1.0, labels.tolist(), strict=True)  # type: ignore[union-attr]

    return reader


def train() -> Reader:
    images = common._locate(TRAIN_IMAGE_URL, "mnist", TRAIN_IMAGE_MD5)
    return reader_creator(images, common._locate(TRAIN_LABEL_URL, "mnist", TRAIN_LABEL_MD5))


def test() -> Reader:
    images = common._locate(TEST_IMAGE_URL, "mnist", TEST_IMAGE_MD5)
    return reader_creator(images, common._locate(TEST_LABEL_URL, "mnist", TEST_LABEL_MD5))


@common._fetcher
def fetch() -> None:
    train()
    test()


convert = common._converter("mnist", minist_train=train, minist_test=test)
