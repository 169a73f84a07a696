"""Checks, fetches and opens the files of the data sets."""

from __future__ import annotations

import codecs
import functools
import hashlib
import io
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from paddle_compat.base import atomic
from paddle_compat.datasets.source import (
    PIECE_BYTES,
    ZIP_SIGNATURES,
    FormatError,
    Source,
    reporting_damage,
)
from paddle_compat.legacy.v2._archives import tar_members
from paddle_compat.progress import progress_bar
from paddle_compat.python2 import finder

_ATTEMPTS = 3
_TIMEOUT_SECONDS = 30
_PIECE_BYTES = 1 << 16
# Copies, with the same checksums, of files whose first home often refuses them.
_MIRRORS = {"http://yann.lecun.com/exdb/mnist/": "https://ossci-datasets.s3.amazonaws.com/mnist/"}


class DownloadError(RuntimeError, OSError):
    """A file is not in the cache folder, and could not be fetched."""


class ReaderOrSamples:
    """What `imdb.train` gives: a reader as in 0.11, and an iterator of samples as in 0.10."""

    _is_reader = True  # `Feeder` calls it for each pass, though it could iterate over it

    def __init__(self, reader: Callable[[], Iterable[Any]]) -> None:
        self._reader = reader
        self._samples: Iterator[Any] | None = None

    def __call__(self) -> Iterator[Any]:
        return iter(self._reader())

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        self._samples = self._samples or self()
        return next(self._samples)


def md5_of(path: str | os.PathLike[str]) -> str:
    status = os.stat(path)
    return _md5_of_version(os.fspath(path), status.st_ino, status.st_ctime_ns, status.st_size)


@functools.lru_cache(maxsize=64)
def _md5_of_version(path: str, *version: int) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with open(path, "rb") as file:
        while piece := file.read(PIECE_BYTES):
            digest.update(piece)
    return digest.hexdigest()


def is_whole(path: Path) -> bool:
    """Whether it unpacks to its end, and is neither empty nor an error page."""
    source = Source.of(path)
    try:
        if source.head(unzip=False).startswith(ZIP_SIGNATURES):
            with reporting_damage(source.name), zipfile.ZipFile(path) as archive:
                return archive.testzip() is None
        with source.open() as stream:
            while stream.read(PIECE_BYTES):
                continue
            return stream.tell() > 0
    except FormatError:
        return False


def _fetch_once(url: str, target: Path, md5sum: str | None) -> None:
    from urllib.request import urlopen

    target.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.md5(usedforsecurity=False)
    with atomic.new_file(target) as file, urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        size = int(response.headers.get("Content-Length") or 0) or None
        with progress_bar(desc=target.name, total=size, unit="B", unit_scale=True) as progress:
            while piece := response.read(_PIECE_BYTES):
                progress.update(file.write(piece))
                digest.update(piece)
        if size not in (None, file.tell()):
            raise OSError(f"it broke off after {file.tell()} of {size} bytes")
        if md5sum not in (None, digest.hexdigest()):
            raise OSError(f"what came has the MD5 checksum {digest.hexdigest()}")


def fetch(url: str, target: Path, md5sum: str | None) -> None:
    """Puts the whole, checked file at `target`, or leaves `target` as it was."""
    from http.client import HTTPException

    copies = [url.replace(home, copy) for home, copy in _MIRRORS.items() if url.startswith(home)]
    addresses = [url, *copies]
    for attempt in range(_ATTEMPTS):
        try:
            return _fetch_once(addresses[attempt % len(addresses)], target, md5sum)
        except (OSError, HTTPException) as error:
            reason = str(getattr(error, "reason", error))
    raise DownloadError(
        f"could not fetch {url} ({reason}). Get the file {target.name} (MD5 checksum {md5sum}) "
        f"some other way, and put it at {target}"
    )


def named_members(path: str, *names: str) -> list[bytes]:
    """The contents of these files of a tar archive, with or without `./` before their names."""
    wanted = [os.path.normpath(name) for name in names]
    members = tar_members(path, lambda name: os.path.normpath(name) in wanted)
    found = {os.path.normpath(name): content for name, content in members}
    for name in wanted:
        if name not in found:
            raise FileNotFoundError(f"{path} holds no file {name}")
    return [found[name] for name in wanted]


def zipped_lines(member: Source) -> list[bytes]:
    try:
        with member.open() as stream:
            return lines_of(stream.read())
    except KeyError:
        raise FileNotFoundError(f"{member.path} holds no file {member.member}") from None


def lines_of(text: bytes) -> list[bytes]:
    text = text if b"\n" in text else text.replace(b"\r", b"\n")
    return [line.strip() for line in io.BytesIO(text.removeprefix(codecs.BOM_UTF8))]


def string_of(text: bytes) -> str:
    """The kind of string that the program's literals are."""
    return text.decode("ascii" if finder.is_installed() else "utf-8", "surrogateescape")


def words_of(text: bytes) -> list[str]:
    """Split at ASCII spaces only."""
    return string_of(b" ".join(words)).split(" ") if (words := text.split()) else []


def number_lines(text: bytes, count: int | None = None) -> dict[str, int]:
    return {string_of(line): number for number, line in enumerate(lines_of(text)[:count])}


def number_words(counts: dict[str, int], cutoff: int) -> dict[str, int]:
    """Ids for the words seen more than `cutoff` times, commonest first, and last for `<unk>`."""
    kept = [word for word, count in counts.items() if count > cutoff and word != "<unk>"]
    kept.sort(key=lambda word: (-counts[word], word.encode("utf-8", "surrogateescape")))
    return {word: number for number, word in enumerate([*kept, "<unk>"])}
