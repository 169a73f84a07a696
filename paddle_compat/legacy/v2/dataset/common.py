"""`paddle.v2.dataset.common`: the cache folder, and helpers for a program's own data sets."""

from __future__ import annotations

import functools
import glob
import itertools
import os
import pickle
import random
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from paddle_compat.legacy.v2 import _recordio
from paddle_compat.legacy.v2.dataset import _files
from paddle_compat.python2.runtime.files import File

__all__ = ["DATA_HOME", "cluster_files_reader", "convert", "download", "md5file", "split"]

Reader = Callable[[], Iterable[Any]]
Fetch = TypeVar("Fetch", bound=Callable[[], object])

_FETCHERS: list[Callable[[], object]] = []
_CONVERTERS: dict[str, Callable[[str], None]] = {}

# A program may assign to this.
DATA_HOME = os.path.expanduser(
    os.environ.get("PADDLE_COMPAT_DATA_HOME") or "~/.cache/paddle/dataset"
)


def md5file(fname: str) -> str:
    return _files.md5_of(fname)


def must_mkdirs(path: str) -> None:
    os.makedirs(path, exist_ok=True)


def _cache_path(url: str, module_name: str) -> Path:
    name = url.rpartition("/")[2]
    if name in ("", ".", ".."):
        raise ValueError(f"{url} does not end in a file name")
    return Path(DATA_HOME, module_name, name)


def download(url: str, module_name: str, md5sum: str | None) -> str:
    """The path of `url`'s file in `DATA_HOME/module_name`, fetched unless its checksum is right."""
    path = _cache_path(url, module_name)
    if not path.is_file() or md5sum not in (None, md5file(str(path))):
        _files.fetch(url, path, md5sum)
    return str(path)


@functools.cache
def _accept(path: Path, md5sum: str) -> bool:
    """Reads a file through and warns of it only once, though every pass opens it."""
    if is_whole := _files.is_whole(path):
        warnings.warn(f"{path} differs from the published file; using it as it is", stacklevel=4)
    return is_whole


def _locate(url: str, module_name: str, md5sum: str) -> str:
    """Like `download`, but a sound file that the user put there is used, and never replaced."""
    cached = _cache_path(url, module_name)
    unpacked = cached.name.removesuffix(".gz")
    for folder, name in itertools.product(
        (cached.parent, Path(DATA_HOME)), (cached.name, unpacked)
    ):
        path = folder / name
        if not path.is_file():
            continue
        if name != cached.name or (found := md5file(str(path))) == md5sum or _accept(path, found):
            return str(path)
    return download(url, module_name, md5sum)


def _fetcher(fetch: Fetch) -> Fetch:
    """Decorates the `fetch` of each data set."""
    _FETCHERS.append(fetch)
    return fetch


def fetch_all() -> None:
    for fetch in _FETCHERS:
        fetch()


def split(
    reader: Reader,
    line_count: int,
    suffix: str = "%05d.pickle",
    dumper: Callable[[Any, Any], object] = pickle.dump,
) -> None:
    """Saves the samples as numbered files of `line_count`. The first has always had one more."""
    if not callable(dumper):
        raise TypeError(f"dumper must be a function, not {type(dumper).__name__}")
    for number, part in enumerate(_parts(reader, line_count)):
        with File(suffix % number, "w") as file:
            dumper(part, file)


def _parts(reader: Reader, line_count: int) -> Iterator[list[Any]]:
    if line_count < 1:
        raise ValueError(f"line_count must be at least 1, not {line_count}")
    samples, size = iter(reader()), line_count + 1
    while part := list(itertools.islice(samples, size)):
        yield part
        size = line_count


def cluster_files_reader(
    files_pattern: str,
    trainer_count: int,
    trainer_id: int,
    loader: Callable[[Any], Iterable[Any]] | None = None,
) -> Reader:
    """A reader of every `trainer_count`-th file that matches; by default they are pickles."""
    from paddle_compat.python2.stdlib import pickles

    load = pickles.load if loader is None else loader
    if not callable(load):
        raise TypeError(f"loader must be a function, not {type(load).__name__}")
    if not 0 <= trainer_id < trainer_count:
        raise ValueError(f"trainer_id must be from 0 to {trainer_count - 1}, not {trainer_id}")

    def reader() -> Iterator[Any]:
        paths = sorted(glob.glob(files_pattern))
        if not paths:
            raise FileNotFoundError(f"no file matches {files_pattern!r}")
        for path in paths[trainer_id::trainer_count]:
            with File(path) as file:
                yield from load(file)

    return reader


def convert(output_path: str, reader: Reader, line_count: int, name_prefix: str) -> None:
    """Saves the samples as numbered RecordIO files, cut as by `split` and each shuffled."""
    for number, part in enumerate(_parts(reader, line_count)):
        records = [pickle.dumps(sample, protocol=2) for sample in part]
        random.shuffle(records)
        _recordio.write(f"{output_path}/{name_prefix}-{number:05d}", records)


def _converter(data_set: str, **splits: Callable[[], Reader]) -> Callable[[str], None]:
    """A data set's own `convert`. The keywords are the prefixes of its files, as in 0.11."""

    def convert_all(path: str) -> None:
        for prefix, make_reader in splits.items():
            convert(path, make_reader(), 1000, prefix)

    _CONVERTERS[data_set] = convert_all
    return convert_all


def fetch_all_recordio(path: str) -> None:
    for data_set, convert_all in _CONVERTERS.items():
        must_mkdirs(os.path.join(path, data_set))
        convert_all(os.path.join(path, data_set))
