"""Compiles each file of `swig/compute/wide` twice: for AVX2, and for AVX-512."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from build_support.files import write_if_changed
from build_support.switches import EMULATE_AVX512

# Relative to the project's root, where setuptools runs and wants its sources named from.
WIDE = Path("swig/compute/wide")
GENERATED = Path("build/generated/wide")


class VectorSet(NamedTuple):
    name: str  # after the `k` of its member of `enum InstructionSet`
    lanes: int
    features: str


_AVX2 = "avx2,fma"
_AVX512 = _AVX2 if EMULATE_AVX512 else f"{_AVX2},avx512f,avx512vl,avx512dq,avx512bw"
_SETS = (VectorSet("Avx2", 8, _AVX2), VectorSet("Avx512", 16, _AVX512))
FLAGS = ["-DEMULATE_AVX512", "-Wno-psabi"] if EMULATE_AVX512 else []

# The target is set by a pragma and not by a flag. The standard library's inline functions, and the
# code that runs on import, then stay fit for every processor.
_UNIT = """\
// The sources' digest, which makes this file change with them: {digest}
#if defined(__x86_64__)
#include "compute/wide/routines.h"
#define WIDE_LANES {lanes}
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("{features}"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("{features}")
#endif
namespace paddle_compat::compute::{space} {{
#include "compute/wide/vectors.h"
#include "compute/wide/{file}"
}}
#if defined(__clang__)
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif
namespace paddle_compat::compute::{space} {{
{registrations}
}}
#endif
"""


def _text_with_headers(path: Path) -> str:
    text = path.read_text(encoding="utf-8")
    headers = re.findall(r'^#include "((?:compute/wide|kernels)/\w+\.h)"', text, re.MULTILINE)
    return text + "".join(_text_with_headers(Path("swig", header)) for header in headers)


def _translation_unit(path: Path, vectors: VectorSet) -> str:
    text = "".join(map(_text_with_headers, [WIDE / "routines.h", WIDE / "vectors.h", path]))
    registrations = [
        f'const RegisteredRoutine<{name}> {name}_entry{{"{name}", k{vectors.name}}};'
        for name in re.findall(r"^ROUTINE (\w+)", text, re.MULTILINE)
    ]
    if "void own_product(" in text:
        registrations.append(f"const bool gemm_entry = (own_gemm[k{vectors.name}] = own_product);")
    return _UNIT.format(
        digest=hashlib.sha256(text.encode()).hexdigest(),
        lanes=vectors.lanes,
        features=vectors.features,
        space=vectors.name.lower(),
        file=path.name,
        registrations="\n".join(registrations),
    )


def sources() -> list[Path]:
    units = []
    for path in sorted(WIDE.glob("*.cpp")):
        for vectors in _SETS:
            unit = GENERATED / f"{path.stem}_{vectors.name.lower()}.cpp"
            write_if_changed(unit, _translation_unit(path, vectors))
            units.append(unit)
    return units
