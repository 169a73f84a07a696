"""Telling the formats apart."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cache, partial
from inspect import signature
from typing import Any

from paddle_compat.datasets import (
    cifar,
    csv_table,
    digits,
    idx,
    image_folder,
    image_list,
    images,
    listing,
    npy,
    pickled,
    text,
)
from paddle_compat.datasets.dataset import Dataset
from paddle_compat.datasets.source import PathLike, Source
from paddle_compat.datasets.unpickle import has_pickle_signature

_FORMATS = "IDX, CIFAR, NumPy, pickle or text file"
_BUNDLE_NAME = re.compile(r"\.(npz|zip|tar|tgz|pkl|pickle|p)(\.(gz|bz2|xz))?$", re.IGNORECASE)


def read_dataset(path: PathLike, *, split: str | None = None, **options: Any) -> Dataset:
    """Read a file, folder or archive in any known format. `options` go to that format's reader."""
    reader = find_reader(Source.of(path), split, options.get("encoding"))
    if reader.func is image_list.read_image_list and "ignore" in options:
        reader = partial(csv_table.read_csv, *reader.args, **reader.keywords)  # Names of pictures.
    if unknown := options.keys() - signature(reader).parameters.keys():
        raise TypeError(f"the option {min(unknown)!r} does not apply to the format of {path}")
    return reader(**options)


def read_train_test(path: PathLike, **options: Any) -> tuple[Dataset, Dataset]:
    """The training and the test samples. With no labelled test split, a fifth is held out."""
    train = read_dataset(path, **options)
    try:
        test = read_other_split(path, "test", options)
    except listing.MissingSplitError:
        return digits.hold_out(train)
    if test._description == train._description or test._first_labels is None:
        return digits.hold_out(train)
    if test.label_names == train.label_names:
        return train, test
    reader = find_reader(Source.of(path), None, options.get("encoding")).func
    if reader is image_list.read_image_list:
        # Lists whose names have nothing in common do not find each other.
        test = read_other_split(path, "test", {**options, "label_names": train.label_names})
    return train, test


def read_other_split(path: PathLike, split: str, options: dict[str, Any]) -> Dataset:
    """With the `options` of the training split, except for the file that holds its labels."""
    if "key" not in options:
        options = {name: value for name, value in options.items() if name != "labels"}
    return read_dataset(path, split=split, **options)


def find_reader(
    place: Source, split: str | None = None, encoding: str | None = None
) -> partial[Dataset]:
    """The reader of `place`, or of the one file in it that has the samples. It takes options."""
    if not listing.is_collection(place):
        return partial(_reader_of_file(place, encoding), place, split=split)
    is_folder = os.path.isdir(place.path)
    # Images in class folders often have a table of the classes, or a mean image, beside them.
    has_classes = cache(lambda: is_folder and image_folder.has_class_folders(place.path))
    others: list[Source] = []
    has_images = False
    for level in listing.levels(place):
        files = [file for file in level if not image_folder.is_its_file(file.basename)]
        has_images |= len(files) < len(level)
        others += files
        if any(map(idx.is_idx_images, files)):
            return partial(idx.read_idx, place, split=split)
        if any(map(cifar.has_cifar_name, files)):
            return partial(cifar.read_cifar, place, split=split)
        if files and has_classes():
            continue
        if lists := list(filter(image_list.is_image_list, files)):
            return _reader_among(place, lists, split)
        if any(map(npy.is_array_file, files)):
            return partial(npy.read_npy, place, split=split)
        if any(map(csv_table.has_table_name, files)):
            return partial(csv_table.read_csv, place, split=split)

    candidates = [file for file in others if _BUNDLE_NAME.search(file.basename)]
    candidates = candidates or [file for file in others if listing.names_a_split(file.basename)]
    if is_folder and (has_classes() or (has_images and not candidates)):
        return partial(image_folder.read_image_folder, place, split=split)
    if not is_folder and has_images:
        raise place.error("images cannot be read inside an archive; unpack it")
    if candidates or len(others) == 1:
        return _reader_among(place, candidates or others, split)
    if is_folder and image_folder.has_images_below(place.path):
        return partial(image_folder.read_image_folder, place, split=split)
    raise place.error(f"found no images in it, and no {_FORMATS} of samples")


def _reader_among(place: Source, files: list[Source], split: str | None) -> partial[Dataset]:
    """Of the file that is `split` as a whole, or else of the one that may hold every split."""
    what = f"data file of the {split or 'train'} split"
    of_one_split = [file for file in files if _count_splits(file) < 2]
    if listing.in_split(of_one_split, split):
        return find_reader(listing.choose(of_one_split, split, place, "data file"))
    of_all_splits = [file for file in files if _count_splits(file) != 1]
    return find_reader(listing.only_one(of_all_splits, place, what), split)


def _count_splits(file: Source) -> int:
    return len(listing.SPLIT_WORDS.intersection(listing.words(file.basename)))


def _reader_of_file(source: Source, encoding: str | None) -> Callable[..., Dataset]:
    """Content decides. A name counts only where it gives a damaged file the better error."""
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
    is_cifar = cifar.has_cifar_name(source) and cifar.has_record_size(source)
    if not is_cifar and (lines := text.first_lines(source, encoding)) is not None:
        # Only the later lines, since a table's title may name a picture.
        is_list = any(map(image_list.mentions_images, lines[len(lines) // 2 :]))
        return image_list.read_image_list if is_list else csv_table.read_csv
    if images.has_image_name(source.basename):
        raise source.error("this is one image; give its folder, or a list of images")
    if cifar.has_cifar_name(source) or cifar.has_record_size(source):
        return cifar.read_cifar
    raise source.error(f"not an {_FORMATS}: it starts with {head[:8].hex(' ')}")
