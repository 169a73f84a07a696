"""Saved passes: `SAVE_DIR/pass-00003`, and `pass-00003-002` for the second save within a pass."""

from __future__ import annotations

import base64
import contextlib
import os
import re
import warnings
import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from paddle_compat.base import atomic
from paddle_compat.base.text import printable
from paddle_compat.config.wire import parse_message
from paddle_compat.feeding.input_types import InputType
from paddle_compat.nn import parameter_file
from paddle_compat.training.saving.state_file import read_state, write_state
from paddle_compat.training.state import State

STATE_FILE = "training_state.zip"
_DONE = "done"
_CONFIG_NAME = "path.txt"
_PASS = re.compile(r"pass-\d{5,}(-\d{3,})?")
_MID_PASS = re.compile(r"pass-\d{5,}-(\d{3,})")
_LONGEST_NAME = 255  # Bytes, on every common file system.
_PIECE_BYTES = 1 << 22


def folder_of(save_dir: str, pass_id: int, save: int = 0) -> str:
    """As text, in the spelling of the legacy log."""
    name = f"pass-{pass_id:05}-{save:03}" if save else f"pass-{pass_id:05}"
    return os.path.join(save_dir if "/" in save_dir else f"./{save_dir}", name)


def is_pass_name(name: str) -> bool:
    return bool(_PASS.fullmatch(name))


def is_complete(folder: str) -> bool:
    return Path(folder, _DONE).exists()


def require_complete(folder: str) -> str:
    if not os.path.isdir(folder):
        raise FileNotFoundError(f"the model directory {folder} was not found")
    if not is_complete(folder):
        raise FileNotFoundError(f"the model in {folder} is incomplete: it has no file {_DONE!r}")
    return folder


def saved_at(folder: str) -> int:
    return Path(folder, _DONE).stat().st_mtime_ns if is_complete(folder) else 0


def is_mid_pass(folder: str) -> bool:
    return bool(_MID_PASS.fullmatch(Path(os.path.realpath(folder)).name))


def saves_within(save_dir: str, pass_id: int) -> list[str]:
    """The complete saves made in the course of a pass, the latest last."""
    names = [path.name for path in Path(save_dir).glob(f"pass-{pass_id:05}-*")]
    saves = sorted(int(match[1]) for name in names if (match := _MID_PASS.fullmatch(name)))
    folders = [folder_of(save_dir, pass_id, save) for save in saves]
    return sorted(filter(is_complete, folders), key=saved_at)


def config_copy_in(folder: str) -> str | None:
    """The path of the config's copy, if the folder names one."""
    note = Path(folder, _CONFIG_NAME)
    name = note.read_text("utf-8-sig", "surrogateescape").strip() if note.is_file() else ""
    return os.path.join(folder, os.path.basename(name)) if name else None


def config_in(folder: str) -> str:
    if (path := config_copy_in(folder)) is None:
        raise FileNotFoundError(f"{folder} has no {_CONFIG_NAME} naming its config: give --config")
    return path


def check_names(names: Sequence[str], config_names: Sequence[str]) -> None:
    """Raise unless each parameter and config can have a file of its own in a pass folder."""
    files = {Path(name) for name in (_DONE, _CONFIG_NAME, STATE_FILE)}
    folders: set[Path] = set()
    for kind, listed in (("the config", config_names), ("parameter", names)):
        for name in listed:
            path = parameter_file.path_in("a pass folder", name).relative_to("a pass folder")
            if path in files or path in folders or not files.isdisjoint(path.parents):
                raise ValueError(f"{kind} {name!r} has the name of another file in a pass folder")
            if max(len(os.fsencode(part)) for part in path.parts) > _LONGEST_NAME:
                raise ValueError(f"{kind} {name!r} has too long a name for a file")
            files.add(path)
            folders.update(path.parents)


def write_folder(
    folder: str,
    values: Mapping[str, np.ndarray],
    configs: Mapping[str, bytes],
    state: State,
    patterns: Mapping[str, np.ndarray | None] | None = None,
) -> None:
    """`configs` holds the config and then the files that it imports, by name."""
    checksums = {}
    with atomic.new_folder(folder) as scratch:

        def write(name: str, content: bytes) -> None:
            path = parameter_file.path_in(scratch, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            checksums[name] = zlib.crc32(content)

        for name, array in values.items():
            write(name, parameter_file.encode(array, (patterns or {}).get(name)))
        for name, text in configs.items():
            write(name, text)
        if configs:
            write(_CONFIG_NAME, os.fsencode(next(iter(configs))))
        with open(scratch / STATE_FILE, "wb") as file:
            write_state(file, {**state, "checksums": checksums})
        (scratch / _DONE).touch()


def _notes_in(folder: str) -> State:
    """The state without its arrays. It is empty if there is none that can be read."""
    try:
        return read_state(Path(folder, STATE_FILE), with_arrays=False)
    except (OSError, ValueError):
        return {}


def _checksum_of(path: Path) -> int:
    checksum = 0
    with open(path, "rb") as file:
        while piece := file.read(_PIECE_BYTES):
            checksum = zlib.crc32(piece, checksum)
    return checksum


def _saved_checksums(folder: str) -> dict[Path, int] | None:
    """By the path of each file. None if the folder has a state that cannot be read."""
    notes = _notes_in(folder)
    if not notes and Path(folder, STATE_FILE).exists():
        return None
    saved = notes.get("checksums", {})
    return {parameter_file.path_in(folder, name): checksum for name, checksum in saved.items()}


@lru_cache(maxsize=1)
def _remembered_checksums(folder: str, state_stamp: tuple[int, ...]) -> dict[Path, int] | None:
    """Programs load a folder file by file, and its state is as long as the list of them."""
    return _saved_checksums(folder)


def _changes(folder: str, saved: dict[Path, int] | None, only: Path | None = None) -> list[str]:
    if saved is None:
        state_path = Path(folder, STATE_FILE)
        return [f"{state_path} cannot be read, so damage to the files beside it would not be seen"]
    return [
        f"{printable(str(path))} has changed since it was saved: it was edited, or is damaged"
        for path in (saved if only is None else [only])
        if path in saved and path.is_file() and _checksum_of(path) != saved[path]
    ]


def changes_in(folder: str) -> list[str]:
    """A warning for each file that is not as it was saved. Users also edit them on purpose."""
    return _changes(folder, _saved_checksums(folder))


def warn_if_changed(file: str | os.PathLike[str]) -> None:
    """For a program that loads one file, which may be of a pass folder."""
    path = Path(file)
    if folder := next((each for each in path.parents if (each / STATE_FILE).is_file()), None):
        state = (folder / STATE_FILE).stat()
        stamp = state.st_dev, state.st_ino, state.st_size, state.st_ctime_ns
        for change in _changes(str(folder), _remembered_checksums(str(folder), stamp), only=path):
            warnings.warn(change, stacklevel=3)


def network_notes(network: Any, input_types: Sequence[InputType]) -> State:
    """The part of the state that lets a folder be opened without running its config."""
    return {
        "network": base64.b64encode(network.SerializeToString()).decode(),
        "input_types": [[each.dim, each.seq_type, each.type] for each in input_types],
    }


def network_in(folder: str) -> tuple[Any, dict[str, InputType] | None]:
    """The `ModelConfig` and the input types that were saved, or None for each that was not."""
    notes = _notes_in(folder)
    if "network" not in notes:
        return None, None
    network = parse_message("ModelConfig", base64.b64decode(notes["network"]))
    types = (InputType(*each) for each in notes["input_types"])
    return network, dict(zip(network.input_layer_names, types, strict=False)) or None


def remove_saved(folder: str, usual_files: Sequence[str]) -> None:
    """Remove what a save put in a pass folder, unless someone has changed any of it.

    A state of version 1 does not list its files, so there they are taken to be `usual_files`.
    """
    is_ours = is_pass_name(Path(folder).name) and not os.path.islink(folder)
    if not (is_ours and (notes := _notes_in(folder))) or changes_in(folder):
        return
    names = notes.get("checksums", [*usual_files, _CONFIG_NAME])
    # `done` goes first, so that no remnant looks complete.
    paths = [parameter_file.path_in(folder, name) for name in (_DONE, *names, STATE_FILE)]
    for path in paths:
        path.unlink(missing_ok=True)
    parents = {parent for path in paths for parent in path.parents if parent.is_relative_to(folder)}
    for parent in sorted(parents, reverse=True):
        with contextlib.suppress(OSError):  # It holds files of the user's.
            parent.rmdir()
