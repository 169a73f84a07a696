"""Telling the formats apart."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle_compat.datasets import csv_table, digits, idx, listing
from paddle_compat.datasets.dataset import Dataset
from paddle_compat.datasets.source import PathLike, Source


def read_dataset(path: PathLike, *, split: str | None = None, **options: Any) -> Dataset:
    """Read a file, folder or archive in any known format. `options` go to that format's reader."""
    source = Source.of(path)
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
    if listing.is_collection(source):
        for files in listing.levels(source):
            if any(map(idx.is_idx_images, files)):
                return idx.read_idx
            if any(map(csv_table.has_table_name, files)):
                return csv_table.read_csv
        raise source.error("found no IDX or CSV files")
    if idx.has_idx_signature(source.head()) or idx.has_idx_name(source):
        return idx.read_idx
    return csv_table.read_csv
