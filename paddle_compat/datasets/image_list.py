"""Images that a text file lists, each with its label."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence
from unicodedata import normalize

from paddle_compat.base.text import Decoder
from paddle_compat.datasets import images, listing
from paddle_compat.datasets.classes import (
    ClassTable,
    folded,
    is_class_number,
    is_placeholder,
    one_class_or_two,
)
from paddle_compat.datasets.csv_records import is_filler, split_fields
from paddle_compat.datasets.dataset import Dataset
from paddle_compat.datasets.image_files import dataset_of_files
from paddle_compat.datasets.source import FormatError, PathLike, Source
from paddle_compat.datasets.text import first_lines, numbered_lines, quoted

_LIST_EXTENSIONS = [("csv",), ("tsv",), ("txt",), ("lst",), ("list",)]
_IMAGE_NAME = rf".*\.(?:{'|'.join(images.EXTENSIONS)})"
_PATH_THEN_LABEL = re.compile(rf"({_IMAGE_NAME})\s+(\S.*)", re.IGNORECASE)
# A line above the entries is refused if it ends like `2.pgn 0`, and named if it may be an entry.
_MISTYPED_ENTRY = re.compile(r"\w\.[a-zA-Z]{2,4}\W+\d+\W*$")
_POSSIBLE_ENTRY = re.compile(r"\w\.[a-zA-Z]{2,4}\b|\w[/\\]\w|\W\d+\W*$")
# Fractions, boxes, and a second image are no names of classes.
_NO_CLASS_NAME = re.compile(rf"[-+\d.,\s]*|.*\t.*|.*( [\d.]+){{4}}|{_IMAGE_NAME}", re.IGNORECASE)

# A line's number, its path and its label.
Entry = tuple[int, str, str]


def read_image_list(
    path: PathLike | Source,
    *,
    split: str | None = None,
    root: PathLike | None = None,
    label_names: Sequence[str] | None = None,
    size: int | tuple[int, int] | None = None,
    mode: str | None = None,
    seed: int | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a text file whose lines each give an image's path and, if it has one, its label.

    Paths start at `root`: by default the list's folder, or else the current one. Labels are class
    numbers, or words, which are numbered by `label_names` or else in the order of their names,
    alike in the lists of all splits. `encoding` is the list's.
    `size`, `mode` and `seed` are those of `read_image_folder`.
    """
    source = Source.of(path)
    listing.refuse_split(source, split)
    roots = [os.path.dirname(source.path), ""] if root is None else [os.fspath(root)]
    decoder = Decoder(source.name, encoding)
    entries = list(_entries(source, decoder, roots))
    files = [file for _, file, _ in entries]
    above = f"everything above line {entries[0][0]}; " if entries and entries[0][0] > 1 else ""
    decided = {"encoding": decoder.description, "skipped": above + "any blank lines and comments"}
    classes, is_labelled = ClassTable(label_names), any(label for _, _, label in entries)
    if is_labelled and label_names is None and not is_class_number(entries[0][2]):
        splits = _names_by_split(source, entries, encoding)
        classes = ClassTable.of_splits(source, list(splits.values()))
        if not (is_labelled := source in splits):
            source.warn(f"{quoted(entries[0][2])} is no class of the training split, so no label")
    labels = [_class_of(source, entry, classes) for entry in entries] if is_labelled else None
    title, names = f"image list {source.name}", (classes.names or None) if labels else None
    return dataset_of_files(title, files, labels, names, size, mode, seed, decided)


def mentions_images(head: str) -> bool:
    return re.search(rf"\S\.({'|'.join(images.EXTENSIONS)})\b", head, re.IGNORECASE) is not None


def is_image_list(source: Source) -> bool:
    """True for a text file that is mostly entries, unlike a README that mentions an image."""
    return listing.words(source.basename)[-1:] in _LIST_EXTENSIONS and _has_entries(source)


def _has_entries(source: Source) -> bool:
    try:
        lines = [line.strip() for line in first_lines(source) or ()][:20]
    except FormatError:
        return False
    entries = [line for line in lines if mentions_images(line[:2000]) and _readings(line)]
    return bool(entries) and 2 * len(entries) >= len(lines)


def _entries(source: Source, decoder: Decoder, roots: list[str]) -> Iterator[Entry]:
    started = False
    for number, line in numbered_lines(source, decoder):
        if is_filler(line):
            continue
        readings = _readings(line.strip())
        if not (readings or started or mentions_images(line) or _MISTYPED_ENTRY.search(line)):
            if _POSSIBLE_ENTRY.search(line):
                source.warn(f"left out {quoted(line)} as a title: it names no image", number)
            continue
        if not readings:
            problem = f"expected an image's path and at most one label, found {quoted(line)}"
            raise source.error(problem, number)
        started = True
        for name, label in readings:
            if file := _locate(name, decoder, roots):
                yield number, file, label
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
    for delimiter in "\t;,| " if line.count('"') % 2 == 0 else "":
        match [field for field in split_fields(line, delimiter) if field]:
            case [name]:
                readings.append((name, ""))
            case [left, right]:
                readings += [(left, right), (right, left)]
    readings = [(name, label) for name, label in readings if images.has_image_name(name)]
    if match := _PATH_THEN_LABEL.fullmatch(line):
        readings.append((match[1], match[2]))
    return sorted(readings, key=lambda reading: not reading[1])


def _locate(name: str, decoder: Decoder, roots: list[str]) -> str | None:
    # The list may come from Windows, or from macOS, which stores accents apart from letters.
    stored, typed = decoder.as_file_name(name), name.replace("\\", "/")
    spellings = dict.fromkeys([stored, normalize("NFC", typed), normalize("NFD", typed)])
    paths = (os.path.join(root, spelling) for root in roots for spelling in spellings)
    return next(filter(os.path.isfile, paths), None)


def _names_by_split(
    source: Source, entries: list[Entry], encoding: str | None
) -> dict[Source, Collection[str]]:
    """The images of the other splits need not be there: a download often has only one."""
    splits = {source: _class_names(source, entries)}
    for other in filter(_has_entries, map(Source, listing.counterparts(source.path))):
        lines = numbered_lines(other, Decoder(other.name, encoding))
        readings = ((at, _readings(line.strip())) for at, line in lines if not is_filler(line))
        splits[other] = _class_names(other, [(at, *found[0]) for at, found in readings if found])
    known = {name for one in splits if "train" in listing.splits_of(one) for name in splits[one]}
    return {one: names for one, names in splits.items() if not is_placeholder(names, known)}


def _class_names(source: Source, entries: list[Entry]) -> Collection[str]:
    names: dict[str, str] = {}
    for number, _, label in entries:
        if not _NO_CLASS_NAME.fullmatch(label):
            first = names.setdefault(folded(label), normalize("NFC", label))
            if first != normalize("NFC", label):
                raise source.error(
                    f"{one_class_or_two(label, first)}, or pass label_names=", number
                )
    return names.values()


def _class_of(source: Source, entry: Entry, classes: ClassTable) -> int:
    number, _, label = entry
    if (found := classes.find(label)) is None:
        problem = f"expected {classes.expected} beside the path, found {quoted(label)}"
        raise source.error(problem, number)
    return found
