"""IDX files: MNIST, Fashion-MNIST, KMNIST, QMNIST and EMNIST."""

from __future__ import annotations

import os
import re
import struct
from itertools import islice

import numpy as np

from paddle_compat.datasets import listing
from paddle_compat.datasets.dataset import Dataset
from paddle_compat.datasets.source import DamageError, FormatError, PathLike, Source
from paddle_compat.datasets.stored_array import StoredArray

_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_MAX_DIMENSIONS = 8
_IMAGE_WORDS = {"images", "image", "img"}
_LABEL_WORDS = {"labels", "label", "lbl"}
# Checksums, unfinished downloads, and Windows's note of where a file came from.
_SIDE_FILE = re.compile(r"\.(md5|sha\d+|part|crdownload|txt|identifier)$", re.IGNORECASE)
_BROWSER_COPY = re.compile(r" ?\(\d+\)")


def read_idx(
    path: PathLike | Source,
    labels: PathLike | None = None,
    *,
    split: str | None = None,
    emnist: bool | None = None,
) -> Dataset:
    """Read an IDX images file, or the `split` ("train" or "test") of a folder of them.

    `labels` defaults to the matching labels file beside the images. EMNIST stores each image
    transposed; `emnist` says whether to undo that, and by default the file's name decides.
    """
    source = Source.of(path)
    in_collection = listing.is_collection(source)
    if in_collection:
        source = _find_images(source, split)
    else:
        listing.refuse_split(source, split)
    images = _read_header(source)
    label_source = _find_labels(source) if labels is None else Source.of(labels)
    if label_source is None and in_collection:
        raise FileNotFoundError(f"{source.name}: found no labels file beside it")
    classes = None if label_source is None else _read_labels(label_source, images)

    if emnist is None:
        emnist = "emnist" in listing.words(source.basename) and len(images.shape) == 3
    if not emnist:
        return images.dataset("IDX", classes)
    if len(images.shape) != 3:
        raise source.error(f"EMNIST images have 3 dimensions, but these have shape {images.shape}")
    return images.dataset("EMNIST IDX", classes).transposed(1, 0)


def has_idx_signature(head: bytes) -> bool:
    return (
        len(head) >= 4
        and head[:2] == b"\0\0"
        and head[2] in _DTYPES
        and 1 <= head[3] <= _MAX_DIMENSIONS
    )


def has_idx_name(source: Source) -> bool:
    return any(word.startswith("idx") or word == "ubyte" for word in listing.words(source.basename))


def is_idx_images(source: Source) -> bool:
    return bool(_IMAGE_WORDS.intersection(listing.words(source.basename))) and _is_idx(source)


def _is_idx_labels(source: Source) -> bool:
    return bool(_LABEL_WORDS.intersection(listing.words(source.basename))) and _is_idx(source)


def _is_idx(source: Source) -> bool:
    # A damaged file with the right name counts, so that its own error is the one reported.
    if _SIDE_FILE.search(source.basename):
        return False
    try:
        return has_idx_name(source) or has_idx_signature(source.head(4))
    except FormatError as error:
        return isinstance(error, DamageError)


def _find_images(place: Source, split: str | None) -> Source:
    found: list[Source] = []
    labels: list[Source] = []
    for files in listing.levels(place):
        labels += listing.in_split(filter(_is_idx_labels, files), split or "train")
        images = list(filter(is_idx_images, files))
        if found := listing.in_split(images, split):
            break
    # Otherwise half a download would pass for a data set that has only the other split.
    is_other_split = all(listing.names_a_split(one.basename) for one in found)
    if labels and is_other_split and not listing.in_split(found, split or "train"):
        raise FileNotFoundError(f"{labels[0].name}: found no images file beside it")
    return listing.choose(images if found else [], split, place, "IDX images file")


def _find_labels(images: Source) -> Source | None:
    if not _IMAGE_WORDS.intersection(listing.words(images.basename)):
        return None
    stem = _stem(images)
    found = [one for one in _neighbours(images) if _stem(one) == stem and _is_idx_labels(one)]
    return listing.only_one(found, images, "labels file") if found else None


def _neighbours(images: Source) -> list[Source]:
    """Some tools unpack each file into a folder of its own name."""
    folder = os.path.dirname(os.path.abspath(images.path))
    is_wrapped = listing.words(os.path.basename(folder)) == listing.words(images.basename)
    if images.member is None and is_wrapped:
        return list(islice(listing.levels(Source(os.path.dirname(folder))), 2))[1]
    return listing.siblings(images)


def _stem(source: Source) -> list[str]:
    """The words of a name that an images file and its labels file share."""
    differing = _IMAGE_WORDS | _LABEL_WORDS | {"ubyte", "int", "bin", "dat"}
    words = listing.words(_BROWSER_COPY.sub("", source.basename))
    return [word for word in words if word not in differing and not word.startswith("idx")]


def _read_header(source: Source) -> StoredArray:
    head = source.head(4 + 4 * _MAX_DIMENSIONS)
    if len(head) >= 4 and not has_idx_signature(head):
        is_text = re.fullmatch(rb"[\s -~]+", head)  # such as a server's "404: Not Found"
        raise source.error(
            f"not an IDX file: expected 00 00, a type and a dimension count at byte 0, "
            f"found {f'the text {head.decode()!r}' if is_text else head[:4].hex(' ')}"
        )
    dimensions = head[3] if len(head) >= 4 else 1
    header_size = 4 + 4 * dimensions
    if len(head) < header_size:
        raise source.error(
            f"{'truncated' if head else 'empty'}: expected an IDX header of at least "
            f"{header_size} bytes, found {len(head)} bytes"
        )
    shape = struct.unpack_from(f">{dimensions}I", head, 4)
    return StoredArray(source, header_size, shape, np.dtype(_DTYPES[head[2]]))


def _read_labels(source: Source, images: StoredArray) -> np.ndarray:
    stored = _read_header(source)
    if len(stored.shape) > 2:
        raise source.error(f"expected labels, found shape {stored.shape}; are the files swapped?")
    labels = stored.labels_for(images)
    if stored.shape[1:] == (8,) and "qmnist" in listing.words(source.basename):
        return labels[:, 0].astype(np.int64)  # The other columns describe the writer.
    return labels
