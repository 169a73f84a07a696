"""What a pass folder, a parameter tar or a merged model holds. Reading it runs no code."""

from __future__ import annotations

import math
import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from paddle_compat.datasets.source import FormatError, PathLike, Source
from paddle_compat.errors import UnsupportError
from paddle_compat.models import merged
from paddle_compat.models.slots import Slots
from paddle_compat.nn import parameter_file, patterns
from paddle_compat.training.saving import pass_folders
from paddle_compat.training.saving.parameter_tar import is_parameter_tar, read_tar

FOLDER, TAR, MERGED = "pass folder", "parameter tar", "merged model"
_MOST_PROBED = 64  # Files that are looked at to tell a model's folder from one of data.
_DEFAULT_NAME = re.compile(r"_.+\.w(\d+|bias)")  # That of a parameter that was given none.


@dataclass
class StoredModel:
    """`values` are flat, and a sparse matrix has its zeros.

    `configs` has the `ParameterConfig` of those whose shape is known.
    """

    path: str
    kind: str
    values: dict[str, np.ndarray]
    configs: dict[str, Any] = field(default_factory=dict)
    network: Any = None
    input_types: Slots | None = None
    # Files of a folder that start, or are named, as a parameter does, and why they cannot be read.
    damaged: dict[str, Exception] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.network is not None:
            self.configs = {each.name: each for each in self.network.parameters}

    def shaped(self, name: str) -> np.ndarray:
        """A parameter in its shape, if that is known."""
        return in_shape(self.values[name], self.configs.get(name))

    def values_for(self, network: Any) -> dict[str, np.ndarray]:
        """Those that a `ModelConfig` needs, each in its shape. They must all be there, and fit."""
        return {each.name: in_shape(self.fitting(each), each) for each in network.parameters}

    def fitting(self, needed: Any) -> np.ndarray:
        """The values for a `ParameterConfig`."""
        name = os.path.normpath(needed.name) if self.kind == FOLDER else needed.name
        size = math.prod(needed.dims) if patterns.is_stored(needed) else needed.size
        if name in self.damaged and patterns.is_stored(needed):  # Only a config explains its end.
            self.values[name] = _read_dense(needed, parameter_file.path_in(self.path, name))
            del self.damaged[name]
        if name in self.damaged:
            raise self.damaged[name]
        if name not in self.values:
            if self.kind == FOLDER and (path := parameter_file.path_in(self.path, name)).is_file():
                parameter_file.read(path)  # It has no header, and this says so.
            raise ValueError(
                f"the {self.kind} {self.path} lacks the parameter {name!r} ({needed.size} values), "
                f"which the config needs; it has {', '.join(map(repr, self.values))}"
            )
        values = self.values[name]
        own, wanted = self.shaped(name).shape, tuple(needed.dims) or (needed.size,)
        are_matrices = min(len(own), len(wanted)) == 2 and 1 not in (*own, *wanted)
        if values.size != size or (are_matrices and own != wanted):
            raise ValueError(
                f"the parameter {name!r} has {values.size} values in shape {own} in {self.path}, "
                f"but the config needs {size} in shape {wanted}"
            )
        return values


def in_shape(values: np.ndarray, config: Any) -> np.ndarray:
    dims = tuple(config.dims) if config is not None else ()
    return values.reshape(dims) if dims and np.prod(dims, dtype=object) == values.size else values


def _read_dense(config: Any, path: Path) -> np.ndarray:
    return patterns.dense(config, *parameter_file.read_for(config, path))


def _parameter_files(folder: str) -> Iterator[Path]:
    """A name with a slash makes a subfolder. One that is a model of its own is not entered."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not (name.startswith(".") or pass_folders.is_complete(os.path.join(parent, name)))
        )
        yield from filter(_is_parameter_file, (Path(parent, name) for name in sorted(names)))


def _is_parameter_file(path: Path) -> bool:
    if path.is_file() and _DEFAULT_NAME.fullmatch(path.name):
        return True  # even if a full disk left it empty
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return parameter_file.has_header(file.read(16))


def _read_folder(folder: str) -> StoredModel:
    for change in pass_folders.changes_in(folder):
        warnings.warn(change, stacklevel=2)
    stored = StoredModel(folder, FOLDER, {}, {}, *pass_folders.network_in(folder))
    # The files that the network names count even with a damaged header.
    named = (parameter_file.path_in(folder, name) for name in stored.configs)
    for path in dict.fromkeys([*filter(Path.exists, named), *_parameter_files(folder)]):
        name = os.path.relpath(path, folder)
        try:
            if name in stored.configs and patterns.is_stored(stored.configs[name]):
                stored.values[name] = _read_dense(stored.configs[name], path)
            else:
                stored.values[name] = parameter_file.read(path).astype(np.float32, copy=False)
        except (ValueError, UnsupportError) as error:
            stored.damaged[name] = error
    if not (stored.values or stored.damaged or stored.network):
        passes = sorted(Path(folder).glob("pass-*"))
        hint = f"; give one of its pass folders, such as {passes[-1]}" if passes else ""
        raise ValueError(f"the folder {folder} holds no parameter files{hint}")
    return stored


def read_stored(path: PathLike) -> StoredModel:
    """Open a model of any of the three kinds. A file may be compressed."""
    source = Source.of(path)
    if os.path.isdir(source.path):
        return _read_folder(source.path)
    if not os.path.exists(source.path):
        raise FileNotFoundError(f"the model {source.path} was not found")
    head = source.head()
    with source.open() as stream:
        if merged.is_merged(head):
            network, values = merged.read_merged(stream)
            values = {name: each.astype(np.float32, copy=False) for name, each in values.items()}
            return StoredModel(source.path, MERGED, values, network=network)
        if parameter_file.has_header(head):
            raise ValueError(f"{source.path} is the file of one parameter; give its folder")
        if head[257:262] != b"ustar":
            raise ValueError(f"{source.path} is no {FOLDER}, {TAR} or {MERGED}")
        parameters = read_tar(stream)  # type: ignore[arg-type]
    values = {name: values for name, (_, values) in parameters.items()}
    configs = {name: config for name, (config, _) in parameters.items()}
    return StoredModel(source.path, TAR, values, configs)


def is_model(path: PathLike) -> bool:
    """Whether `path` looks like a model, sound or not, rather than like data."""
    source = Source.of(path)
    if os.path.isdir(source.path):
        entries = sorted(Path(source.path).iterdir())[:_MOST_PROBED]
        is_pass = any(pass_folders.is_pass_name(entry.name) for entry in entries)
        return is_pass or any(map(_is_parameter_file, entries))
    try:
        head = source.head()
        with source.open() as stream:
            return merged.is_merged(head) or is_parameter_tar(stream)  # type: ignore[arg-type]
    except (OSError, FormatError):
        return False
