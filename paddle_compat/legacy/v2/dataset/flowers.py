"""102 kinds of flower, by Nilsback and Zisserman. A sample is 3 x 224 x 224 values, and a class."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from paddle_compat.datasets.source import FormatError
from paddle_compat.feeding.decorators import map_readers, xmap_readers
from paddle_compat.legacy.v2 import _archives, image
from paddle_compat.legacy.v2.dataset import common
from paddle_compat.legacy.v2.dataset.common import Reader

__all__ = ["test", "train", "valid"]

_HOME = "http://www.robots.ox.ac.uk/~vgg/data/flowers/102/"
DATA_URL, DATA_MD5 = _HOME + "102flowers.tgz", "52808999861908f626f3c1f4e79d11fa"
LABEL_URL, LABEL_MD5 = _HOME + "imagelabels.mat", "e0620be6f572b9609742df49c70aed4d"
SETID_URL, SETID_MD5 = _HOME + "setid.mat", "a5357ecc9cb78c4bef273ce3793fc85c"

# The published test set is the largest, so 0.11 trained on it.
TRAIN_FLAG, TEST_FLAG, VALID_FLAG = "tstid", "trnid", "valid"
_MEAN = (103.94, 116.78, 123.68)  # blue, green, red

Mapper = Callable[[Any], Any]


def default_mapper(is_train: bool, sample: tuple[Any, int]) -> tuple[np.ndarray, int]:
    """From the bytes of a JPEG to a flat crop, less the mean."""
    pixels = image.load_image_bytes(sample[0])
    return image.simple_transform(pixels, 256, 224, is_train, mean=_MEAN).ravel(), sample[1]


train_mapper = functools.partial(default_mapper, True)
test_mapper = functools.partial(default_mapper, False)


def _matlab_row(path: str, name: str) -> list[int]:
    try:
        from scipy.io import loadmat
    except ImportError as error:
        raise ImportError(f"reading {path} needs SciPy: pip install scipy") from error
    try:
        return [int(value) for value in loadmat(path)[name].ravel()]
    except Exception as error:  # SciPy has no one type for a damaged file
        raise FormatError(f"{path}: cannot read the variable {name!r} ({error!r})") from None


def reader_creator(
    data_file: str,
    label_file: str,
    setid_file: str,
    dataset_name: str,
    mapper: Mapper,
    buffered_size: int = 1024,
    use_xmap: bool = True,
) -> Reader:
    """`mapper` gets a JPEG's bytes and its class, from 0. Images come in the archive's order."""
    labels, numbers = _matlab_row(label_file, "labels"), _matlab_row(setid_file, dataset_name)
    if not all(0 < number <= len(labels) for number in numbers):
        raise FormatError(f"{setid_file} names images that have no label in {label_file}")
    classes = {f"jpg/image_{number:05d}.jpg": labels[number - 1] - 1 for number in numbers}

    def reader() -> Iterator[tuple[Any, int]]:
        missing = set(classes)
        for name, content in _archives.tar_members(data_file, classes.__contains__):
            missing.discard(name)
            yield _archives.for_program(content), classes[name]
        if missing:
            raise FormatError(f"{data_file} lacks {len(missing)} images, such as {min(missing)}")

    if use_xmap:
        return xmap_readers(mapper, reader, os.cpu_count() or 1, buffered_size)
    return map_readers(mapper, reader)


def _paths() -> tuple[str, str, str]:
    return (
        common._locate(DATA_URL, "flowers", DATA_MD5),
        common._locate(LABEL_URL, "flowers", LABEL_MD5),
        common._locate(SETID_URL, "flowers", SETID_MD5),
    )


def train(
    mapper: Mapper = train_mapper, buffered_size: int = 1024, use_xmap: bool = True
) -> Reader:
    return reader_creator(*_paths(), TRAIN_FLAG, mapper, buffered_size, use_xmap)


def test(mapper: Mapper = test_mapper, buffered_size: int = 1024, use_xmap: bool = True) -> Reader:
    return reader_creator(*_paths(), TEST_FLAG, mapper, buffered_size, use_xmap)


def valid(mapper: Mapper = test_mapper, buffered_size: int = 1024, use_xmap: bool = True) -> Reader:
    return reader_creator(*_paths(), VALID_FLAG, mapper, buffered_size, use_xmap)


@common._fetcher
def fetch() -> None:
    _paths()
