"""Finding the files of a data set, and of its splits, in a folder or an archive."""

from __future__ import annotations

import os
import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from string import digits

from paddle_compat.datasets.source import (
    ZIP_SIGNATURES,
    FormatError,
    Source,
    Stream,
    checked_names,
    is_content,
    reporting_damage,
)

MAX_MEMBERS = 100_000
_MAX_TAR_HEADER = 1 << 16
_MAX_TAR_PADDING = 1 << 24
_FOLDER_DEPTH = 4  # torchvision keeps its files in data/MNIST/raw.
_SPLIT_NAMES = {
    "train": {"train", "training"},
    "validation": {"validation", "valid", "val"},
    "test": {"test", "testing", "t10k"},
}
SPLIT_WORDS = frozenset().union(*_SPLIT_NAMES.values())
# Other parts of a set, which `split=` does not name. They still share its classes.
_PART_WORDS = SPLIT_WORDS | {"dev", "eval", "evaluation", "holdout", "trainval"}
_GENERIC_WORDS = {"set", "data", "list", "lst", "labels", "images", "imgs", "txt", "csv", "tsv"}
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


def splits_of(source: Source) -> set[str]:
    """The splits that a file's name gives, or else its folder's."""
    for found in (words(source.basename), [os.path.basename(folder_of(source)).lower()]):
        if splits := {split for split, names in _SPLIT_NAMES.items() if names.intersection(found)}:
            return splits
    return set()


def parts_named(path: str) -> set[str]:
    """The words of a name that stand for a part of a set: "val" for `val2017`."""
    found = words(os.path.basename(path))
    return {word for one in found for word in (one, one.rstrip(digits)) if word in _PART_WORDS}


def stem(path: str) -> list[str]:
    """What a name has in common with the other splits': nothing for `val.txt` or `test_images`."""
    others = [word for word in words(os.path.basename(path)) if not parts_named(word)]
    return [word for word in others if word not in _GENERIC_WORDS]


def counterparts(path: str) -> list[str]:
    """What stands for `path` in the other splits: `set/train/a.txt` for `set/val/a.txt`."""
    parent, name = os.path.split(os.path.abspath(path))
    folders = [parent, *filter(os.path.isdir, _other_parts(*os.path.split(parent)))]
    found = [os.path.join(folder, name) for folder in folders[1:]]
    found += [one for folder in folders for one in _other_parts(folder, name)]
    is_alike = os.path.isdir if os.path.isdir(path) else os.path.isfile
    found = [one for one in found if is_alike(one) and not os.path.samefile(one, path)]
    real = os.path.realpath(path)  # A link to a split may have any name, and lie anywhere.
    return found or (counterparts(real) if real != os.path.abspath(path) else [])


def _other_parts(folder: str, name: str) -> list[str]:
    if not (own := parts_named(name)) or not os.access(folder, os.R_OK):
        return []
    paths = [entry.path for entry in visible_entries(folder)]
    return [one for one in paths if parts_named(one) - own and stem(one) == stem(name)]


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
    named = source if source.member else Source(os.path.abspath(source.path))
    if split is not None and not in_split([named], split):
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


def choose(sources: Sequence[Source], split: str | None, place: Source, what: str) -> Source:
    """The one of `sources` that is `split`. Those that belong to no split get a warning."""
    chosen = only_one(in_split(sources, split), place, f"{what} of the {split or 'train'} split")
    strays = [one.name for one in sources if not splits_of(one)] if splits_of(chosen) else []
    place.warn_unused(strays, "a name must say train, validation or test")
    return chosen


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
        found = (_zip_members if is_zip else _tar_members)(archive, stream)
    return [source for source in found if is_content(source.member or "")]


def _refuse_too_many(archive: Source, count: int) -> None:
    if count > MAX_MEMBERS:
        raise archive.error(f"more than {MAX_MEMBERS} files in one archive; unpack it")


def _zip_members(archive: Source, stream: Stream) -> list[Source]:
    with zipfile.ZipFile(stream) as contents:
        _refuse_too_many(archive, len(contents.infolist()))
        return [Source(archive.path, name) for name in checked_names(contents)]


def _tar_members(archive: Source, stream: Stream) -> list[Source]:
    try:
        with tarfile.open(fileobj=_TarHeaders(archive.name, stream), mode="r:") as tar:
            entries = list(islice(tar, MAX_MEMBERS + 1))
            _refuse_too_many(archive, len(entries))
            # tarfile takes a cut or a bad header for the end, which would lose the later members.
            stream.seek(tar.offset)
            if not (rest := stream.read(_MAX_TAR_PADDING)) or rest.strip(b"\0") or stream.read(1):
                raise tarfile.ReadError("it has no proper end")
    except (tarfile.TarError, OverflowError) as error:
        raise FormatError(
            f"{archive.name}, byte {stream.tell()}: the archive is truncated or damaged ({error})"
        ) from None
    files = {entry: None for entry in entries if entry.isfile() and not entry.issparse()}
    others = [entry.name for entry in entries if entry not in files and not entry.isdir()]
    archive.warn_unused(others, "only plain files can be read inside an archive; unpack it")
    return [Source(archive.path, entry.name, (entry.offset_data, entry.size)) for entry in files]
