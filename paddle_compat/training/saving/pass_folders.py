"""Saved passes: `SAVE_DIR/pass-00003`, and `pass-00003-002` for the second save within a pass."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from paddle_compat.base import atomic
from paddle_compat.nn import parameter_file
from paddle_compat.training.saving.state_file import write_state
from paddle_compat.training.state import State

STATE_FILE = "training_state.zip"
_DONE = "done"
_CONFIG_NAME = "path.txt"
_MID_PASS = re.compile(r"pass-\d{5,}-(\d{3,})")


def folder_of(save_dir: str, pass_id: int, save: int = 0) -> str:
    """As text, in the spelling of the legacy log."""
    name = f"pass-{pass_id:05}-{save:03}" if save else f"pass-{pass_id:05}"
    return os.path.join(save_dir if "/" in save_dir else f"./{save_dir}", name)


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


def config_in(folder: str) -> str:
    """The path of the config's copy."""
    try:
        name = Path(folder, _CONFIG_NAME).read_text("utf-8-sig", "surrogateescape").strip()
    except FileNotFoundError:
        name = ""
    if not name:
        raise FileNotFoundError(f"{folder} has no {_CONFIG_NAME} naming its config: give --config")
    return os.path.join(folder, os.path.basename(name))


def check_names(names: Sequence[str], config_names: Sequence[str]) -> None:
    """Raise unless each parameter can have a file of its own in a pass folder."""
    taken = {Path(name) for name in (_DONE, _CONFIG_NAME, STATE_FILE, *config_names)}
    for name in names:
        parameter_file.path_in("a pass folder", name)
        if Path(name) in taken:
            raise ValueError(f"parameter {name!r} has the name of another file in a pass folder")
        taken.add(Path(name))


def write_folder(
    folder: str, values: Mapping[str, np.ndarray], configs: Mapping[str, bytes], state: State
) -> None:
    """`configs` holds the config and then the files that it imports, by name."""
    with atomic.new_folder(folder) as scratch:
        for name, array in values.items():
            path = parameter_file.path_in(scratch, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(parameter_file.encode(array))
        for name, text in configs.items():
            (scratch / name).write_bytes(text)
        if configs:
            (scratch / _CONFIG_NAME).write_bytes(os.fsencode(next(iter(configs))))
        with open(scratch / STATE_FILE, "wb") as file:
            write_state(file, state)
        (scratch / _DONE).touch()


def remove_folder(folder: str) -> None:
    if os.path.isdir(folder) and not os.path.islink(folder):
        Path(folder, _DONE).unlink(missing_ok=True)  # First, so that no remnant looks complete.
        shutil.rmtree(folder)
