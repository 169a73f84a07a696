"""Telling the formats apart."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from paddle_compat.datasets import (
    cifar,
    csv_table,
    digits,
    idx,
    image_files,
    images,
    listing,
    npy,
    pickled,
    text,
)
from paddle_compat.datasets.dataset import Dataset
from paddle_compat.datasets.source import PathLike, Source
from paddle_compat.datasets.unpickle import has_pickle_signature


def read_dataset(path: PathLike, *, split: str | None = None, **options: Any) -> Dataset:
    """Read a file, folder or archive in any known format. `options` go to that format's reader."""
    source = Source.of(path)
    if source.basename == digits.FILE_NAME:
        options.setdefault("label", -1)
    return find_reader(source)(source, split=split, **options)


def read_train_test(path: PathLike, **options: Any) -> tuple[Dataset, Dataset]:
    """The training and the test samples. With no labelled test split, a fifth is held out."""
    train = read_dataset(path, **options)
    try:
        test = read_dataset(path, split="test", **options)
    except listing.MissingSplitError:
        return digits.hold_out(train)
    if test._description == train._description or test._first_labels is None:
        return digits.hold_out(train)
    return train, test


def find_reader(source: Source) -> Callable[..., Dataset]:
    """Content decides. A name counts only where it gives a damaged file the better error."""
    if listing.is_collection(source):
        return _reader_of_collection(source)
    head = source.head(1 << 16)
    if idx.has_idx_signature(head) and not cifar.has_cifar_name(source):
        return idx.read_idx
    if head.startswith(npy.SIGNATURE):
        return npy.read_npy
    if has_pickle_signature(head):
        return cifar.read_cifar if cifar.has_cifar_name(source) else pickled.read_pickle
    if idx.has_idx_name(source):
        return idx.read_idx
    if npy.has_npy_name(source):
        return npy.read_npy
    if not head:
        raise source.error("the file is empty")
    if text.looks_like_text(head):
        is_list = image_files.mentions_images(head.replace(b"\0", b"").decode("latin1"))
        return image_files.read_image_list if is_list else csv_table.read_csv
    if images.has_image_name(source.basename):
        raise source.error("this is one image; give its folder, or a list of images")
    if cifar.has_cifar_name(source) or cifar.has_record_size(source):
        return cifar.read_cifar
    raise source.error(f"not {_FORMATS}: it starts with {head[:8].hex(' ')}")


def _reader_of_collection(place: Source) -> Callable[..., Dataset]:
    archives: list[Source] = []
    for files in listing.levels(place):
        for belongs, reader in _READERS_BY_FILE:
            if any(map(belongs, files)):
                return reader
        archives += [file for file in files if file.basename.endswith((".npz", ".tar.gz", ".tgz"))]
    if os.path.isdir(place.path) and not archives:
        return image_files.read_image_folder
    advice = f"give the path of {archives[0].name}" if archives else "unpack an archive of images"
    raise place.error(f"found no IDX, CIFAR, NumPy or CSV files in it; {advice}")


def _is_table_of_numbers(source: Source) -> bool:
    # A folder of images often has a table of their names beside it.
    return csv_table.has_table_name(source) and not image_files.mentions_images(
        source.head(4096).decode("latin1")
    )


_FORMATS = "an IDX, CIFAR, NumPy, pickle or text file"
_READERS_BY_FILE: list[tuple[Callable[[Source], bool], Callable[..., Dataset]]] = [
    (idx.is_idx_images, idx.read_idx),
    (cifar.has_cifar_name, cifar.read_cifar),
    (npy.has_npy_name, npy.read_npy),
    (_is_table_of_numbers, csv_table.read_csv),
]
