"""The progress bars of training and of downloads."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any

from paddle_compat.base import stderr


def progress_bar(**options: Any) -> Any:
    """A `tqdm` bar on standard error."""
    from tqdm import tqdm

    with contextlib.suppress(AttributeError, OSError, ValueError):
        # A terminal whose size was never set, as under `docker -t`, says 0, and tqdm draws nothing.
        if 0 in os.get_terminal_size(sys.stderr.fileno()):
            options |= {"ncols": 80, "nrows": 24}
    if not stderr.is_open():
        options["disable"] = True
    return tqdm(**options)
