"""Reads the tar archives of the data sets and of `image.batch_images_from_tar`."""

from __future__ import annotations

import contextlib
import tarfile
from collections.abc import Callable, Iterator

from paddle_compat.datasets.source import PIECE_BYTES, FormatError, Source, reporting_damage
from paddle_compat.python2 import finder
from paddle_compat.python2.runtime.strings import from_bytes

_BUFFER_BYTES = 1 << 16


@contextlib.contextmanager
def reporting_tar_damage(path: str) -> Iterator[None]:
    try:
        yield
    except tarfile.TarError as error:
        raise FormatError(f"{path}: the archive is truncated or damaged ({error})") from None


def tar_members(path: str, is_wanted: Callable[[str], object]) -> Iterator[tuple[str, bytes]]:
    """The names and contents of some files of an archive, read in one go from start to end."""
    with Source.of(path).open() as stream, reporting_damage(path), reporting_tar_damage(path):
        with tarfile.open(fileobj=stream, mode="r|", bufsize=_BUFFER_BYTES) as archive:
            for member in archive:
                if member.isfile() and is_wanted(member.name):
                    yield member.name, archive.extractfile(member).read()  # type: ignore[union-attr]
        while stream.read(PIECE_BYTES):  # the checksum of a compressed archive comes last
            continue


def for_program(content: bytes) -> bytes | str:
    """A Python 2 program holds binary data in strings."""
    return from_bytes(content) if finder.is_installed() else content
