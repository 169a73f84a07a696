"""Data sets with one file an image: a folder for each class, or a list of paths and labels."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from unicodedata import normalize

import numpy as np

from paddle_compat.datasets import images, listing
from paddle_compat.datasets.csv_layout import is_filler, split_fields
from paddle_compat.datasets.dataset import (
    Block,
    Dataset,
    check_samples,
    count_classes,
    rows_per_block,
)
from paddle_compat.datasets.source import FormatError, PathLike, Source
from paddle_compat.datasets.text import as_typed, numbered_lines, quoted

_IMAGES_THAT_DECIDE_THE_MODE = 100
_IMAGE_NAME = rf".*\.(?:{'|'.join(images.EXTENSIONS)})"
_PATH_THEN_LABEL = re.compile(rf"({_IMAGE_NAME})\s+(\S.*)", re.IGNORECASE)
_MISTYPED_ENTRY = re.compile(r"\w\.[a-zA-Z]{2,4}\W+\d+\W*$")
_WHOLE_NUMBER = re.compile(r"\+?(\d{1,9})(?:[.,]0*)?")


class MixedImagesError(FormatError):
    """The images differ in size or in colour, and the caller has not said which to use."""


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
    splits = [folder for folder in _subfolders(root.path) if _is_split(folder)]
    top = root.path
    if splits:
        names = listing.split_names(split)
        chosen = [Source(folder) for folder in splits if os.path.basename(folder).lower() in names]
        top = listing.only_one(chosen, root, f"folder of the {split or 'train'} split").path
    else:
        listing.refuse_split(root, split)

    by_class = {os.path.basename(folder): _images_below(folder) for folder in _subfolders(top)}
    loose = _images_in(top)
    if not any(by_class.values()):
        return _dataset(f"images {top}", loose, None, None, size, mode, seed)
    if loose:
        raise root.error(f"{loose[0]} lies beside the class folders, so it has no class")
    # A class keeps its number in a split that has none of its images.
    classes = {os.path.basename(folder) for part in splits or [top] for folder in _subfolders(part)}
    label_names = sorted(classes, key=listing.natural_key)
    files = [file for name in label_names for file in by_class.get(name, ())]
    labels = [label for label, name in enumerate(label_names) for _ in by_class.get(name, ())]
    return _dataset(f"image folder {top}", files, labels, label_names, size, mode, seed)


def read_image_list(
    path: PathLike | Source,
    *,
    split: str | None = None,
    root: PathLike | None = None,
    label_names: Sequence[str] | None = None,
    size: int | tuple[int, int] | None = None,
    mode: str | None = None,
    seed: int | None = None,
) -> Dataset:
    """Read a text file whose lines each give an image's path and, if it has one, its label.

    Paths start at `root`: by default the list's folder, or else the current one. Labels are class
    numbers, or words, which are numbered by `label_names` or else in the order of their names.
    `size`, `mode` and `seed` are those of `read_image_folder`.
    """
    source = Source.of(path)
    listing.refuse_split(source, split)
    roots = [os.path.dirname(source.path), ""] if root is None else [os.fspath(root)]
    entries = list(_entries(source, roots))
    files = [file for _, file, _ in entries]
    title = f"image list {source.name}"
    if not any(label for _, _, label in entries):
        return _dataset(title, files, None, None, size, mode, seed)
    if label_names is None and not _WHOLE_NUMBER.fullmatch(entries[0][2]):
        label_names = _class_names(source, entries) or None
    classes = {name: index for index, name in enumerate(label_names or ())}
    labels = [_class_of(source, number, label, classes) for number, _, label in entries]
    return _dataset(title, files, labels, label_names, size, mode, seed)


def mentions_images(head: str) -> bool:
    return re.search(rf"\w\.({'|'.join(images.EXTENSIONS)})\b", head, re.IGNORECASE) is not None


def _subfolders(folder: str) -> list[str]:
    return [entry.path for entry in listing.visible_entries(folder) if entry.is_dir()]


def _is_split(folder: str) -> bool:
    # "train" beside "car" and "plane" is a class.
    names = [os.path.basename(other) for other in _subfolders(os.path.dirname(folder))]
    if os.path.basename(folder).lower() not in listing.SPLIT_WORDS:
        return False
    return bool(_subfolders(folder)) or all(name.lower() in listing.SPLIT_WORDS for name in names)


def _images_in(folder: str) -> list[str]:
    entries = listing.visible_entries(folder)
    files = [one.path for one in entries if not one.is_dir() and images.has_image_name(one.name)]
    return sorted(files, key=listing.natural_key)


def _images_below(folder: str) -> list[str]:
    deeper = [other for other in _subfolders(folder) if not os.path.islink(other)]
    return _images_in(folder) + [file for other in deeper for file in _images_below(other)]


def _entries(source: Source, roots: list[str]) -> Iterator[tuple[int, str, str]]:
    """Each image's line number, path and label."""
    started = False
    for number, line in numbered_lines(source):
        if is_filler(line):
            continue
        readings = _readings(line.strip())
        if not (readings or started or mentions_images(line) or _MISTYPED_ENTRY.search(line)):
            continue  # a title or a header
        if not readings:
            problem = f"expected an image's path and at most one label, found {quoted(line)}"
            raise source.error(problem, number)
        started = True
        for name, label in readings:
            if file := _locate(name, roots):
                yield number, file, normalize("NFC", as_typed(label))
                break
        else:
            missing = os.path.join(roots[0], readings[0][0])
            raise FileNotFoundError(f"{source.name}, line {number}: there is no image {missing}")


def _readings(line: str) -> list[tuple[str, str]]:
    """The ways to split a line into a path and a label. Paths may hold any of the delimiters."""
    readings = []
    for delimiter in "\t;,| ":
        fields = [field for field in split_fields(line, delimiter) if field]
        if 1 <= len(fields) <= 2:
            for name, label in zip(fields, [*fields[1:], ""][:1] + fields[:1], strict=False):
                if images.has_image_name(name):
                    readings.append((name, label))
    if match := _PATH_THEN_LABEL.fullmatch(line):
        readings.append((match[1], match[2]))
    return sorted(readings, key=lambda reading: not reading[1])


def _locate(name: str, roots: list[str]) -> str | None:
    # The list may come from Windows, or from macOS, which stores accents apart from letters.
    typed = as_typed(name).replace("\\", "/")
    spellings = dict.fromkeys([name, normalize("NFC", typed), normalize("NFD", typed)])
    paths = (os.path.join(root, spelling) for root in roots for spelling in spellings)
    return next(filter(os.path.isfile, paths), None)


def _class_names(source: Source, entries: list[tuple[int, str, str]]) -> list[str]:
    names: dict[str, str] = {}
    for number, _, label in entries:
        if not re.fullmatch(r"[-+\d.,]*", label):
            first = names.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)
            if first != label:
                raise source.error(
                    f"{quoted(label)} and {quoted(first)} may be one class or two; spell them "
                    "alike, or pass label_names=[...]",
                    number,
                )
    return sorted(names.values(), key=listing.natural_key)


def _class_of(source: Source, number: int, label: str, classes: dict[str, int]) -> int:
    if label in classes:
        return classes[label]
    match = _WHOLE_NUMBER.fullmatch(label)
    if match and (not classes or int(match[1]) < len(classes)):
        return int(match[1])
    expected = "one of the class names" if classes else "a class number"
    raise source.error(f"expected {expected} beside the path, found {quoted(label)}", number)


def _dataset(
    title: str,
    files: list[str],
    classes: list[int] | None,
    label_names: Sequence[str] | None,
    size: int | tuple[int, int] | None,
    mode: str | None,
    seed: int | None,
) -> Dataset:
    if not files:
        raise FormatError(f"{title}: found no images ({', '.join(images.EXTENSIONS)})")
    labels = None if classes is None else np.array(classes, np.int64)
    if seed is not None:
        order = np.random.RandomState(seed).permutation(len(files))
        files = [files[index] for index in order]
        labels = None if labels is None else labels[order]
    spread = files[:: -(-len(files) // _IMAGES_THAT_DECIDE_THE_MODE)]
    seems_grey = mode is None and all(map(images.is_grey, spread))
    mode = mode or ("L" if seems_grey else "RGB")
    height, width, channels = images.open_image(files[0], mode).shape
    if size is not None:
        height, width = (size, size) if isinstance(size, int) else size
    shape = (channels, height, width)
    check_samples(title, (len(files), *shape), np.dtype(np.uint8))
    load = partial(_load, shape=shape, stretch=size is not None, must_be_grey=seems_grey)
    blocks = partial(_blocks, files, labels, load, rows_per_block(channels * height * width))
    return Dataset(title, blocks, shape, len(files), label_names, count_classes(labels))


def _load(file: str, shape: tuple[int, int, int], stretch: bool, must_be_grey: bool) -> np.ndarray:
    channels, height, width = shape
    if must_be_grey and not images.is_grey(file):
        raise MixedImagesError(f"{file}: a colour image among grey ones; pass mode='RGB' or 'L'")
    image = images.open_image(file, "L" if channels == 1 else "RGB")
    if image.shape[:2] != (height, width) and not stretch:
        raise MixedImagesError(
            f"{file}: expected {height} x {width} pixels like the first image, found "
            f"{image.shape[0]} x {image.shape[1]}; pass size= to resize them all"
        )
    return images.resize(image, height, width).transpose(2, 0, 1).ravel()


def _blocks(
    files: list[str], labels: np.ndarray | None, load: partial[np.ndarray], step: int
) -> Iterator[Block]:
    for start in range(0, len(files), step):
        rows = slice(start, start + step)
        yield np.stack(list(map(load, files[rows]))), None if labels is None else labels[rows]
