"""Saves that a kill or a full disk cannot leave half done."""

from __future__ import annotations

import contextlib
import ctypes
import glob
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
_NAME_CHARACTERS = 48  # Of the target's name, in a scratch name: that one must fit in 255 bytes.
_THIS_RUN = os.urandom(4).hex()  # Tells this process from an earlier one with the same id.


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


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return True


def _scratch_beside(target: Path) -> Path:
    """A hidden name of its own beside `target`. What killed processes left there is removed."""
    prefix = f".{target.name[:_NAME_CHARACTERS]}.partial-"
    for stale in target.parent.glob(glob.escape(prefix) + "*"):
        pid, _, run = stale.name.removeprefix(prefix).partition("-")
        is_earlier_self = pid == str(os.getpid()) and not run.startswith(_THIS_RUN)
        if is_earlier_self or (pid.isdecimal() and not _is_alive(int(pid))):
            _remove(stale)
    return target.with_name(f"{prefix}{os.getpid()}-{_THIS_RUN}{os.urandom(4).hex()}")


@contextlib.contextmanager
def _staging(target: Path) -> Iterator[Path]:
    scratch = _scratch_beside(target)
    try:
        yield scratch
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, f"cannot save {target}: {error.strerror}") from error
    finally:
        _remove(scratch)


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
    with _staging(target) as scratch:
        with open(scratch, "xb") as file:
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


def _replace_folder(scratch: Path, target: Path) -> None:
    if not _exchange(scratch, target):
        # Killed between the first two renames, this leaves the earlier model whole, as `aside`.
        aside = target.with_name(f"{target.name}.earlier-{os.getpid()}")
        target.rename(aside)
        try:
            scratch.rename(target)
        except OSError:
            aside.rename(target)
            raise
        aside.rename(scratch)
    for entry in scratch.iterdir():  # Keep what the user had put beside the earlier model.
        if not os.path.lexists(target / entry.name):
            entry.rename(target / entry.name)


@contextlib.contextmanager
def new_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A folder to fill, which takes the place of `path` once it is complete."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_dir():
        raise NotADirectoryError(f"cannot save {path}: a file of that name is in the way")
    target.parent.mkdir(parents=True, exist_ok=True)
    with _staging(target) as scratch:
        scratch.mkdir()
        if target.exists():
            scratch.chmod(target.stat().st_mode | stat.S_IRWXU)
        yield scratch
        for entry in (*scratch.rglob("*"), scratch):
            _sync(entry)
        if target.exists():
            _replace_folder(scratch, target)
        else:
            scratch.rename(target)
        _sync(target.parent)
