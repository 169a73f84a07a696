"""The readers' options as flags, for the commands that take a data file."""

from __future__ import annotations

import argparse
from inspect import signature
from typing import Any

from paddle_compat.datasets.detect import find_reader
from paddle_compat.datasets.source import Source

_SWITCH = {"action": argparse.BooleanOptionalAction}


def column(text: str) -> int | str | None:
    """A table's column as a command line gives it."""
    if text == "none":
        return None
    return int(text) if text.removeprefix("-").isdecimal() else text


_FLAGS: dict[str, dict[str, Any]] = {
    "split": {"choices": ["train", "validation", "test"]},
    "label": {"type": column, "help": "a table's label column: name, position or none"},
    "label_names": {"nargs": "+", "metavar": "NAME", "help": "the classes, in order"},
    "regression": {"action": "store_true", "help": "the label is a real number"},
    "ignore": {"nargs": "+", "type": column, "metavar": "COLUMN"},
    "header": _SWITCH,
    "delimiter": {"metavar": "CHARACTER"},
    "decimal": {"choices": [".", ","], "metavar": "MARK"},
    "encoding": {"metavar": "NAME", "help": "of a text file, such as gbk"},
    "labels": {"help": "the labels file, or their array in a .npz"},
    "key": {"help": "the array of samples in a .npz"},
    "emnist": {**_SWITCH, "help": "transposed IDX"},
    "coarse": {"action": "store_true", "help": "CIFAR-100's superclasses"},
    "root": {"metavar": "FOLDER", "help": "where an image list's paths start"},
    "size": {"type": int, "metavar": "SIDE", "help": "stretch every image to this square"},
    "mode": {"choices": ["L", "RGB", "RGBA"], "help": "grey, colour, or with transparency"},
}


def add_reader_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the data")
    for name, settings in _FLAGS.items():
        group.add_argument(_flag(name), default=argparse.SUPPRESS, **settings)


def reader_options(
    parser: argparse.ArgumentParser, arguments: argparse.Namespace, path: str
) -> dict[str, Any]:
    """The keywords for `read_dataset(path)`. A flag that its format does not take is an error."""
    options = {name: value for name, value in vars(arguments).items() if name in _FLAGS}
    reader = find_reader(Source.of(path), options.get("split"), options.get("encoding"))
    for name in options.keys() - signature(reader).parameters.keys() - {"split"}:
        parser.error(f"{_flag(name)} does not apply to the format of {path}")
    return options


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
