"""Builds `paddle_compat._native`: the slot classes and the packer, wrapped by SWIG."""

from __future__ import annotations

import importlib.util
import subprocess
import sys
from pathlib import Path

import numpy as np
from setuptools import Extension

from build_support.files import is_stale, write_if_changed

# Relative to the project's root, where setuptools runs and wants its sources named from.
SWIG = Path("swig")
GENERATED = Path("build/generated/native")
WRAPPER = GENERATED / "wrapper.cpp"


def _sources(suffix: str) -> list[Path]:
    folders = [SWIG, SWIG / "core", SWIG / "python", SWIG / "pack"]
    return [path for folder in folders for path in sorted(folder.glob(f"*{suffix}"))]


def extension() -> Extension:
    return Extension(
        "paddle_compat._native",
        sources=[str(path) for path in [WRAPPER, *_sources(".cpp")]],
        depends=[str(path) for path in _sources(".h")],
        include_dirs=[str(SWIG)],
        # A type table of its own keeps other SWIG modules from sharing this one's base class.
        define_macros=[("SWIG_TYPE_TABLE", "paddle_compat")],
        extra_compile_args=["-std=c++17", "-O3", "-isystem", np.get_include()],
        language="c++",
    )


def _swig_command() -> list[str]:
    """The package's SWIG, which is not on the path unless its environment is activated."""
    package = importlib.util.find_spec("swig")
    # Without the package, the project's own `swig` folder is found, and has no origin.
    if package and package.origin:
        return [sys.executable, "-c", "import swig; swig.swig()"]
    return ["swig"]


def run_swig() -> None:
    """Write the wrapper's source, unless it is fresh."""
    interface = GENERATED / "module.i"
    parts = [SWIG / "native.i", *sorted((SWIG / "pack").glob("*.i"))]
    includes = "".join(f'%include "{part.as_posix()}"\n' for part in parts)
    write_if_changed(interface, f'%module(package="paddle_compat") _native\n{includes}')
    if not is_stale(WRAPPER, [interface, Path(__file__), *_sources(".i"), *_sources(".h")]):
        return
    # -builtin makes the classes C types, so the Python file that SWIG also writes is not needed.
    options = ["-c++", "-python", "-builtin", "-keyword", "-interface", "_native", "-Werror"]
    paths = ["-I.", f"-I{SWIG}", "-outdir", str(GENERATED), "-o", str(WRAPPER), str(interface)]
    if subprocess.run([*_swig_command(), *options, *paths]).returncode != 0:
        WRAPPER.unlink(missing_ok=True)
        raise RuntimeError("SWIG could not wrap the interface files")
