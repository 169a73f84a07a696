"""Compiling with NVRTC, or else nvcc, through a cache on disk that many processes can share."""

from __future__ import annotations

import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from paddle_compat.base import cache
from paddle_compat.devices.cuda import nvrtc
from paddle_compat.devices.cuda.releases import ALL, advice, toolkit_folders
from paddle_compat.errors import DeviceError

_NVCC_VARIABLE = "PADDLE_COMPAT_NVCC"
_DIGEST_BYTES = hashlib.sha256().digest_size


class Nvcc:
    name = "nvcc"

    def __init__(self, path: str, releases: Sequence[int]) -> None:
        self._path = path
        self._releases = releases
        self.identity = _version(path)

    def compile(self, source: str, architecture: str) -> bytes:
        try:
            return compile_cubin(self._path, source, architecture)
        except DeviceError as error:
            # Usually the toolkit is too new for the card, or lacks a C++ compiler that it accepts.
            raise DeviceError(f"{error}To do without nvcc, {advice(self._releases)}") from error


def find_compiler(architecture: str, releases: Sequence[int] = ALL) -> nvrtc.Nvrtc | Nvcc:
    """An NVRTC of one of `releases` that knows the card, or else nvcc. A variable can name one."""
    problem = "NVRTC, which compiles the kernels, was not found"
    chosen = os.environ.get(_NVCC_VARIABLE)
    if not chosen:
        for library in nvrtc.installed(releases):
            if library.knows(architecture):
                return library
            problem = f"{library.name} cannot compile for {architecture}"
    in_toolkits = [str(folder / "bin" / "nvcc") for folder in toolkit_folders()]
    for candidate in [chosen] if chosen else ["nvcc", *in_toolkits]:
        if path := shutil.which(candidate):
            return Nvcc(os.path.abspath(path), releases)
    if chosen:
        raise DeviceError(
            f"{_NVCC_VARIABLE} names {chosen}, which is no program; unset it, or install the CUDA "
            "toolkit"
        )
    raise DeviceError(f"{problem}, and there is no nvcc; {advice(releases)}")


def cubin(source: str, architecture: str, releases: Sequence[int] = ALL) -> bytes:
    compiler = find_compiler(architecture, releases)
    key = hashlib.sha256("\0".join([compiler.identity, architecture, source]).encode()).hexdigest()
    path = cache.cache_folder() / "cubins-1" / f"{key}.cubin"
    image = _read_entry(path)
    if image is None:
        image = compiler.compile(source, architecture)
        with suppress(OSError):  # Without a cache, the next process only compiles again.
            cache.store(path, hashlib.sha256(image).digest() + image)
    return image


def compile_cubin(nvcc: str, source: str, architecture: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cu").write_text(source, encoding="utf-8")
        _run([nvcc, "--cubin", "-arch", architecture, "kernel.cu"], folder)
        return Path(folder, "kernel.cubin").read_bytes()


def _run(command: list[str], folder: str | None = None) -> str:
    try:
        result = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise DeviceError(f"{command[0]} cannot be run: {error}") from error
    if result.returncode:
        raise DeviceError(f"`{' '.join(command)}` failed:\n{result.stdout}{result.stderr}")
    return result.stdout


@functools.cache
def _version(nvcc: str) -> str:
    return _run([nvcc, "--version"])


def _read_entry(path: Path) -> bytes | None:
    """An entry is a digest and an image. The driver would crash on an image that was cut short."""
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    digest, image = entry[:_DIGEST_BYTES], entry[_DIGEST_BYTES:]
    return image if hashlib.sha256(image).digest() == digest else None
