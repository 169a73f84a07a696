"""Standard error, which a long run must be able to do without."""

from __future__ import annotations

import errno
import os
import sys

# Its descriptor was closed, the reader of its pipe has ended, or its terminal has hung up.
_GONE = (errno.EBADF, errno.EPIPE, errno.EIO)


def is_open() -> bool:
    """A service may be started without standard error, and a program may close it."""
    return sys.stderr is not None and not getattr(sys.stderr, "closed", False)


def write(text: str) -> None:
    """Write at once, if there is anywhere to write to."""
    if not is_open():
        return
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError as error:
        if error.errno not in _GONE:
            raise
        # The text stays in the stream's buffer, and would fail the process at its exit.
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
