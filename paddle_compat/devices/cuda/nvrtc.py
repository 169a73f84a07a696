"""NVRTC, the compiler that NVIDIA ships as a library. It needs no toolkit and no C++ compiler."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from paddle_compat.devices.cuda.releases import library_candidates
from paddle_compat.devices.libraries import load_libraries
from paddle_compat.errors import DeviceError

VARIABLE = "PADDLE_COMPAT_NVRTC"
_NAMES = {13: "libnvrtc.so.13", 12: "libnvrtc.so.12", 11: "libnvrtc.so.11.2"}


class Nvrtc:
    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        library.nvrtcGetErrorString.restype = c_char_p
        major, minor = c_int(), c_int()
        self._call("nvrtcVersion", byref(major), byref(minor))
        self.name = f"NVRTC {major.value}.{minor.value}"
        self.identity = f"{self.name} {library._name}"
        # It opens this by name alone, which fails in a wheel's folder unless it is already loaded.
        builtins = Path(library._name).with_name(
            f"libnvrtc-builtins.so.{major.value}.{minor.value}"
        )
        if builtins.is_absolute() and builtins.exists():
            ctypes.CDLL(str(builtins))

    def knows(self, architecture: str) -> bool:
        count = c_int()
        self._call("nvrtcGetNumSupportedArchs", byref(count))
        capabilities = (c_int * count.value)()
        self._call("nvrtcGetSupportedArchs", capabilities)
        return architecture in [f"sm_{capability}" for capability in capabilities]

    def compile(self, source: str, architecture: str) -> bytes:
        """Machine code, which unlike PTX also loads in a driver of an earlier minor version."""
        program = c_void_p()
        self._call(
            "nvrtcCreateProgram", byref(program), source.encode(), b"kernel.cu", 0, None, None
        )
        try:
            options = (c_char_p * 1)(f"--gpu-architecture={architecture}".encode())
            if self._library.nvrtcCompileProgram(program, len(options), options):
                log = self._fetch("ProgramLog", program).rstrip(b"\0").decode(errors="replace")
                raise DeviceError(f"{self.name} failed for {architecture}:\n{log}")
            return self._fetch("CUBIN", program)
        finally:
            self._call("nvrtcDestroyProgram", byref(program))

    def _fetch(self, what: str, program: c_void_p) -> bytes:
        size = c_size_t()
        self._call(f"nvrtcGet{what}Size", program, byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        self._call(f"nvrtcGet{what}", program, buffer)
        return buffer.raw

    def _call(self, function: str, *arguments: Any) -> None:
        if status := getattr(self._library, function)(*arguments):
            reason = self._library.nvrtcGetErrorString(status).decode()
            raise DeviceError(f"{function} failed: {reason}")


def installed(releases: Sequence[int]) -> Iterator[Nvrtc]:
    candidates = library_candidates([_NAMES[major] for major in releases])
    return map(Nvrtc, load_libraries(ctypes.CDLL, VARIABLE, candidates))
