"""The legacy parameter file: a 16-byte header, then the values, all little-endian.

The file of a sparsely stored matrix goes on with its pattern, as int32.
"""

from __future__ import annotations

import os
import struct
from pathlib import Path
from typing import IO, Any

import numpy as np

from paddle_compat.base import atomic
from paddle_compat.errors import UnsupportError
from paddle_compat.nn import patterns

_HEADER = struct.Struct("<iIQ")  # format version, bytes a value, number of values
_DTYPES = {4: "<f4", 8: "<f8"}
_CHUNK_BYTES = 1 << 24

# The values, and the pattern if there is one.
Content = tuple[np.ndarray, np.ndarray | None]


def encode(values: np.ndarray, pattern: np.ndarray | None = None) -> bytes:
    content = _HEADER.pack(0, 4, values.size) + values.astype("<f4", copy=False).tobytes()
    return content if pattern is None else content + pattern.astype("<i4").tobytes()


def has_header(head: bytes) -> bool:
    """Whether a file that starts with these bytes is meant as a parameter file."""
    if len(head) < _HEADER.size:
        return False
    version, value_size, _ = _HEADER.unpack_from(head)
    return version == 0 and value_size in _DTYPES


def require_sound(config: Any, values: np.ndarray, destination: str, when: str = "") -> None:
    """Refuse to save what training has ruined. A static parameter may be infinite on purpose."""
    if values.size != config.size:
        raise ValueError(
            f"parameter {config.name!r} has {config.size} values, but got {values.size}"
        )
    if np.isnan(values).any() if config.is_static else not np.isfinite(values).all():
        raise FloatingPointError(
            f"parameter {config.name!r} is NaN or infinite{when}, so {destination} is not saved; "
            "check the data, or lower the learning rate"
        )


def decode(stream: IO[bytes], name: str, expected: int | None = None) -> np.ndarray:
    """The values that fill `stream`. `name` says in errors where they came from."""
    values = _decode_next(stream, name, expected)
    _require_end(stream, name, values)
    return values


def _require_end(stream: IO[bytes], name: str, values: np.ndarray) -> None:
    if stream.read(1):
        raise ValueError(f"{name} goes on after the {values.size} values that its header declares")


def decode_for(config: Any, stream: Any, name: str) -> Content:
    """What a `ParameterConfig` needs, from the parameter file that starts where `stream` stands."""
    values = _decode_next(stream, name, config.size)
    if not patterns.is_stored(config):
        return values, None
    pattern = _read_numbers(stream, f"the pattern of {name}", "<i4", patterns.length(config))
    try:
        patterns.cells(config, pattern)
    except ValueError as error:
        raise ValueError(f"the pattern of {name} is damaged: {error}") from None
    return values, pattern


def _decode_next(stream: Any, name: str, expected: int | None) -> np.ndarray:
    """The values of the parameter file that starts where `stream` stands."""
    header = stream.read(_HEADER.size)
    if len(header) < _HEADER.size:
        wanted = "" if expected is None else f"; it holds 0 values, expected {expected}"
        raise ValueError(f"{name} is truncated: its {len(header)} bytes are no header{wanted}")
    version, value_size, count = _HEADER.unpack(header)
    if version != 0 or value_size not in _DTYPES:
        raise UnsupportError(
            f"{name} is not a parameter file that can be read: its header gives format {version} "
            f"and {value_size} bytes a value, expected format 0 and 4 or 8 bytes"
        )
    if expected is not None and count != expected:
        raise ValueError(f"{name} holds {count} values, but the parameter has {expected}")
    return _read_numbers(stream, name, _DTYPES[value_size], count)


def _read_numbers(stream: Any, name: str, dtype: str, count: int) -> np.ndarray:
    """In chunks, so that a header which claims too much costs no more memory than the file has."""
    data, value_size = bytearray(), np.dtype(dtype).itemsize
    while len(data) < count * value_size:
        chunk = stream.read(min(_CHUNK_BYTES, count * value_size - len(data)))
        if not chunk:
            found = len(data) // value_size
            raise ValueError(f"{name} is truncated: it holds {found} values, expected {count}")
        data += chunk
    return np.frombuffer(data, dtype)


def read(path: str | os.PathLike[str]) -> np.ndarray:
    with open(path, "rb") as stream:
        return decode(stream, f"parameter file {os.fspath(path)}")


def read_for(config: Any, path: str | os.PathLike[str]) -> Content:
    name = f"parameter file {os.fspath(path)}"
    with open(path, "rb") as stream:
        values, pattern = decode_for(config, stream, name)
        _require_end(stream, name, values)
    return values, pattern


def write(
    path: str | os.PathLike[str], values: np.ndarray, pattern: np.ndarray | None = None
) -> None:
    """Replace the file at once, so that a failed write leaves the old one whole."""
    with atomic.new_file(path) as stream:
        stream.write(encode(values, pattern))


def path_in(folder: str | os.PathLike[str], name: str) -> Path:
    """Where a folder keeps the parameter `name`, which must not lead out of it."""
    parts = Path(name).parts
    if not parts or Path(name).is_absolute() or ".." in parts or "\0" in name:
        raise ValueError(f"the parameter name {name!r} cannot be a file in {os.fspath(folder)}")
    return Path(folder, name)
