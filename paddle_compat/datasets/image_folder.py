"""Images in a folder for each class."""

from __future__ import annotations

import os
from collections.abc import Iterator

from paddle_compat.datasets import images, listing
from paddle_compat.datasets.classes import ClassTable, is_placeholder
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
    known = {name for one in splits if _is_training(one) for name in _class_folders(one, set())}
    classes = ClassTable.of_splits(root, [_class_folders(one, known) for one in [top, *splits]])
    folders, top = _class_folders(top, known), _unwrapped_split(top)
    if folders:
        if loose := _images_in(top):
            raise root.error(f"{loose[0]} lies beside the class folders, so it has no class")
        if len(folders) > 1 and (wrappers := sorted(_WRAPPERS.intersection(folders))):
            root.warn(f"{folders[wrappers[0]]} was read as a class; if it is none, give its path")
        unused += _files_in(top)
        ordered = sorted(folders, key=lambda name: classes.find(name) or 0)
        named = {file: name for name in ordered for file in _images_below(folders[name], unused)}
    else:
        if len(only := _subfolders(top)) == 1 and not _is_wrapper(only[0]):
            root.warn(f"{only[0]} is no class of the training split, so its images get no label")
        named = _annotated(top, _images_below(top, unused), unused)
    root.warn_unused(unused, "only images in the folders of this split's classes are read")
    if not any(named.values()):
        return dataset_of_files(f"images {top}", list(named), None, None, size, mode, seed)
    if unknown := [file for file, name in named.items() if name not in classes]:
        raise root.error(f"{_TINY_IMAGENET_LABELS} gives {unknown[0]} no known class")
    title, labels = f"image folder {top}", [classes.find(name) or 0 for name in named.values()]
    return dataset_of_files(title, list(named), labels, classes.names, size, mode, seed)


def _find_split(root: Source, split: str | None) -> tuple[str, list[str], list[str]]:
    """The folder of `split`, those of all the splits, and what lies unused beside them."""
    others = listing.counterparts(root.path)
    top = _unwrapped_split(root.path) if others else _unwrapped(root.path)
    if not (splits := _splits_in(top)):
        listing.refuse_split(root, split)
        return top, [os.path.abspath(root.path), *others] if others else [], []
    fitting = [one for one in splits if listing.parts_named(one) & listing.split_names(split)]
    if split is None and len(splits) == 1:
        fitting = splits
    # Of `test` and `test_images`, the one with classes is the split, or else `test`.
    best = list(filter(_holds_only_folders, fitting)) or fitting
    best = [one for one in best if os.path.basename(one).lower() in listing.SPLIT_WORDS] or best
    what = f"folder of the {split or 'train'} split"
    chosen = listing.only_one(map(Source, best), root, what).path
    unread = [one for one in _subfolders(top) if one in fitting or one not in splits]
    strays = [one for one in unread if one != chosen and has_images_below(one)]
    return chosen, splits, strays + _files_in(top)


def _splits_in(folder: str) -> list[str]:
    """A "train" beside "car" and "plane" is a class. So are "test_tube", and "test1" by "test2"."""
    folders = _subfolders(folder)
    named = list(filter(listing.parts_named, folders))
    plain = [one for one in named if not listing.stem(one)]
    with_classes = list(filter(_holds_only_folders, named))
    parts = set[str]().union(*map(listing.parts_named, plain))
    is_most = 2 * len(plain) > len(folders) and len(parts) >= min(len(folders), 2)
    return sorted({*with_classes, *plain}) if with_classes or is_most else []


def _is_training(split: str) -> bool:
    parts = listing.parts_named(split) or listing.parts_named(os.path.dirname(split))
    return not parts.isdisjoint(listing.split_names("train"))


def _class_folders(split: str, known: set[str]) -> dict[str, str]:
    """By name. One lone folder is no class if it is `images`, or unknown to the training split."""
    folders = {os.path.basename(one): one for one in _subfolders(_unwrapped_split(split))}
    filled = [name for name, folder in folders.items() if any(_folders_with_images(folder, 99))]
    is_wrapper = len(filled) == 1 and _is_wrapper(folders[filled[0]]) and filled[0] not in known
    return {} if not filled or is_wrapper or is_placeholder(folders, known) else folders


def _annotated(split: str, files: list[str], unused: list[str]) -> dict[str, str]:
    """Each file with the class that Tiny ImageNet's table gives it, or with an empty name."""
    names = {}
    if (table := os.path.join(split, _TINY_IMAGENET_LABELS)) in unused:
        unused.remove(table)
        rows = (line.split() for _, line in numbered_lines(Source(table)))
        names = {row[0]: row[1] for row in rows if len(row) > 1}
    return {file: names.get(os.path.basename(file), "") for file in files}


def is_its_file(name: str) -> bool:
    return images.has_image_name(name) or name == _TINY_IMAGENET_LABELS


def has_images_below(folder: str) -> bool:
    return any(_folders_with_images(folder))


def has_class_folders(folder: str) -> bool:
    """True if images lie in two or more folders that are side by side, and are not splits."""
    children: dict[str, str] = {}
    for other in _folders_with_images(folder):
        inner = os.path.relpath(os.path.dirname(other) if _is_wrapper(other) else other, folder)
        parent, name = os.path.split(inner)
        is_class = name.strip(".") and not listing.names_a_split(name)
        if is_class and children.setdefault(parent, name) != name:
            return True
    return False


def _folders_with_images(folder: str, depth: int = _DEEPEST_CLASS_FOLDER) -> Iterator[str]:
    entries = listing.visible_entries(folder)
    if any(images.has_image_name(entry.name) for entry in entries):
        yield folder
    for entry in entries:
        if depth and entry.is_dir() and os.access(entry.path, os.R_OK):
            yield from _folders_with_images(entry.path, depth - 1)


def _is_wrapper(folder: str) -> bool:
    """As in `val/images` and `seg_test/seg_test`."""
    parent, name = os.path.split(os.path.abspath(folder))
    return name.lower() in _WRAPPERS or name == os.path.basename(parent)


def _subfolders(folder: str) -> list[str]:
    return [entry.path for entry in listing.visible_entries(folder) if entry.is_dir()]


def _unwrapped(folder: str) -> str:
    """An archive unpacks into a folder of its own, which is not a class."""
    match _subfolders(folder):
        case [only] if _holds_only_folders(only) and not (_splits_in(folder) or _images_in(folder)):
            return _unwrapped(only)
    return folder


def _unwrapped_split(folder: str) -> str:
    """As in `train/train/CLASS` and `train/images/CLASS`."""
    match _subfolders(folder):
        case [only] if _is_wrapper(only) and _holds_only_folders(only):
            return only
    return folder


def _holds_only_folders(folder: str) -> bool:
    """But not just a wrapper of images, as a class of Tiny ImageNet does."""
    inner = _subfolders(folder)
    is_class = len(inner) == 1 and _is_wrapper(inner[0]) and bool(_images_in(inner[0]))
    return bool(inner) and not is_class and not _images_in(folder)


def _files_in(folder: str) -> list[str]:
    files = [entry.path for entry in listing.visible_entries(folder) if not entry.is_dir()]
    return sorted(files, key=listing.natural_key)


def _images_in(folder: str) -> list[str]:
    return list(filter(images.has_image_name, _files_in(folder)))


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
