"""Images that a text file lists, each with its label."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from unicodedata import normalize

from paddle_compat.datasets import images, listing
from paddle_compat.datasets.csv_layout import is_filler, split_fields
from paddle_compat.datasets.dataset import (
    Dataset,
)
from paddle_compat.datasets.image_files import dataset_of_files
from paddle_compat.datasets.source import FormatError, PathLike, Source
from paddle_compat.datasets.text import as_typed, numbered_lines, quoted

_LIST_EXTENSIONS = [("csv",), ("tsv",), ("txt",), ("lst",), ("list",)]
_IMAGE_NAME = rf".*\.(?:{'|'.join(images.EXTENSIONS)})"
_PATH_THEN_LABEL = re.compile(rf"({_IMAGE_NAME})\s+(\S.*)", re.IGNORECASE)
_MISTYPED_ENTRY = re.compile(r"\w\.[a-zA-Z]{2,4}\W+\d+\W*$")
_WHOLE_NUMBER = re.compile(r"\+?(\d{1,9})(?:[.,]0*)?")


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
        return dataset_of_files(title, files, None, None, size, mode, seed)
    if label_names is None and not _WHOLE_NUMBER.fullmatch(entries[0][2]):
        label_names = _class_names(source, entries) or None
    classes = {name: index for index, name in enumerate(label_names or ())}
    labels = [_class_of(source, number, label, classes) for number, _, label in entries]
    return dataset_of_files(title, files, labels, label_names, size, mode, seed)


def mentions_images(head: str) -> bool:
    return re.search(rf"\w\.({'|'.join(images.EXTENSIONS)})\b", head, re.IGNORECASE) is not None


def is_image_list(source: Source) -> bool:
    """True for a text file that is mostly entries, unlike a README that mentions an image."""
    if listing.words(source.basename)[-1:] not in _LIST_EXTENSIONS:
        return False
    try:
        lines = [line.strip() for _, line in islice(numbered_lines(source), 20) if line.strip()]
    except FormatError:
        return False
    entries = [line for line in lines if mentions_images(line[:2000]) and _readings(line)]
    return bool(entries) and 2 * len(entries) >= len(lines)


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
            raise FileNotFoundError(
                f"{source.name}, line {number}: there is no image {missing} "
                "(pass root= if the paths start in another folder)"
            )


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
