"""CIFAR-10 and CIFAR-100 (Krizhevsky, 2009), in their binary and their Python form."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from paddle_compat.base.text import Decoder
from paddle_compat.datasets import listing, pickled
from paddle_compat.datasets.dataset import (
    Block,
    Dataset,
    check_classes,
    in_memory,
    rows_per_block,
)
from paddle_compat.datasets.pickled import CIFAR_SHAPE
from paddle_compat.datasets.source import PathLike, Source
from paddle_compat.datasets.text import numbered_lines
from paddle_compat.datasets.unpickle import has_pickle_signature, load_pickle

MAX_BINARY_BYTES = 1 << 32
_PIXELS = math.prod(CIFAR_SHAPE)
_TRAIN_FILE = re.compile(r"(data batch (?P<number>\d+)|train)( bin| pkl| pickle)?")
_TEST_FILE = re.compile(r"test( batch)?( bin| pkl| pickle)?")


class Records(NamedTuple):
    """The label bytes that start each binary record: how many classes each has."""

    title: str
    classes: tuple[int, ...]

    @property
    def size(self) -> int:
        return len(self.classes) + _PIXELS


CIFAR_10 = Records("CIFAR-10", (10,))
CIFAR_100 = Records("CIFAR-100", (20, 100))


def read_cifar(
    path: PathLike | Source,
    *,
    split: str | None = None,
    coarse: bool = False,
    encoding: str | None = None,
) -> Dataset:
    """Read the `split` of a CIFAR folder or archive, or one of its files, as `(3, 32, 32)` bytes.

    `coarse` chooses CIFAR-100's 20 superclasses as the labels. `encoding` is that of the text
    file of class names.
    """
    place = Source.of(path)
    if listing.is_collection(place):
        batches, neighbours = _find_batches(place, split)
    else:
        if split is None or "train" not in listing.split_names(split) or not _is_train(place):
            listing.refuse_split(place, split)
        batches, neighbours = [place], listing.siblings(place)
    files = {" ".join(listing.words(source.basename)): source for source in neighbours}
    title = f"{place.name} ({split or 'train'})" if batches != [place] else place.name
    if has_pickle_signature(batches[0].head()):
        return _read_pickles(title, batches, files, coarse)

    records = _find_records(batches[0])
    if coarse and records is CIFAR_10:
        raise place.error("coarse=True needs CIFAR-100, but this is CIFAR-10")
    kind = "coarse" if coarse else "fine"
    names_file = files.get("batches meta txt" if records is CIFAR_10 else f"{kind} label names txt")
    label_byte, names = 0 if coarse else -1, None
    if names_file is not None:
        lines = numbered_lines(names_file, Decoder(names_file.name, encoding))
        names = [line.strip() for _, line in lines if line.strip()]
        if len(names) != (classes := records.classes[label_byte]):
            names_file.warn(f"left out, because it has {len(names)} names for {classes} classes")
            names = None
    return read_binary(title, batches, records, label_byte, names)


def read_binary(
    title: str,
    batches: list[Source],
    records: Records,
    label_byte: int = -1,
    label_names: list[str] | None = None,
) -> Dataset:
    counts = [_count_records(batch, records) for batch in batches]
    blocks = partial(_binary_blocks, batches, counts, records, label_byte)
    title, classes = f"{records.title} {title}", records.classes[label_byte]
    return Dataset(title, blocks, CIFAR_SHAPE, sum(counts), label_names, classes)


def has_cifar_name(source: Source) -> bool:
    return bool(_is_train(source)) or _is_test(source)


def has_record_size(source: Source) -> bool:
    size = source.size(MAX_BINARY_BYTES)
    return size > 0 and any(size % records.size == 0 for records in (CIFAR_10, CIFAR_100))


def _is_train(source: Source) -> re.Match[str] | None:
    return _TRAIN_FILE.fullmatch(" ".join(listing.words(source.basename)))


def _is_test(source: Source) -> bool:
    return _TEST_FILE.fullmatch(" ".join(listing.words(source.basename))) is not None


def _find_batches(place: Source, split: str | None) -> tuple[list[Source], list[Source]]:
    names = listing.split_names(split)
    for level in listing.levels(place):
        files = listing.without_copies(level)
        if "test" in names and (tests := list(filter(_is_test, files))):
            return [listing.only_one(tests, place, "CIFAR test file")], files
        if "train" in names and any(map(_is_train, files)):
            return _in_order(place, files), files
    raise listing.MissingSplitError(
        f"{place.name}: found no CIFAR files of the {split or 'train'} split"
    )


def _in_order(place: Source, files: list[Source]) -> list[Source]:
    numbered: dict[int, list[Source]] = {}
    for source in files:
        if match := _is_train(source):
            numbered.setdefault(int(match["number"] or 1), []).append(source)
    first = min(*numbered, 1)
    for number in range(first, first + len(numbered)):
        if number not in numbered:
            raise place.error(f"data_batch_{number} is missing")
    return [listing.only_one(numbered[n], place, f"CIFAR batch {n}") for n in sorted(numbered)]


def _find_records(source: Source) -> Records:
    words = listing.words(source.basename)
    if "batch" in words:
        return CIFAR_10
    size = source.size(MAX_BINARY_BYTES)
    fitting = [records for records in (CIFAR_10, CIFAR_100) if size % records.size == 0]
    if len(fitting) == 1:
        return fitting[0]
    if has_cifar_name(source):
        return CIFAR_100
    raise source.error(
        f"{size} bytes is a whole number of records of {'both' if fitting else 'neither of'} "
        f"CIFAR-10 ({CIFAR_10.size} bytes) and CIFAR-100 ({CIFAR_100.size} bytes)"
    )


def _count_records(source: Source, records: Records) -> int:
    size = source.size(MAX_BINARY_BYTES)
    if size > MAX_BINARY_BYTES:
        raise source.error(f"a CIFAR file may hold at most {MAX_BINARY_BYTES} bytes")
    count, rest = divmod(size, records.size)
    if rest or not count:
        raise source.error(
            f"truncated: {records.title} records have {records.size} bytes, so expected "
            f"{(count + 1) * records.size} bytes, found {size}"
        )
    return count


def _binary_blocks(
    batches: list[Source], counts: list[int], records: Records, label_byte: int
) -> Iterator[Block]:
    step = rows_per_block(_PIXELS)
    for batch, count in zip(batches, counts, strict=True):
        with batch.open() as stream:
            for start in range(0, count, step):
                content = stream.read_exactly(min(step, count - start) * records.size)
                rows = np.frombuffer(content, np.uint8).reshape(-1, records.size)
                labels = rows[:, :-_PIXELS].astype(np.int64)
                for column, classes in enumerate(records.classes):
                    check_classes(batch.name, labels[:, column], classes, start)
                yield rows[:, -_PIXELS:].copy(), labels[:, label_byte]
            stream.expect_end()


def _read_pickles(
    title: str, batches: list[Source], files: dict[str, Source], coarse: bool
) -> Dataset:
    names = None
    if meta_file := files.get("batches meta") or files.get("meta"):
        meta = pickled.load_dict(meta_file)
        keys = ["coarse_label_names"] if coarse else ["label_names", "fine_label_names"]
        key = next((key for key in keys if key in meta), keys[0])
        names = pickled.label_names_in(meta_file, meta, key)
    load = partial(_load_batch, coarse=coarse, names=names)
    size = load(batches[0]).size
    return Dataset(
        f"CIFAR pickles {title}",
        partial(_pickled_blocks, batches, load, size),
        CIFAR_SHAPE if size == _PIXELS else (size,),
        partial(_count_pickled, batches, load),
        names,
    )


def _load_batch(batch: Source, coarse: bool, names: list[str] | None) -> Dataset:
    keys = ("coarse_labels",) if coarse else pickled.LABEL_KEYS
    values, labels = pickled.samples_in(batch, load_pickle(batch), keys)
    if labels is None:
        raise batch.error(f"there is no entry {keys[0]!r}")
    return in_memory(batch.name, values, labels, names)


def _count_pickled(batches: list[Source], load: partial[Dataset]) -> int:
    return sum(len(load(batch)) for batch in batches)


def _pickled_blocks(batches: list[Source], load: partial[Dataset], size: int) -> Iterator[Block]:
    for batch in batches:
        samples = load(batch)
        if samples.size != size:
            raise batch.error(f"expected samples of {size} values, found {samples.size}")
        yield from samples._blocks()
