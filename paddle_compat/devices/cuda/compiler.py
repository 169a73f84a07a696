"""Compiling with nvcc, through a cache on disk that many processes can share."""

from __future__ import annotations

import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from paddle_compat.base import cache
from paddle_compat.errors import DeviceError

_DIGEST_BYTES = hashlib.sha256().digest_size


def toolkit_folders() -> list[Path]:
    named = [os.environ.get(variable) for variable in ("CUDA_HOME", "CUDA_PATH")]
    return [Path(folder) for folder in [*named, "/usr/local/cuda"] if folder]


def find_nvcc() -> str:
    if chosen := os.environ.get("PADDLE_COMPAT_NVCC"):
        candidates = [chosen]
    else:
        candidates = ["nvcc", *(str(folder / "bin" / "nvcc") for folder in toolkit_folders())]
    for candidate in candidates:
        if path := shutil.which(candidate):
            return os.path.abspath(path)
    raise DeviceError(
        f"nvcc, which compiles the kernels, was not found as {' or '.join(candidates)}; "
        "install the CUDA toolkit, and put its bin folder on PATH"
    )


def cubin(source: str, architecture: str) -> bytes:
    nvcc = find_nvcc()
    key = hashlib.sha256("\0".join([_version(nvcc), architecture, source]).encode()).hexdigest()
    path = cache.cache_folder() / "cubins-1" / f"{key}.cubin"
    image = _read_entry(path)
    if image is None:
        image = compile_cubin(nvcc, source, architecture)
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
