"""Finding a vendor's shared library."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable, Iterator

from paddle_compat.errors import DeviceError


def load_libraries(
    loader: type[ctypes.CDLL], variable: str, names: Iterable[str]
) -> Iterator[ctypes.CDLL]:
    """Each of `names` that loads; or only the file that the environment variable names."""
    if chosen := os.environ.get(variable):
        try:
            yield loader(chosen)
        except OSError as error:
            raise DeviceError(f"{variable} names a library that does not load: {error}") from error
        return
    for name in names:
        try:
            yield loader(name)
        except OSError:
            continue
