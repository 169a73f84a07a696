"""The file that holds what a pass folder's parameter files do not.

It is an uncompressed zip, which gives every part a checksum. `state.json` holds the version
and a tree of JSON values, in which each array is replaced by a reference to a member of raw bytes.
Reading runs no code from the file, and takes memory in proportion to the file's size.
"""

from __future__ import annotations

import json
import os
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from paddle_compat.training.state import State

VERSION = 2  # It added the checksums of the other files, and the network.
_INDEX = "state.json"
_ARRAY = "$array"


def write_state(file: BinaryIO, state: State) -> None:
    with zipfile.ZipFile(file, "w") as archive:

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                raise TypeError(f"cannot save a {type(value).__name__} in a checkpoint")
            name = str(len(archive.filelist))
            data = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                member.write(data.reshape(-1).view(np.uint8).data)
            return {_ARRAY: name, "dtype": data.dtype.str, "shape": value.shape}

        index = json.dumps({"version": VERSION, "state": state}, default=store)
        archive.writestr(zipfile.ZipInfo(_INDEX), index)


def _read(archive: zipfile.ZipFile, file_size: int, with_arrays: bool) -> State:
    members = archive.infolist()
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ValueError("it has compressed parts")
    if sum(max(member.file_size, member.compress_size) for member in members) > file_size:
        raise ValueError("its parts are larger than the file")
    unread = {member.filename: member for member in members}

    def load(node: dict[str, Any]) -> Any:
        if _ARRAY not in node or not with_arrays:
            return node
        dtype = np.dtype(node["dtype"])
        if dtype.kind not in "biuf":
            raise ValueError(f"it has an array of type {dtype}")
        data = archive.read(unread.pop(node[_ARRAY]))
        return np.frombuffer(data, dtype).astype(dtype.newbyteorder("=")).reshape(node["shape"])

    text = archive.read(_INDEX)
    version = json.loads(text)["version"]
    if version not in range(1, VERSION + 1):
        raise ValueError(
            f"it has version {version!r}, and this release reads up to version {VERSION}"
        )
    return {**json.loads(text, object_hook=load)["state"], "version": version}


def unreadable(path: Path, reason: object) -> ValueError:
    return ValueError(
        f"cannot read the training state {path}: {reason}. "
        "Remove that file to go on from the parameters alone"
    )


def read_state(path: Path, with_arrays: bool = True) -> State:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, os.fstat(file.fileno()).st_size, with_arrays)
        except MemoryError:
            raise
        except Exception as error:  # zipfile, json and NumPy each have several ways to say no.
            raise unreadable(path, error) from error
