"""Images in a folder for each class."""

from __future__ import annotations

import os
from collections.abc import Iterator

from paddle_compat.datasets import images, listing
from paddle_compat.datasets.dataset import (
    Dataset,
)
from paddle_compat.datasets.image_files import dataset_of_files
from paddle_compat.datasets.source import PathLike, Source

_DEEPEST_CLASS_FOLDER = 4


def read_image_folder(
    path: PathLike | Source,
    *,
    split: str | None = None,
    size: int | tuple[int, int] | None = None,
    mode: str | None = None,
    seed: int | None = None,
) -> Dataset:
    """Read `path/CLASS/*.png` or `path/SPLIT/CLASS/*.png`, as planar bytes.

    Classes are numbered in the order of their names. Images that lie in `path` itself have no
    labels. `size` is a side or `(height, width)` to stretch each image to, `mode` is "RGB" or "L",
    and `seed` mixes the files once, since they would otherwise come class by class.
    """
    root = Source.of(path)
    top = _unwrapped(root.path)
    splits = [_unwrapped_split(folder) for folder in _subfolders(top) if _is_split(folder)]
    if splits:
        chosen = listing.in_split(map(Source, splits), split)
        top = listing.only_one(chosen, root, f"folder of the {split or 'train'} split").path
    else:
        listing.refuse_split(root, split)

    by_class = {os.path.basename(folder): _images_below(folder) for folder in _subfolders(top)}
    loose = _images_in(top)
    if not any(by_class.values()):
        return dataset_of_files(f"images {top}", loose, None, None, size, mode, seed)
    if loose:
        raise root.error(f"{loose[0]} lies beside the class folders, so it has no class")
    # A class keeps its number in a split that has none of its images.
    classes = {os.path.basename(folder) for part in splits or [top] for folder in _subfolders(part)}
    label_names = sorted(classes, key=listing.natural_key)
    files = [file for name in label_names for file in by_class.get(name, ())]
    labels = [label for label, name in enumerate(label_names) for _ in by_class.get(name, ())]
    return dataset_of_files(f"image folder {top}", files, labels, label_names, size, mode, seed)


def has_images_below(folder: str) -> bool:
    return any(_folders_with_images(folder))


def has_class_folders(folder: str) -> bool:
    """True if images lie in two or more folders that are side by side, and are not splits."""
    parents = set()
    for other in _folders_with_images(folder):
        parent, name = os.path.split(other)
        if other != folder and not listing.names_a_split(name):
            if parent in parents:
                return True
            parents.add(parent)
    return False


def _folders_with_images(folder: str, depth: int = _DEEPEST_CLASS_FOLDER) -> Iterator[str]:
    entries = listing.visible_entries(folder)
    if any(images.has_image_name(entry.name) for entry in entries):
        yield folder
    for entry in entries:
        if depth and entry.is_dir() and os.access(entry.path, os.R_OK):
            yield from _folders_with_images(entry.path, depth - 1)


def _subfolders(folder: str) -> list[str]:
    return [entry.path for entry in listing.visible_entries(folder) if entry.is_dir()]


def _unwrapped(folder: str) -> str:
    """An archive unpacks into a folder of its own, which is not a class."""
    match _subfolders(folder):
        case [only] if _holds_only_folders(only) and not (_is_split(only) or _images_in(folder)):
            return _unwrapped(only)
    return folder


def _unwrapped_split(folder: str) -> str:
    """As in `train/train/CLASS`."""
    again = os.path.join(folder, os.path.basename(folder))
    return again if _subfolders(folder) == [again] and _holds_only_folders(again) else folder


def _holds_only_folders(folder: str) -> bool:
    return bool(_subfolders(folder)) and not _images_in(folder)


def _is_split(folder: str) -> bool:
    parent, name = os.path.split(folder)
    if name.lower() not in listing.SPLIT_WORDS:
        return listing.names_a_split(name) and _holds_only_folders(folder)
    # "train" beside "car" and "plane" is a class.
    names = [os.path.basename(other).lower() for other in _subfolders(parent)]
    return bool(_subfolders(folder)) or listing.SPLIT_WORDS.issuperset(names)


def _images_in(folder: str) -> list[str]:
    entries = listing.visible_entries(folder)
    files = [one.path for one in entries if not one.is_dir() and images.has_image_name(one.name)]
    return sorted(files, key=listing.natural_key)


def _images_below(folder: str) -> list[str]:
    deeper = [other for other in _subfolders(folder) if not os.path.islink(other)]
    return _images_in(folder) + [file for other in deeper for file in _images_below(other)]
