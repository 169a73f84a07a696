"""NumPy's `.npy` and `.npz` files."""

from __future__ import annotations

import os
import warnings

import numpy as np

from paddle_compat.datasets import listing
from paddle_compat.datasets.dataset import Dataset
from paddle_compat.datasets.source import FormatError, PathLike, Source
from paddle_compat.datasets.stored_array import StoredArray

SIGNATURE = b"\x93NUMPY"
_MAX_HEADER_BYTES = 10_000
_VALUE_WORDS = {"x", "data", "images", "image", "imgs", "features", "inputs", "samples"}
_LABEL_WORDS = {"y", "labels", "label", "target", "targets", "classes"}


def read_npy(
    path: PathLike | Source,
    labels: PathLike | None = None,
    *,
    split: str | None = None,
    key: str | None = None,
) -> Dataset:
    """Read a `.npy` file, or the `split` of a `.npz` file or a folder, one sample per first index.

    In a `.npz` or a folder, `key` and `labels` name the two arrays. By default they are found by
    names such as `x_train` and `y_train`, or `images` and `labels`. For a `.npy` file, `labels`
    is the path of another.
    """
    source = Source.of(path)
    label_source = None if labels is None else Source.of(labels)
    if listing.is_collection(source):
        arrays = next(filter(None, map(_arrays_among, listing.levels(source))), [])
        if labels is not None and not os.path.isfile(labels):
            label_source = _named(source, arrays, os.fspath(labels))
        if key is None:
            chosen = _find_values(source, [one for one in arrays if one != label_source], split)
        else:
            chosen = _named(source, arrays, key)
        label_source = label_source or _find_labels(chosen, arrays)
        source = chosen
    else:
        listing.refuse_split(source, split)
    values = _read_header(source)
    targets = None if label_source is None else _read_header(label_source).labels_for(values)
    return values.dataset("NumPy", targets)


def has_npy_name(source: Source) -> bool:
    return listing.words(source.basename)[-1:] == ("npy",)


def is_array_file(source: Source) -> bool:
    """A `.npy` file, or a `.npz` file of one array, as KMNIST is published."""
    if source.basename.endswith(".npz"):
        return source.member is None and not listing.is_collection(source)
    return has_npy_name(source)


def _arrays_among(files: list[Source]) -> list[Source]:
    return list(filter(is_array_file, files))


def _key(source: Source) -> str:
    return source.basename.rpartition(".np")[0]


def _words(source: Source) -> set[str]:
    return set(listing.words(_key(source)))


def _named(place: Source, arrays: list[Source], key: str) -> Source:
    for array in arrays:
        if key in (_key(array), array.basename):
            return array
    raise place.error(f"no array is named {key!r}; there are {sorted(map(_key, arrays))}")


def _find_values(place: Source, arrays: list[Source], split: str | None) -> Source:
    others = [array for array in listing.in_split(arrays, split) if not _is_labels(array)]
    if not others:
        raise listing.MissingSplitError(
            f"{place.name}: found no array of the {split or 'train'} split"
        )
    candidates = [array for array in others if _VALUE_WORDS & _words(array)] or others
    if sorted(map(_key, candidates)) == ["arr_0", "arr_1"]:
        return _named(place, arrays, "arr_0")
    if len(listing.without_copies(candidates)) > 1:
        raise place.error(
            f"the samples may be any of {sorted(map(_key, candidates))}; pass key= and labels="
        )
    return candidates[0]


def _is_labels(array: Source) -> bool:
    return bool(_LABEL_WORDS & _words(array))


def _find_labels(values: Source, arrays: list[Source]) -> Source | None:
    if _key(values) == "arr_0":
        return next((array for array in arrays if _key(array) == "arr_1"), None)
    stem, splits = _words(values) - _VALUE_WORDS, listing.splits_of(values)
    alike = _VALUE_WORDS | listing.SPLIT_WORDS | stem  # Not a `mean_image`.
    rivals = [one for one in arrays if one != values and _words(one) <= alike]
    # A bare `labels.npy` is not the test split's, nor the training split's beside a bare `x.npy`.
    takes_unmarked = not rivals or (splits == {"train"} and all(map(listing.splits_of, rivals)))
    found = [
        array
        for array in arrays
        if array != values
        and _is_labels(array)
        and _words(array) - _LABEL_WORDS in (stem, set())
        and listing.splits_of(array) in (splits, set() if takes_unmarked else splits)
    ]
    found = [one for one in found if listing.folder_of(one) == listing.folder_of(values)] or found
    return listing.only_one(found, values, "array of labels") if found else None


def _read_header(source: Source) -> StoredArray:
    head = source.head(12)
    if len(head) < 12 or not head.startswith(SIGNATURE) or head[6] not in (1, 2, 3):
        raise source.error(f"not a NumPy file: it starts with {head[:8]!r}")
    is_first_version = head[6] == 1
    length = int.from_bytes(head[8:10] if is_first_version else head[8:12], "little")
    if length > _MAX_HEADER_BYTES:
        raise source.error(f"the header declares {length} bytes; the limit is {_MAX_HEADER_BYTES}")
    formats = np.lib.format
    parse = formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
    with source.open() as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about headers that Python 2 wrote
        stream.read_exactly(8)
        try:
            shape, fortran_order, dtype = parse(stream)
        except FormatError:
            raise
        except Exception as error:  # NumPy lets the errors of Python's parser through.
            raise source.error(f"the header at byte 8 is damaged ({str(error)[:200]})") from None
        offset = stream.tell()
    return StoredArray(source, offset, tuple(map(int, shape)), dtype, fortran_order)
