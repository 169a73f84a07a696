"""Builds the doubles of the CUDA driver, cuBLAS and NVRTC in `tests/doubles`, and uses them.

python tests/support/cuda_double.py COMMAND...    runs a command with the double as its GPU
python tests/support/cuda_double.py --pycuda      prints the path of a PyCUDA wheel, built here
"""

import ctypes
import fcntl
import functools
import hashlib
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

MODEL = "CUDA driver double"
PYCUDA = "pycuda==2026.1"
SOURCES = Path(__file__).parents[1] / "doubles"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "paddle_compat-tests")


def has_real_card():
    """TEST_CUDA_DOUBLE=1 hides a card behind the double, and 0 keeps the double away."""
    is_there = any(map(os.path.exists, ["/dev/nvidiactl", "/dev/dxg"]))
    return is_there and os.environ.get("TEST_CUDA_DOUBLE") != "1"


@functools.cache
def toolkit():
    """The folder of the CUDA toolkit, or None."""
    nvcc = shutil.which("nvcc")
    folders = [os.environ.get("CUDA_HOME"), nvcc and Path(nvcc).resolve().parents[1]]
    for folder in filter(None, [*folders, "/usr/local/cuda"]):
        if Path(folder, "include", "cuda.h").exists():
            return Path(folder)
    return None


@contextmanager
def _locked(name):
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _unsupported_functions():
    """C for the whole driver API, since PyCUDA does not load if a symbol is missing."""
    include = toolkit() / "include"
    profiler = include / "cudaProfiler.h"
    header = profiler if profiler.exists() else include / "cuda.h"
    text = subprocess.check_output(["gcc", "-E", f"-I{include}", header], text=True)
    names = sorted(set(re.findall(r"\b(cu[A-Z]\w*)\s*\(", text)))
    return "".join(f"__attribute__((weak)) int {name}(void) {{ return 801; }}\n" for name in names)


def _build(folder):
    def run(*command):
        subprocess.run(command, cwd=folder, check=True)

    shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
    (folder / "unsupported.c").write_text(_unsupported_functions())
    run("gcc", "-fPIC", "-c", "unsupported.c")
    link = ["g++", "-std=c++17", "-Wall", "-Wextra", "-shared", "-fPIC", "-pthread"]
    link += ["-isystem", toolkit() / "include"]
    driver = ["driver.cpp", "graphs.cpp", "memory.cpp", "unsupported.o"]
    run(*link, "-O1", *driver, "-ldl", "-Wl,-soname,libcuda.so.1", "-o", "libcuda.so.1")
    run(*link, f'-DNVCC="{folder}/nvcc"', "nvrtc.cpp", "-o", "libnvrtc.so")
    run(*link, "-O3", "cublas.cpp", "libcuda.so.1", "-o", "libcublas.so")
    shutil.copy(folder / "libcuda.so.1", folder / "libcuda.so")
    # The version names this build, and so keys the cache of compiled kernels.
    (folder / "nvcc").write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && exec echo {folder.name}\n'
        f'exec env -u LD_PRELOAD python3 -IS "{folder}/nvcc.py" "$@"\n'
    )
    (folder / "nvcc").chmod(0o755)


@functools.cache
def build():
    """The folder that holds the doubles, built once for each state of their sources."""
    digest = hashlib.sha256(str(toolkit().resolve()).encode())
    for path in [Path(__file__), *sorted(SOURCES.glob("*.*"))]:
        digest.update(path.read_bytes())
    folder = CACHE / f"cuda-double-{digest.hexdigest()[:16]}"
    with _locked("cuda-double"):
        if not (folder / "nvcc").exists():
            _build(folder)
    return folder


def tool_variables():
    return {
        "PADDLE_COMPAT_NVRTC": str(build() / "libnvrtc.so"),
        "PADDLE_COMPAT_CUBLAS": str(build() / "libcublas.so"),
    }


def library_path():
    """The LD_LIBRARY_PATH under which a new process takes the double for its driver."""
    return os.pathsep.join(filter(None, [str(build()), os.environ.get("LD_LIBRARY_PATH")]))


@functools.cache
def activate():
    """Load the double into this process and return it; None with a card or without a toolkit."""
    if has_real_card() or not toolkit() or os.environ.get("TEST_CUDA_DOUBLE") == "0":
        return None
    os.environ.update(tool_variables())
    return ctypes.CDLL(str(build() / "libcuda.so.1"))


def pycuda_wheel():
    """Build PyCUDA against the double's symbols, which takes minutes, and keep the wheel."""
    name = f"{PYCUDA}-{sys.implementation.cache_tag}-{toolkit().resolve().name}".replace("==", "-")
    wheels = CACHE / name
    with _locked("pycuda"):
        if not any(wheels.glob("*.whl")):
            variables = {
                "PATH": os.pathsep.join([str(toolkit() / "bin"), os.environ["PATH"]]),
                "LIBRARY_PATH": str(build()),
                **dict.fromkeys(["CFLAGS", "CXXFLAGS"], "-O1 -g0"),
            }
            no_curand = "--config-settings=--global-option=--conf:CUDA_ENABLE_CURAND=False"
            # pip's own cache would offer a wheel that was built for another toolkit.
            command = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-cache-dir"]
            subprocess.run(
                [*command, "-w", wheels, no_curand, PYCUDA],
                env=os.environ | variables,
                stdout=sys.stderr,
                check=True,
            )
    return next(wheels.glob("*.whl"))


def main(arguments):
    if not arguments:
        sys.exit(__doc__)
    if not toolkit():
        sys.exit("the CUDA toolkit was not found; set CUDA_HOME")
    if arguments == ["--pycuda"]:
        print(pycuda_wheel())
        return
    variables = {"LD_LIBRARY_PATH": library_path(), "PADDLE_COMPAT_DEVICE": "cuda"}
    os.execvpe(arguments[0], arguments, os.environ | tool_variables() | variables)


if __name__ == "__main__":
    main(sys.argv[1:])
