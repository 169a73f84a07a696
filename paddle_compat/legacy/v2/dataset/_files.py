"""Checks, fetches and opens the files of the data sets."""

from __future__ import annotations

import functools
import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from paddle_compat.base import atomic
from paddle_compat.datasets.source import PIECE_BYTES, FormatError, Source, reporting_damage
from paddle_compat.progress import progress_bar
from paddle_compat.python2 import finder

_ATTEMPTS = 3
_TIMEOUT_SECONDS = 30
_PIECE_BYTES = 1 << 16
# Copies, with the same checksums, of files whose first home often refuses them.
_MIRRORS = {"http://yann.lecun.com/exdb/mnist/": "https://ossci-datasets.s3.amazonaws.com/mnist/"}


class DownloadError(RuntimeError, OSError):
    """A file is not in the cache folder, and could not be fetched."""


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
    try:
        with Source.of(path).open() as stream:
            while stream.read(PIECE_BYTES):
                continue
            return stream.tell() > 0
    except FormatError:
        return False


def _fetch_once(url: str, target: Path, md5sum: str | None) -> None:
    from urllib.request import urlopen

    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic.new_file(target) as file, urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        size = int(response.headers.get("Content-Length") or 0) or None
        with progress_bar(desc=target.name, total=size, unit="B", unit_scale=True) as progress:
            while piece := response.read(_PIECE_BYTES):
                progress.update(file.write(piece))
        file.flush()
        if size not in (None, file.tell()):
            raise OSError(f"it broke off after {file.tell()} of {size} bytes")
        if md5sum is not None and md5_of(file.name) != md5sum:
            raise OSError(f"what came has the MD5 checksum {md5_of(file.name)}")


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


def tar_members(path: str, is_wanted: Callable[[str], object]) -> Iterator[tuple[str, bytes]]:
    """The names and contents of some files of an archive, read in one go from start to end."""
    import tarfile

    with Source.of(path).open() as stream, reporting_damage(path):
        try:
            with tarfile.open(fileobj=stream, mode="r|", bufsize=_PIECE_BYTES) as archive:
                for member in archive:
                    if member.isfile() and is_wanted(member.name):
                        yield member.name, archive.extractfile(member).read()  # type: ignore[union-attr]
        except tarfile.TarError as error:
            raise FormatError(f"{path}: the archive is truncated or damaged ({error})") from None


def words_of(text: bytes) -> list[str]:
    """Split at ASCII spaces only, into the kind of string that the program's literals are."""
    encoding = "ascii" if finder.is_installed() else "utf-8"
    return [word.decode(encoding, "surrogateescape") for word in text.split()]


def number_words(counts: dict[str, int], cutoff: int) -> dict[str, int]:
    """Ids for the words seen more than `cutoff` times, commonest first, and last for `<unk>`."""
    kept = [word for word, count in counts.items() if count > cutoff and word != "<unk>"]
    kept.sort(key=lambda word: (-counts[word], word.encode("utf-8", "surrogateescape")))
    return {word: number for number, word in enumerate([*kept, "<unk>"])}
