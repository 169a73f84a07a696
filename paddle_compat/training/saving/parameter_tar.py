"""The parameter tar of `paddle.v2`: for each parameter, members `NAME` and `NAME.protobuf`."""

from __future__ import annotations

import contextlib
import io
import os
import posixpath
import tarfile
import zlib
from collections.abc import Iterable
from typing import IO, Any

import numpy as np

from paddle_compat.base import atomic
from paddle_compat.config.wire import parse_message
from paddle_compat.errors import UnsupportError
from paddle_compat.nn import parameter_file

File = str | os.PathLike[str] | IO[bytes]

_CONFIG_SUFFIX = ".protobuf"
_LARGEST_CONFIG = 1 << 20


class _StrictHeader(tarfile.TarInfo):
    """`tarfile` takes a damaged header for the end of the archive, which would lose parameters."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            header = super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            # The legacy library wrote no end marker, so no bytes at all are a good end too.
            if type(error).__name__ in ("EOFHeaderError", "EmptyHeaderError"):
                raise
            raise tarfile.TarError(f"{error} at byte {archive.offset}") from None
        if header.size < 0 or header.issparse() or header.type not in tarfile.SUPPORTED_TYPES:
            raise tarfile.TarError(f"the member {header.name!r} is not a plain file")
        return header


def write_tar(file: File, parameters: Iterable[tuple[Any, np.ndarray]]) -> None:
    """Write pairs of a `ParameterConfig` and its values. A path is replaced atomically."""
    with contextlib.ExitStack() as stack:
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(atomic.new_file(file))
        archive = stack.enter_context(tarfile.open(None, "w|", file, format=tarfile.GNU_FORMAT))
        for config, values in parameters:
            parameter_file.path_in("a tar", config.name)
            if values.size != config.size:
                raise ValueError(
                    f"parameter {config.name!r} has {config.size} values, but got {values.size}"
                )
            for name, data in (
                (config.name, parameter_file.encode(values)),
                (config.name + _CONFIG_SUFFIX, config.SerializeToString()),
            ):
                header = tarfile.TarInfo(name)
                header.size = len(data)
                archive.addfile(header, io.BytesIO(data))


def _read_config(content: IO[bytes], size: int, where: str) -> Any:
    if size > _LARGEST_CONFIG:
        raise ValueError(f"{where} has {size} bytes, which is too many for a ParameterConfig")
    try:
        config = parse_message("ParameterConfig", content.read())
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None
    if not isinstance(config.name, str):
        raise ValueError(f"{where}: the parameter's name {config.name!r} is not UTF-8")
    return config


def _read_values(content: IO[bytes], where: str) -> np.ndarray | Exception:
    """An error is only returned, since the member may be a stray file such as a README."""
    try:
        return parameter_file.decode(content, where)
    except (ValueError, UnsupportError) as error:
        # Left to itself, tarfile would go on skipping a false size long after the end of the file.
        while content.read(_LARGEST_CONFIG):
            pass
        return error


def _read_members(file: IO[bytes], label: str) -> tuple[list[Any], dict[str, Any]]:
    """The configs; and for every other member, its values or why it has none."""
    configs = []
    contents: dict[str, np.ndarray | Exception] = {}
    with tarfile.open(None, "r|*", file, tarinfo=_StrictHeader) as archive:
        for member in archive:
            if not member.isfile():
                continue
            name = posixpath.normpath(member.name)
            content: Any = archive.extractfile(member)
            where = f"member {name!r} of {label}"
            if name.endswith(_CONFIG_SUFFIX) and not posixpath.basename(name).startswith("._"):
                configs.append(_read_config(content, member.size, where))
                continue
            try:
                contents[name] = _read_values(content, where)
            except tarfile.ReadError:
                found = max(archive.fileobj.tell() - member.offset_data - 16, 0) // 4
                raise ValueError(
                    f"{where} is truncated: it holds {found} values, "
                    f"expected {max(member.size - 16, 0) // 4}"
                ) from None
    return configs, contents


def read_tar(file: File) -> dict[str, tuple[Any, np.ndarray]]:
    """Each parameter's `ParameterConfig` and flat float32 values. Nothing is written to disk."""
    if isinstance(file, str | os.PathLike):
        with open(file, "rb") as opened:
            return read_tar(opened)
    label = f"the parameter tar {getattr(file, 'name', '')}".rstrip()
    try:
        configs, contents = _read_members(file, label)
    except (tarfile.TarError, EOFError, zlib.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{label} is damaged, or is no tar file: {error}") from None
    parameters = {}
    for config in configs:
        parameter_file.path_in(label, config.name)
        values = contents.get(posixpath.normpath(config.name))
        if values is None:
            raise ValueError(f"{label} lacks the {config.size} values of {config.name!r}")
        if isinstance(values, Exception):
            raise values
        if values.size != config.size:
            raise ValueError(
                f"member {config.name!r} of {label} holds {values.size} values, "
                f"but the parameter has {config.size}"
            )
        parameters[config.name] = (config, values.astype(np.float32, copy=False))
    for name in contents.keys() - map(posixpath.normpath, parameters):
        if isinstance(contents[name], np.ndarray):
            raise ValueError(f"{label} has {name!r}, but lacks {name + _CONFIG_SUFFIX!r}")
    if contents and not parameters:
        raise ValueError(f"{label} holds no parameters")
    return parameters
