"""Samples in pickles: CIFAR's Python form, cuda-convnet's batches, and `mnist.pkl.gz`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from paddle_compat.datasets import listing
from paddle_compat.datasets.dataset import Dataset, in_memory
from paddle_compat.datasets.source import FormatError, PathLike, Source
from paddle_compat.datasets.unpickle import load_pickle

_VALUE_KEYS = ("data", "images", "features", "x", "X")
LABEL_KEYS = ("labels", "fine_labels", "label", "target", "targets", "y", "Y")
_MAX_LISTED_VALUES = 1 << 28
_MAX_LIST_DEPTH = 4
CIFAR_SHAPE = (3, 32, 32)


def read_pickle(path: PathLike | Source, *, split: str | None = None) -> Dataset:
    """Read a pickled dict of `data` and `labels`, a pair `(x, y)`, or one such pair per split."""
    source = Source.of(path)
    content = load_pickle(source)
    name = f"pickle {source.name}"
    if _is_list_of_splits(content):
        names = ["train", "validation", "test"] if len(content) == 3 else ["train", "test"]
        wanted = listing.split_names(split).intersection(names)
        if not wanted:
            raise listing.MissingSplitError(f"{source.name} has no {split!r} split")
        split = wanted.pop()
        content, name = content[names.index(split)], f"{name} ({split})"
    else:
        listing.refuse_split(source, split)
    values, labels = samples_in(source, content)
    is_cifar = values.shape[1:] == (math.prod(CIFAR_SHAPE),)
    return in_memory(name, values, labels, shape=CIFAR_SHAPE if is_cifar else None)


def load_dict(path: PathLike | Source) -> dict[Any, Any]:
    source = Source.of(path)
    content = load_pickle(source)
    if not isinstance(content, dict):
        raise source.error(f"expected a pickled dict, found {type(content).__name__}")
    return _with_text_keys(content)


def samples_in(
    source: Source, content: Any, label_keys: tuple[str, ...] = LABEL_KEYS
) -> tuple[np.ndarray, np.ndarray | None]:
    """The values, with cases in rows, and the labels."""
    if isinstance(content, np.ndarray):
        return content, None
    if isinstance(content, list | tuple) and len(content) == 2:
        content = {"data": content[0], label_keys[0]: content[1]}
    if not isinstance(content, dict):
        raise source.error(f"expected a dict or a pair of arrays, found {type(content).__name__}")
    content = _with_text_keys(content)
    value_key = next((key for key in _VALUE_KEYS if key in content), None)
    label_key = next((key for key in label_keys if key in content), None)
    if value_key is None:
        keys = [key for key in content if isinstance(key, str)][:10]
        raise source.error(f"expected an entry 'data', found the keys {keys}")
    values = numbers(source.name, content, value_key)
    if label_key is None:
        return values, None
    labels = numbers(source.name, content, label_key)
    if labels.ndim == 2 and len(labels) == 1 and values.shape[:1] != (1,):
        labels = labels.T
    if values.ndim == 2 and labels.ndim and len(values) != len(labels) == values.shape[1]:
        values = values.T  # cuda-convnet keeps its cases in columns.
    return values, labels


def numbers(name: str, content: dict[Any, Any], key: str) -> np.ndarray:
    """One entry of an unpickled dict, as an array of real numbers."""
    if key not in content:
        raise FormatError(f"{name}: there is no entry {key!r}")
    entry = content[key]
    try:
        _count_values(entry, {})
        array = np.asarray(entry)
    except (ValueError, TypeError, OverflowError) as error:
        raise FormatError(f"{name}: {key!r} is not an array of numbers ({error})") from None
    if array.dtype.kind not in "biuf":
        raise FormatError(f"{name}: {key!r} should hold real numbers, but has dtype {array.dtype}")
    return array


def label_names_in(source: Source, meta: dict[Any, Any], key: str) -> list[str] | None:
    names = meta.get(key)
    if names is None:
        return None
    names = names.tolist() if isinstance(names, np.ndarray) and names.size else names
    if not isinstance(names, list | tuple) or not all(
        isinstance(name, str | bytes | int | np.integer) for name in names
    ):
        raise source.error(f"{key!r} should be a list of names")
    return [name.decode("latin1") if isinstance(name, bytes) else str(name) for name in names]


def _count_values(entry: Any, counted: dict[int, int], depth: int = 0) -> int:
    """Lists that share their rows, or hold themselves, can stand for an array of any size."""
    if isinstance(entry, str | bytes | bytearray):
        raise ValueError("it holds text")
    if not isinstance(entry, list | tuple):
        return getattr(entry, "size", 1) or 1
    if depth == _MAX_LIST_DEPTH:
        raise ValueError(f"its lists are nested more than {_MAX_LIST_DEPTH} deep")
    if id(entry) not in counted:
        counted[id(entry)] = 1 + sum(_count_values(item, counted, depth + 1) for item in entry)
    if counted[id(entry)] > _MAX_LISTED_VALUES:
        raise ValueError(f"its lists hold more than {_MAX_LISTED_VALUES} values")
    return counted[id(entry)]


def _with_text_keys(content: dict[Any, Any]) -> dict[Any, Any]:
    # Python 3 programs often save CIFAR batches again with the bytes keys they loaded.
    return {
        key.decode("latin1") if isinstance(key, bytes) else key: value
        for key, value in content.items()
    }


def _is_list_of_splits(content: Any) -> bool:
    return (
        isinstance(content, list | tuple)
        and len(content) in (2, 3)
        and all(
            isinstance(part, list | tuple) and len(part) == 2 and isinstance(part[0], np.ndarray)
            for part in content
        )
    )
