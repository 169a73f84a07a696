"""Builds `paddle_compat._compute`, the CPU's side of the kernels in `swig/kernels`."""

from __future__ import annotations

import re
import runpy
from pathlib import Path
from typing import Any

from setuptools import Extension

from build_support import wide

# Relative to the project's root, where setuptools runs and wants its sources named from.
KERNELS = Path("swig/kernels")
COMPUTE = Path("swig/compute")
GENERATED = Path("build/generated/kernels")

_DRIVERS = {
    "MAP": "Map",
    "ROW_SUM": "RowSum",
    "ROW_MAX": "RowMax",
    "COLUMN_SUM": "ColumnSum",
    "SEGMENT_SUM": "SegmentSum",
    "TEAM": "Map",  # with one member, a team is a cell
}
_BLOCKABLE = ("MAP", "ROW_SUM", "TEAM")
# None of these changes a finite result, and NaN still spreads.
_VECTOR_FLAGS = ["-O3", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math"]


def _write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def _translation_unit(file: str, source: str, specs: list[Any]) -> str:
    """C++ that puts the kernels of one file in their drivers, and registers them."""
    cpu_file = KERNELS / "cpu" / file
    cpu_source = cpu_file.read_text(encoding="utf-8") if cpu_file.exists() else ""
    blocked = set(re.findall(r"^BLOCKED\s+(\w+)", cpu_source, re.MULTILINE))
    if strays := blocked - {spec.name for spec in specs if spec.driver in _BLOCKABLE}:
        raise ValueError(f"{cpu_file}: {sorted(strays)} are not {_BLOCKABLE} kernels of {file}")
    registrations = []
    for spec in specs:
        name = spec.name
        driver = (
            f"Blocked<blocked::{name}>" if name in blocked else f"{_DRIVERS[spec.driver]}<{name}>"
        )
        registrations.append(f'const Registered<{driver}> {name}_entry{{"{name}"}};')
    return "\n".join(
        [
            '#include "compute/drivers.h"',
            "namespace paddle_compat::compute {\nnamespace {",
            source,
            f'namespace blocked {{\n#line 1 "cpu/{file}"\n{cpu_source}\n}}',
            *registrations,
            "}\n}\n",
        ]
    )


def extension() -> Extension:
    reader = runpy.run_path("paddle_compat/devices/kernel_source.py")
    specs = list(reader["kernel_specs"](KERNELS).values())
    sources = [*wide.sources(), *sorted(COMPUTE.glob("*.cpp"))]
    for file in sorted({spec.file for spec in specs}):
        own = [spec for spec in specs if spec.file == file]
        unit = (GENERATED / file).with_suffix(".cpp")
        _write_if_changed(unit, _translation_unit(file, reader["file_source"](file, KERNELS), own))
        sources.append(unit)
    return Extension(
        "paddle_compat._compute",
        sources=[str(path) for path in sources],
        depends=[str(path) for path in [*sorted(COMPUTE.glob("*.h")), KERNELS / "prelude.h"]],
        include_dirs=["swig"],
        extra_compile_args=["-std=c++17", "-pthread", *_VECTOR_FLAGS, *wide.FLAGS],
        extra_link_args=["-pthread"],
        language="c++",
    )


def generate(package_dir: Path) -> None:
    """Copy the kernel files into the package, where the GPU back ends compile them from."""
    target = package_dir / "devices" / "kernels"
    for stale in target.glob("*.h"):
        if not (KERNELS / stale.name).exists():
            stale.unlink()
    for path in KERNELS.glob("*.h"):
        _write_if_changed(target / path.name, path.read_text(encoding="utf-8"))
