"""Finding the files of a data set, and of its splits, in a folder or an archive."""

from __future__ import annotations

import os
import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice

from paddle_compat.datasets.source import (
    ZIP_SIGNATURES,
    FormatError,
    Source,
    Stream,
    is_content,
    reporting_damage,
)

MAX_MEMBERS = 100_000
_MAX_TAR_HEADER = 1 << 16
_FOLDER_DEPTH = 4  # torchvision keeps its files in data/MNIST/raw.
_SPLIT_NAMES = {
    "train": {"train", "training"},
    "validation": {"validation", "valid", "val"},
    "test": {"test", "testing", "t10k"},
}
SPLIT_WORDS = frozenset().union(*_SPLIT_NAMES.values())
_COMPRESSION = re.compile(r"(\.(gz|gzip|bz2|xz|zip))+$")


class MissingSplitError(FileNotFoundError):
    """A data set does not have the split that was asked for."""


def words(name: str) -> tuple[str, ...]:
    """A file's name without what differs between copies: case, punctuation and `.gz`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return tuple(re.findall(r"[^\W_]+", _COMPRESSION.sub("", spaced)))


def split_names(split: str | None) -> set[str]:
    """The words that files use for a split. None stands for the training split."""
    for names in _SPLIT_NAMES.values():
        if (split or "train") in names:
            return names
    raise ValueError(f"split must be 'train', 'validation' or 'test', not {split!r}")


def names_a_split(name: str) -> bool:
    return bool(SPLIT_WORDS.intersection(words(name)))


def natural_key(name: str) -> list[tuple[str, int, str]]:
    """Sorts `img9` before `img10`."""
    parts = re.findall(r"(\D*)(\d{0,18})", name)
    return [(text, int(digits or -1), digits) for text, digits in parts]


def folder_of(source: Source) -> str:
    return os.path.dirname(source.member or source.path)


def in_split(sources: Iterable[Source], split: str | None) -> list[Source]:
    """The files named after `split`, or else those in a folder that is.

    If no split was asked for, unmarked files will also do.
    """
    sources = list(sources)
    names = split_names(split)
    chosen = [source for source in sources if names.intersection(words(source.basename))]
    if not chosen and len({folder_of(source) for source in sources}) > 1:
        chosen = [one for one in sources if os.path.basename(folder_of(one)).lower() in names]
    if split is None and not chosen:
        return [source for source in sources if not names_a_split(source.basename)] or sources
    return chosen


def refuse_split(source: Source, split: str | None) -> None:
    """A lone file has no split but the one in its name."""
    if split is not None and not in_split([source], split):
        raise MissingSplitError(f"{source.name} has no {split!r} split")


def only_one(sources: Iterable[Source], place: Source, what: str) -> Source:
    """The one file among `sources`, which may be there both packed and unpacked."""
    distinct = without_copies(sources)
    if not distinct:
        raise MissingSplitError(f"{place.name}: found no {what}")
    if len(distinct) > 1:
        names = ", ".join(source.name for source in distinct[:8])
        raise place.error(f"more than one {what} ({names}); give the path of the one you mean")
    return distinct[0]


def without_copies(sources: Iterable[Source]) -> list[Source]:
    """Drop each file that lies beside its own unpacked or differently punctuated twin."""
    distinct: dict[tuple[str, ...], Source] = {}
    for source in sorted(sources, key=lambda source: (len(source.name), source.name)):
        distinct.setdefault((os.path.dirname(source.name), *words(source.basename)), source)
    return list(distinct.values())


def levels(place: Source) -> Iterator[list[Source]]:
    """The files of a folder or an archive, then those one folder deeper, and so on."""
    if not os.path.isdir(place.path):
        by_depth: dict[int, list[Source]] = {}
        for source in members(place):
            by_depth.setdefault(str(source.member).count("/"), []).append(source)
        yield from (by_depth[depth] for depth in sorted(by_depth))
        return
    folders = [place.path]
    for _ in range(_FOLDER_DEPTH):
        entries = [entry for folder in folders for entry in visible_entries(folder)]
        yield [Source(entry.path) for entry in entries if entry.is_file()]
        folders = [
            entry.path for entry in entries if entry.is_dir() and os.access(entry.path, os.R_OK)
        ]


def visible_entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if is_content(entry.name)]
    return sorted(visible, key=lambda entry: entry.name)


def siblings(source: Source) -> list[Source]:
    """The files in the same folder or archive."""
    if source.member is None:
        return next(levels(Source(os.path.dirname(source.path) or os.curdir)))
    everything = members(Source(source.path))
    return [other for other in everything if folder_of(other) == folder_of(source)]


def is_collection(source: Source) -> bool:
    """True for a folder, a tar file, and a zip of several files."""
    if source.member is not None:
        return False
    if os.path.isdir(source.path):
        return True
    head = source.head(unzip=False)
    if head.startswith(ZIP_SIGNATURES):
        return len(members(source)) != 1
    return head[257:262] == b"ustar"


class _TarHeaders(Stream):
    """tarfile reads a long name or an extended header whole, whatever size it declares."""

    def read(self, count: int = -1) -> bytes:
        if not 0 <= count <= _MAX_TAR_HEADER:
            raise FormatError(f"{self.name}, byte {self.tell()}: a header declares {count} bytes")
        return super().read(count)


def members(archive: Source) -> list[Source]:
    """The regular files of a tar or zip archive. They are read in place, never extracted."""
    is_zip = archive.head(unzip=False).startswith(ZIP_SIGNATURES)
    with archive.open(unzip=False) as stream, reporting_damage(archive.name):
        if is_zip:
            with zipfile.ZipFile(stream) as contents:
                names = contents.namelist()
            count, found = len(names), [Source(archive.path, name) for name in names]
        else:
            try:
                with tarfile.open(fileobj=_TarHeaders(archive.name, stream), mode="r:") as tar:
                    entries = list(islice(tar, MAX_MEMBERS + 1))
            except (tarfile.TarError, OverflowError) as error:
                raise FormatError(
                    f"{archive.name}, byte {stream.tell()}: "
                    f"the archive is truncated or damaged ({error})"
                ) from None
            count = len(entries)
            found = [
                Source(archive.path, entry.name, (entry.offset_data, entry.size))
                for entry in entries
                if entry.isfile() and not entry.issparse()
            ]
            if count <= MAX_MEMBERS:
                _expect_tar_padding(archive, stream.read(1 << 20))
    if count > MAX_MEMBERS:
        raise archive.error(f"more than {MAX_MEMBERS} files in one archive; unpack it")
    return [source for source in found if is_content(source.member or "")]


def _expect_tar_padding(archive: Source, rest: bytes) -> None:
    # tarfile takes a cut or a bad header for the end, which would lose the later members.
    if not rest or rest.strip(b"\0"):
        raise archive.error("the archive is truncated or damaged (it has no proper end)")
