"""Shared memory that has no name, so that nothing is left behind however a process ends."""

from __future__ import annotations

import ctypes
import mmap
import os
import tempfile

import numpy as np

from paddle_compat._native import Storage
from paddle_compat.feeding.errors import WorkerError

_CLOSE_ON_EXEC = 1


class Segment:
    """A mapping of the file that `descriptor` stands for. It lasts until its last view goes."""

    def __init__(self, descriptor: int) -> None:
        self._bytes = np.frombuffer(mmap.mmap(descriptor, 0), np.uint8)
        self.nbytes = self._bytes.size
        self._address = self._bytes.ctypes.data

    def storage(self, nbytes: int, owner: object) -> Storage:
        """The first `nbytes`. `owner` must hold this segment."""
        if nbytes > self.nbytes:
            raise ValueError(f"{nbytes} bytes do not fit a segment of {self.nbytes}")
        return Storage(None, self._address, 0, nbytes, owner)


def create(nbytes: int, segments_in_all: int) -> tuple[Segment, int]:
    """A new segment and its descriptor, which the caller must close."""
    descriptor = _nameless_file()
    try:
        # Claims the pages now: running out later would be a bus error, which nobody can catch.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(descriptor, 0, max(nbytes, 1))
        else:
            os.ftruncate(descriptor, max(nbytes, 1))
        return Segment(descriptor), descriptor
    except OSError as error:
        os.close(descriptor)
        raise WorkerError(
            f"there is not enough shared memory ({error.strerror}): one batch needs {nbytes} "
            f"bytes, and the workers need up to {-(-nbytes * segments_in_all >> 20)} MiB in all. "
            "Raise the memory or file size limit, or use fewer workers or smaller batches."
        ) from error


def _nameless_file() -> int:
    # A memfd counts against the memory limit, but not against a container's small /dev/shm.
    # It comes from the C library, since some builds of Python lack `os.memfd_create`.
    memfd_create = getattr(ctypes.CDLL(None, use_errno=True), "memfd_create", None)
    if memfd_create is None:
        with tempfile.TemporaryFile() as file:
            return os.dup(file.fileno())
    descriptor = memfd_create(b"paddle-compat batch", _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
