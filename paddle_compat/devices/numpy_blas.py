"""Finds the BLAS that NumPy has loaded, so that native code can call it without a second copy."""

from __future__ import annotations

import ctypes
import sys
from typing import NamedTuple

import numpy as np  # noqa: F401 - loads the library that is searched below

# Each build of OpenBLAS decorates its names; the suffix marks 64-bit sizes.
_DECORATIONS = [("scipy_", "64_"), ("", "64_"), ("scipy_", ""), ("", "")]


class Blas(NamedTuple):
    """Function addresses. The two for threads are 0 unless the library is OpenBLAS."""

    sgemm: int
    wide_integers: bool
    get_threads: int
    set_threads: int


def find_blas() -> Blas | None:
    core = sys.modules.get("numpy._core._multiarray_umath") or sys.modules.get(
        "numpy.core._multiarray_umath"
    )
    if core is None or core.__file__ is None:
        return None
    # A look-up in NumPy's extension also searches the libraries that it links.
    library = ctypes.CDLL(core.__file__)

    def address(name: str) -> int:
        return ctypes.cast(getattr(library, name, None) or 0, ctypes.c_void_p).value or 0

    for prefix, suffix in _DECORATIONS:
        if sgemm := address(f"{prefix}cblas_sgemm{suffix}"):
            get_threads = address(f"{prefix}openblas_get_num_threads{suffix}")
            set_threads = address(f"{prefix}openblas_set_num_threads{suffix}")
            return Blas(sgemm, bool(suffix), get_threads, get_threads and set_threads)
    return None
