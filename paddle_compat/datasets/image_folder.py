"""Images in a folder for each class."""

from __future__ import annotations

import os
from collections.abc import Iterator

from paddle_compat.datasets import images, listing
from paddle_compat.datasets.classes import ClassTable
from paddle_compat.datasets.dataset import Dataset
from paddle_compat.datasets.image_files import dataset_of_files
from paddle_compat.datasets.source import PathLike, Source
from paddle_compat.datasets.text import numbered_lines

_DEEPEST_CLASS_FOLDER = 4
_WRAPPERS = {"images", "image", "imgs", "img"}  # As in Tiny ImageNet's `val/images`.
_TINY_IMAGENET_LABELS = "val_annotations.txt"


def read_image_folder(
    path: PathLike | Source,
    *,
    split: str | None = None,
    size: int | tuple[int, int] | None = None,
    mode: str | None = None,
    seed: int | None = None,
) -> Dataset:
    """Read `path/CLASS/*.png` or `path/SPLIT/CLASS/*.png`, as planar bytes.

    Classes are numbered in the order of their names, alike in all splits. Images that lie in
    `path` itself have no labels. `size` is a side or `(height, width)` to stretch each image to,
    `mode` is "RGB", "RGBA" or "L", and `seed` mixes the files once, since they would otherwise
    come class by class.
    """
    root = Source.of(path)
    top, splits, unused = _find_split(root, split)
    training = [_unwrapped_split(one) for one in splits if "train" in _splits_of(one)]
    known = {name for one in training for name in _class_folders(one)}
    folders = _class_folders(top, known)
    classes = ClassTable.of_splits(
        root, [_class_folders(_unwrapped_split(one), known) for one in splits]
    )
    if folders:
        if loose := _images_in(top):
            raise root.error(f"{loose[0]} lies beside the class folders, so it has no class")
        unused += _other_files_in(top)
        ordered = sorted(folders, key=lambda name: classes.find(name) or 0)
        named = [(file, name) for name in ordered for file in _images_below(folders[name], unused)]
    else:
        if len(only := _subfolders(top)) == 1 and not _is_wrapper(only[0]):
            root.warn(f"{only[0]} is no class of the training split, so its images get no label")
        named = _annotated(top, _images_below(top, unused), unused)
    root.warn_unused(unused, "only images in the folders of this split's classes are read")
    files, labels = [file for file, _ in named], [classes.find(name) for _, name in named]
    if not any(name for _, name in named):
        return dataset_of_files(f"images {top}", files, None, None, size, mode, seed)
    if None in labels:
        raise root.error(
            f"{_TINY_IMAGENET_LABELS} gives {files[labels.index(None)]} no known class"
        )
    numbers = [label or 0 for label in labels]
    return dataset_of_files(f"image folder {top}", files, numbers, classes.names, size, mode, seed)


def _find_split(root: Source, split: str | None) -> tuple[str, list[str], list[str]]:
    """The folder of `split`, those of all the splits, and the files that lie beside them."""
    others = list(filter(os.path.isdir, listing.counterparts(root.path)[1:]))
    top = root.path if others else _unwrapped(root.path)
    splits = list(filter(_is_split, _subfolders(top)))
    if not splits:
        listing.refuse_split(root, split)
        return _unwrapped_split(top), [top, *others], []
    chosen = listing.choose(list(map(Source, splits)), split, root, "folder").path
    strays = [one for one in _subfolders(top) if one not in splits and has_images_below(one)]
    return _unwrapped_split(chosen), splits, strays + _files_in(top)


def _class_folders(split: str, known: set[str] | None = None) -> dict[str, str]:
    """By name. One lone folder is no class if it is `images`, or unknown to the training split."""
    folders = {os.path.basename(folder): folder for folder in _subfolders(split)}
    filled = [name for name, folder in folders.items() if _has_images(folder)]
    is_stranger = known and len(folders) == 1 and not known.intersection(folders)
    is_wrapper = len(filled) == 1 and _is_wrapper(filled[0]) and filled[0] not in (known or ())
    return {} if not filled or is_stranger or is_wrapper else folders


def _annotated(split: str, files: list[str], unused: list[str]) -> list[tuple[str, str]]:
    """Each file with the class that Tiny ImageNet's table gives it, or with an empty name."""
    names = {}
    if (table := os.path.join(split, _TINY_IMAGENET_LABELS)) in unused:
        unused.remove(table)
        rows = (line.split() for _, line in numbered_lines(Source(table)))
        names = {row[0]: row[1] for row in rows if len(row) > 1}
    return [(file, names.get(os.path.basename(file), "")) for file in files]


def is_its_file(name: str) -> bool:
    return images.has_image_name(name) or name == _TINY_IMAGENET_LABELS


def has_images_below(folder: str) -> bool:
    return any(_folders_with_images(folder))


def has_class_folders(folder: str) -> bool:
    """True if images lie in two or more folders that are side by side, and are not splits."""
    children: dict[str, str] = {}
    for other in _folders_with_images(folder):
        parent, name = os.path.split(os.path.dirname(other) if _is_wrapper(other) else other)
        is_inside = other != folder and len(parent) >= len(folder.rstrip(os.sep))
        if (
            is_inside
            and not listing.names_a_split(name)
            and children.setdefault(parent, name) != name
        ):
            return True
    return False


def _folders_with_images(folder: str, depth: int = _DEEPEST_CLASS_FOLDER) -> Iterator[str]:
    entries = listing.visible_entries(folder)
    if any(images.has_image_name(entry.name) for entry in entries):
        yield folder
    for entry in entries:
        if depth and entry.is_dir() and os.access(entry.path, os.R_OK):
            yield from _folders_with_images(entry.path, depth - 1)


def _has_images(folder: str) -> bool:
    return has_images_below(folder) or bool(_images_below(folder, []))


def _is_wrapper(folder: str) -> bool:
    return os.path.basename(folder).lower() in _WRAPPERS


def _splits_of(folder: str) -> set[str]:
    return listing.splits_of(Source(os.path.abspath(folder)))


def _subfolders(folder: str) -> list[str]:
    return [entry.path for entry in listing.visible_entries(folder) if entry.is_dir()]


def _unwrapped(folder: str) -> str:
    """An archive unpacks into a folder of its own, which is not a class."""
    match _subfolders(folder):
        case [only] if _holds_only_folders(only) and not (_is_split(only) or _images_in(folder)):
            return _unwrapped(only)
    return folder


def _unwrapped_split(folder: str) -> str:
    """As in `train/train/CLASS` and `train/images/CLASS`."""
    match _subfolders(folder):
        case [only] if _is_wrapper(only) or os.path.basename(only) == os.path.basename(folder):
            return only if _holds_only_folders(only) else folder
    return folder


def _holds_only_folders(folder: str) -> bool:
    """But not just a wrapper of images, as a class of Tiny ImageNet does."""
    inner = _subfolders(folder)
    is_class = len(inner) == 1 and _is_wrapper(inner[0]) and bool(_images_in(inner[0]))
    return bool(inner) and not is_class and not _images_in(folder)


def _is_split(folder: str) -> bool:
    parent, name = os.path.split(folder)
    if name.lower() not in listing.SPLIT_WORDS:
        return listing.names_a_split(name) and _holds_only_folders(folder)
    # "train" beside "car" and "plane" is a class.
    others = _subfolders(parent)
    names = [os.path.basename(other).lower() for other in others]
    has_classes = (
        _holds_only_folders(one) for one in others if listing.names_a_split(one[len(parent) :])
    )
    return listing.SPLIT_WORDS.issuperset(names) or any(has_classes)


def _files_in(folder: str) -> list[str]:
    files = [entry.path for entry in listing.visible_entries(folder) if not entry.is_dir()]
    return sorted(files, key=listing.natural_key)


def _images_in(folder: str) -> list[str]:
    return list(filter(images.has_image_name, _files_in(folder)))


def _other_files_in(folder: str) -> list[str]:
    return [file for file in _files_in(folder) if not images.has_image_name(file)]


def _images_below(folder: str, unused: list[str]) -> list[str]:
    """Whatever else is there joins `unused`. Links to folders do too, since they may loop."""
    found: list[str] = []
    for file in _files_in(folder):
        (found if images.has_image_name(file) else unused).append(file)
    for inner in _subfolders(folder):
        if os.path.islink(inner):
            unused.append(inner)
        else:
            found += _images_below(inner, unused)
    return found
