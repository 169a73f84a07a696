"""Saves that a kill or a full disk cannot leave half done."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import glob
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
_NAME_CHARACTERS = 48  # Of the target's name, in a scratch name: that one must fit in 255 bytes.


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        if not path.is_dir():  # Some file systems cannot sync a folder.
            raise
    finally:
        os.close(descriptor)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _remove_if_abandoned(scratch: Path) -> None:
    """Its writer holds a lock on it. A process id would not tell: containers reuse them."""
    with contextlib.suppress(OSError):
        descriptor = os.open(scratch, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            _remove(scratch)
        finally:
            os.close(descriptor)


def _create_file(path: Path) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)


def _create_folder(path: Path) -> int:
    path.mkdir()
    return os.open(path, os.O_RDONLY)


@contextlib.contextmanager
def _staging(target: Path, create: Callable[[Path], int]) -> Iterator[tuple[Path, int]]:
    """A hidden file or folder beside `target`, and its descriptor. It is gone afterwards.

    What killed processes left there is removed first.
    """
    prefix = f".{target.name[:_NAME_CHARACTERS]}.partial-"
    try:
        for stale in target.parent.glob(glob.escape(prefix) + "*"):
            _remove_if_abandoned(stale)
        while True:
            scratch = target.with_name(prefix + os.urandom(8).hex())
            descriptor = create(scratch)
            try:
                with contextlib.suppress(OSError):  # Where nothing locks, nothing is tidied.
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
                if scratch.exists():  # Another writer may have tidied it up before the lock.
                    yield scratch, descriptor
                    return
            finally:
                os.close(descriptor)
                _remove(scratch)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, f"cannot save {target}: {error.strerror}") from error


@contextlib.contextmanager
def new_file(
    path: str | os.PathLike[str], mode: int | None = None, durable: bool = True
) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` unless the block raises.

    It has the permissions `mode`, or else those of the file that it replaces. A `durable` file is
    on the disk when the block ends. A pipe or a device cannot be replaced, and is written to.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {os.fspath(path)}: its directory was not found")
    with _staging(target, _create_file) as (scratch, descriptor):
        with open(os.dup(descriptor), "wb") as file:
            if mode is not None:
                scratch.chmod(mode)
            elif target.exists():
                shutil.copymode(target, scratch)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(scratch, target)
        if durable:
            _sync(target.parent)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two paths in one step, where the system can."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    if renameat2 is None:
        return False
    return renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0


def _take_over(earlier: Path, folder: Path) -> None:
    """Keep what the user had put beside the earlier model."""
    for entry in list(earlier.iterdir()):
        successor = folder / entry.name
        if not os.path.lexists(successor):
            entry.rename(successor)
        elif entry.is_dir() and not entry.is_symlink() and successor.is_dir():
            _take_over(entry, successor)


def _replace_folder(scratch: Path, target: Path) -> None:
    """The earlier folder has the user's files, so it never takes a name that is tidied up."""
    aside = target.with_name(f"{target.name}.earlier-{os.urandom(4).hex()}")
    scratch.rename(aside)
    if not _exchange(aside, target):
        aside.rename(scratch)
        # Killed between these two renames, this leaves the earlier model whole, as `aside`.
        target.rename(aside)
        try:
            scratch.rename(target)
        except BaseException:
            aside.rename(target)
            raise
    _take_over(aside, target)
    _remove(aside)


@contextlib.contextmanager
def new_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A folder to fill, which takes the place of `path` once it is complete."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_dir():
        raise NotADirectoryError(f"cannot save {path}: a file of that name is in the way")
    target.parent.mkdir(parents=True, exist_ok=True)
    with _staging(target, _create_folder) as (scratch, _):
        if target.exists():
            scratch.chmod(target.stat().st_mode | stat.S_IRWXU)
        yield scratch
        for entry in (*scratch.rglob("*"), scratch):
            _sync(entry)
            if entry.is_file() and (earlier := target / entry.relative_to(scratch)).is_file():
                shutil.copymode(earlier, entry)
        if target.exists():
            _replace_folder(scratch, target)
        else:
            scratch.rename(target)
        _sync(target.parent)
