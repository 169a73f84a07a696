"""Saves a training run, and finds and restores the point from which it goes on."""

from __future__ import annotations

import hashlib
import os
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from paddle_compat import flags
from paddle_compat.nn import parameter_file
from paddle_compat.nn.loading import load_folder
from paddle_compat.nn.network import Network
from paddle_compat.training.log import LOADING, Log
from paddle_compat.training.saving import pass_folders
from paddle_compat.training.saving.locks import FolderLock, require_writable
from paddle_compat.training.saving.state_file import read_state, unreadable
from paddle_compat.training.state import State, first_difference
from paddle_compat.training.updates import Updates

_POSITION = {"pass": 0, "batch": 0, "saves": 0, "within_pass": False, "batch_size": 0}


class Start(NamedTuple):
    """The folder that gives a run its values, and the state that it continues."""

    folder: str | None = None
    state: State | None = None


def _fingerprint(config: Any) -> str:
    data = config.data_config
    digest = hashlib.sha256(config.model_config.SerializeToString(deterministic=True))
    digest.update(config.opt_config.SerializeToString(deterministic=True))
    others = [data.files, data.load_data_module, data.load_data_object, flags.get("seed")]
    digest.update(ascii([*others, flags.get("config_args")]).encode())
    return digest.hexdigest()


def _state_in(folder: str) -> State | None:
    path = Path(folder, pass_folders.STATE_FILE)
    if not path.exists():
        return None
    state = read_state(path)
    if where := first_difference(_POSITION, state.get("position"), "position"):
        raise unreadable(path, f"it lacks {where}")
    if min(state["position"].values()) < 0:
        raise unreadable(path, "its position is negative")
    return state


def _config_copies(config: Any) -> dict[str, bytes]:
    """Read when training starts: the files may be edited or gone by the time of a save."""
    main = flags.get("config") or config.config_file
    if not os.path.isfile(main):
        return {}
    paths = [Path(name) for name in (main, *config.config_files) if os.path.isfile(name)]
    copies: dict[str, bytes] = {}
    for path in paths:
        copies.setdefault(path.name, path.read_bytes())
    return copies


def _is_same(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def _checksum(values: np.ndarray) -> int:
    return zlib.crc32(values.reshape(-1).data)


def load_checked(network: Network, folder: str, log: Log) -> None:
    log.info(LOADING, f"Loading parameters from {folder}")
    for change in pass_folders.changes_in(folder):
        log.warning(change)
    load_folder(network.weights, folder)


class Checkpoints:
    """The pass folders of one run. Only rank 0 reads and writes them."""

    def __init__(self, config: Any, network: Network, log: Log) -> None:
        self._config = config
        self._network = network
        self._log = log
        self._configs = _config_copies(config)
        self._fingerprint = _fingerprint(config)
        self._origin: str = config.init_model_path
        self._latest: str | None = None
        self._names = [each.name for each in network.weights]
        self._lock: FolderLock | None = None

    def check_ahead(self) -> None:
        """Raise now what would otherwise make the first save fail."""
        pass_folders.check_names(self._names, [*self._configs])
        require_writable(self._config.save_dir)

    def lock(self) -> None:
        """Keep other runs out of `save_dir`, until `release`."""
        self._lock = FolderLock.on(self._config.save_dir)

    def release(self) -> None:
        self._lock = None

    def _interrupted_pass(self) -> Start | None:
        """The latest save within the start pass, if this very run made it and never got further."""
        save_dir, pass_id = self._config.save_dir, self._config.start_pass
        finished_at = pass_folders.saved_at(pass_folders.folder_of(save_dir, pass_id))
        for folder in pass_folders.saves_within(save_dir, pass_id)[-1:]:
            if pass_folders.saved_at(folder) <= finished_at or not (state := _state_in(folder)):
                return None
            if self._origin not in ("", state.get("origin")):
                return None  # --init_model_path names another start, perhaps this very save.
            if state.get("fingerprint") == self._fingerprint:
                return Start(folder, state)
            self._log.warning(f"{folder} is of a run with other settings, and is not continued")
        return None

    def _named_folder(self, folder: str, passes: range) -> Start:
        start_pass = self._config.start_pass
        if not (start_pass or (passes and pass_folders.is_mid_pass(folder))):
            return Start(folder)
        if (state := _state_in(folder)) is None:
            return Start(folder)
        position = state["position"]
        if not position["within_pass"]:
            return Start(folder, state if position["pass"] == start_pass else None)
        if position["pass"] not in passes:
            return Start(folder)
        if position["batch_size"] != self._config.opt_config.batch_size:
            raise ValueError(
                f"{folder} was saved within a pass of batches of {position['batch_size']}, so it "
                f"cannot go on with batches of {self._config.opt_config.batch_size}. "
                f"Remove its {pass_folders.STATE_FILE} to start from its parameters alone"
            )
        return Start(folder, state)

    def find_start(self, passes: range, start_pass_given: bool) -> Start:
        """`passes` are those that the caller can enter half way: none, if it brings the data."""
        config = self._config
        if passes and start_pass_given and (start := self._interrupted_pass()):
            return start
        if config.init_model_path:
            return self._named_folder(config.init_model_path, passes)
        if config.start_pass > 0:
            folder = pass_folders.folder_of(config.save_dir, config.start_pass - 1)
            return self._named_folder(pass_folders.require_complete(folder), passes)
        return Start()

    def set_values(self, start: Start) -> None:
        if start.folder is None:
            for weights in self._network.weights:
                if not weights.value.read().any():  # Values that the program has set are kept.
                    weights.randomize()
            return
        load_checked(self._network, start.folder, self._log)
        if start.state is not None:
            self._origin = str(start.state.get("origin", ""))
            within = _is_same(os.path.join(start.folder, os.pardir), self._config.save_dir)
            self._latest = start.folder if within else None

    def set_trained_values(self, state: State) -> None:
        """Undo the averaging of the saved values, except of those that were since replaced."""
        for weights in self._network.weights:
            entry = state["trained"].get(weights.name)
            if entry and entry["saved_checksum"] == _checksum(weights.value.read()):
                weights.value.write(entry["values"])

    def _values_to_save(self, updates: Updates) -> tuple[dict[str, np.ndarray], State]:
        changing = [rule.weights for rule in updates.rules if not rule.is_plain]
        before = {weights.name: weights.value.read() for weights in changing}
        updates.apply()
        values = {weights.name: weights.value.read() for weights in self._network.weights}
        updates.restore()
        trained = {
            name: {"saved_checksum": _checksum(values[name]), "values": array}
            for name, array in before.items()
            if not np.array_equal(array, values[name])
        }
        return values, trained

    def save(self, folder: str, updates: Updates, state: State) -> None:
        self.check_ahead()
        values, trained = self._values_to_save(updates)
        when = f" after batch {state['last_batch']}"
        for weights in self._network.weights:
            parameter_file.require_sound(weights.config, values[weights.name], folder, when)
        self.lock()
        identity = {"fingerprint": self._fingerprint, "origin": self._origin}
        patterns = {weights.name: weights.pattern for weights in self._network.weights}
        pass_folders.write_folder(
            folder, values, self._configs, {**state, **identity, "trained": trained}, patterns
        )
        previous, self._latest = self._latest, folder
        if flags.get("save_only_one") and previous and not _is_same(previous, folder):
            self._remove(previous)

    def remove_superseded(self, pass_id: int) -> None:
        """For `--save_only_one`, once that pass is saved: what an earlier run left of it."""
        save_dir, period = self._config.save_dir, flags.get("saving_period")
        folders = pass_folders.saves_within(save_dir, pass_id)
        if pass_id >= period:
            folders.append(pass_folders.folder_of(save_dir, pass_id - period))
        for folder in folders:
            self._remove(folder)

    def _remove(self, folder: str) -> None:
        start = self._config.init_model_path
        if start and _is_same(start, folder) and not pass_folders.is_pass_name(Path(start).name):
            return  # The user keeps it under a name of their own, as a link.
        pass_folders.remove_saved(folder, [*self._names, *self._configs])
