"""Keeps two live runs from saving into one folder."""

from __future__ import annotations

import fcntl
import os
import tempfile
import weakref
from pathlib import Path


def require_writable(folder: str) -> None:
    """Raise unless files can be made in `folder`, or it can be made. It leaves nothing behind."""
    path = Path(folder).absolute()
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    try:
        os.rmdir(tempfile.mkdtemp(prefix=".", dir=nearest))
    except OSError as error:
        raise OSError(error.errno, f"cannot save in {folder}: {error.strerror}") from None


class FolderLock:
    """A lock on a folder, for as long as this object lives. A killed run leaves none behind."""

    def __init__(self, folder: str) -> None:
        descriptor = os.open(folder, os.O_RDONLY)
        self.close = weakref.finalize(self, os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RuntimeError(
                f"another run is saving into {folder}: stop it, or give this one another --save_dir"
            ) from None
        except OSError:
            pass  # Some network file systems cannot lock a folder.

    @staticmethod
    def on(folder: str) -> FolderLock:
        """The trainers of one process share a lock: a program may use several in turn."""
        os.makedirs(folder, exist_ok=True)
        status = os.stat(folder)
        key = (status.st_dev, status.st_ino)
        lock = _held[key] = _held.get(key) or FolderLock(folder)
        return lock


_held = weakref.WeakValueDictionary[tuple[int, int], FolderLock]()


def _forget_in_child() -> None:
    """A worker that outlives its run must not keep the folder locked."""
    for lock in list(_held.values()):
        lock.close()
    _held.clear()


os.register_at_fork(after_in_child=_forget_in_child)
