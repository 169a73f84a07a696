"""The parameter tar of `paddle.v2`: for each parameter, members `NAME` and `NAME.protobuf`."""

from __future__ import annotations

import bz2
import contextlib
import gzip
import io
import lzma
import os
import posixpath
import re
import tarfile
import zlib
from collections.abc import Iterable
from itertools import islice
from typing import IO, Any

import numpy as np

from paddle_compat.base import atomic
from paddle_compat.config.wire import parse_message
from paddle_compat.errors import UnsupportError
from paddle_compat.nn import parameter_file

File = str | os.PathLike[str] | IO[bytes]

_CONFIG_SUFFIX = ".protobuf"
_LARGEST_CONFIG = 1 << 20
_LARGEST_HEADER = 1 << 16
_MOST_MEMBERS = 100_000
_MOST_DESCRIBED = 1 << 25  # In the names, extended headers and configs of all members.
_MOST_PADDING = 1 << 24
_PROBED_MEMBERS = 8
_DECOMPRESSORS: list[tuple[re.Pattern[bytes], Any]] = [
    (re.compile(rb"\x1f\x8b\x08"), gzip.open),
    (re.compile(rb"BZh[1-9]1AY&SY"), bz2.open),
    (re.compile(rb"\xfd7zXZ\0|\x5d\0\0\x80"), lzma.open),
]
_DAMAGE = (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, OverflowError, RecursionError)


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

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """`tarfile` reads a long name or an extended header whole, whatever size it declares."""
        if not self.isfile() and not 0 <= self.size <= _LARGEST_HEADER:
            raise tarfile.TarError(f"a header at byte {self.offset} declares {self.size} bytes")
        return super()._proc_member(archive)  # type: ignore[misc]


class _Rejoined(io.RawIOBase):
    """A stream that may not seek, with the first bytes that were taken from it put back."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def read(self, size: int = -1) -> bytes:
        return self._head.read(size) or self._rest.read(size)


def _is_config(member_name: str) -> bool:
    """macOS adds a file `._NAME` beside each file that it packs."""
    is_apples = posixpath.basename(member_name).startswith("._")
    return member_name.endswith(_CONFIG_SUFFIX) and not is_apples


def _described_bytes(config: Any) -> int:
    """What a parameter counts towards `_MOST_DESCRIBED`: two names and its config."""
    return int(2 * len(config.name) + len(_CONFIG_SUFFIX) + config.ByteSize())


def _description_size(member: tarfile.TarInfo) -> int:
    texts = (member.name, member.linkname, *member.pax_headers, *member.pax_headers.values())
    return sum(map(len, texts)) + min(member.size, _LARGEST_CONFIG) * _is_config(member.name)


def _check_writable(parameters: list[tuple[Any, np.ndarray]], label: str) -> None:
    """Refuse what would be worthless, or would not be read back the same."""
    if 2 * len(parameters) > _MOST_MEMBERS:
        raise ValueError(f"a tar holds at most {_MOST_MEMBERS // 2} parameters")
    if sum(_described_bytes(config) for config, _ in parameters) > _MOST_DESCRIBED:
        raise ValueError(f"a tar holds at most {_MOST_DESCRIBED} bytes of names and configs")
    taken = set()
    for config, values in parameters:
        parameter_file.path_in("a tar", config.name)
        name = posixpath.normpath(config.name)
        is_plain = posixpath.basename(config.name) == posixpath.basename(name)
        fits = len(config.name.encode()) < _LARGEST_HEADER // 2
        is_clear = _is_config(name + _CONFIG_SUFFIX) and not _is_config(name) and name not in taken
        if not (is_plain and fits and is_clear and config.ByteSize() <= _LARGEST_CONFIG):
            raise ValueError(f"a tar cannot hold a parameter with the name {config.name[:200]!r}")
        taken.add(name)
        parameter_file.require_sound(config, values, label)


def write_tar(file: File, parameters: Iterable[tuple[Any, np.ndarray]]) -> None:
    """Write pairs of a `ParameterConfig` and its values. A path is replaced atomically."""
    parameters = list(parameters)
    _check_writable(
        parameters, os.fspath(file) if isinstance(file, str | os.PathLike) else "the tar"
    )
    with contextlib.ExitStack() as stack:
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(atomic.new_file(file))
        archive = stack.enter_context(tarfile.open(None, "w|", file, format=tarfile.GNU_FORMAT))
        for config, values in parameters:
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


def _read_members(file: IO[bytes], label: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """By the member's name: the configs; and for the others, their values or why they have none."""
    configs = {}
    contents: dict[str, np.ndarray | Exception] = {}
    described = 0
    with tarfile.open(None, "r|", file, tarinfo=_StrictHeader) as archive:
        for count, member in enumerate(archive, 1):
            if count > _MOST_MEMBERS:
                raise ValueError(f"{label} has more than {_MOST_MEMBERS} members")
            if (described := described + _description_size(member)) > _MOST_DESCRIBED:
                raise ValueError(f"{label} has over {_MOST_DESCRIBED} bytes of names and configs")
            if not member.isfile():
                continue
            name = posixpath.normpath(member.name)
            content: Any = archive.extractfile(member)
            where = f"member {name!r} of {label}"
            if _is_config(name):
                configs[name] = _read_config(content, member.size, where)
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


def _read_to_the_end(file: IO[bytes], label: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A decompressor verifies its checksum only at its end, where `tarfile` never takes it."""
    head = file.read(tarfile.BLOCKSIZE)
    stream: Any = _Rejoined(head, file)
    unpack = next((opener for start, opener in _DECOMPRESSORS if start.match(head)), None)
    if unpack:
        stream = unpack(stream)
    members = _read_members(stream, label)
    # `file` may be a decompressor too. A pipe is left alone, since its writer may keep it open.
    if unpack or getattr(file, "seekable", bool)():
        padding = 0
        while piece := stream.read(_LARGEST_CONFIG):
            if (padding := padding + len(piece)) > _MOST_PADDING:
                raise tarfile.TarError("it goes on long after its end")
    return members


def read_tar(file: File) -> dict[str, tuple[Any, np.ndarray]]:
    """Each parameter's `ParameterConfig` and flat float32 values. Nothing is written to disk."""
    if isinstance(file, str | os.PathLike):
        with open(file, "rb") as opened:
            return read_tar(opened)
    label = f"the parameter tar {getattr(file, 'name', '')}".rstrip()
    try:
        configs, contents = _read_to_the_end(file, label)
    except (*_DAMAGE, OSError) as error:
        if getattr(error, "errno", None):  # gzip and bz2 report damage as an OSError without one.
            raise
        raise ValueError(f"{label} is damaged, or is no tar file: {error}") from None
    parameters: dict[str, tuple[Any, np.ndarray]] = {}
    for member, config in configs.items():
        parameter_file.path_in(label, config.name)
        if config.name in parameters:
            raise ValueError(f"{label} holds several models: {member!r} repeats {config.name!r}")
        # The values lie beside their config, also in a tar that was repacked with a folder.
        names = (member.removesuffix(_CONFIG_SUFFIX), posixpath.normpath(config.name))
        values = next((contents.pop(name) for name in names if name in contents), None)
        parameters[config.name] = (config, _checked(config, values, label))
    for name, values in contents.items():
        if isinstance(values, np.ndarray):
            hint = "" if parameters else "; if it is a packed pass folder, unpack it"
            raise ValueError(f"{label} has {name!r}, but lacks {name + _CONFIG_SUFFIX!r}{hint}")
    if contents and not parameters:
        raise ValueError(f"{label} holds no parameters")
    return parameters


def _checked(config: Any, values: np.ndarray | Exception | None, label: str) -> np.ndarray:
    if values is None:
        raise ValueError(f"{label} lacks the {config.size} values of {config.name!r}")
    if isinstance(values, Exception):
        raise values
    if values.size != config.size:
        raise ValueError(
            f"member {config.name!r} of {label} holds {values.size} values, "
            f"but the parameter has {config.size}"
        )
    return values.astype(np.float32, copy=False)


def is_parameter_tar(file: IO[bytes]) -> bool:
    """Whether one of the first members of an uncompressed tar is a parameter's."""
    with (
        contextlib.suppress(*_DAMAGE),
        tarfile.open(None, "r|", file, tarinfo=_StrictHeader) as tar,
    ):
        for member in islice(tar, _PROBED_MEMBERS):
            content = tar.extractfile(member) if member.isfile() else None
            if content and (_is_config(member.name) or parameter_file.has_header(content.read(16))):
                return True
            if member.size > _LARGEST_CONFIG:
                break
    return False
