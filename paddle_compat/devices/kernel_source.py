"""Reads the kernel files, whose dialect `swig/kernels/README.md` describes.

The build runs this file on its own, so it imports nothing from the package.
"""

import functools
import re
from pathlib import Path
from typing import NamedTuple

PACKAGED_KERNELS = Path(__file__).with_name("kernels")
POINTER_TYPES = ("FLOATS", "CONST_FLOATS", "INTS", "CONST_INTS")
NUMBER_TYPES = ("float", "int", "Index", "Bits")


class KernelParameter(NamedTuple):
    type: str
    name: str


_OUT = KernelParameter("FLOATS", "out")
# What a launch passes to the driver itself, after `rows` and `cols`.
DRIVER_PARAMETERS: dict[str, tuple[KernelParameter, ...]] = {
    "MAP": (),
    "ROW_SUM": (_OUT,),
    "ROW_MAX": (_OUT,),
    "COLUMN_SUM": (_OUT,),
    "SEGMENT_SUM": (
        _OUT,
        KernelParameter("CONST_INTS", "starts"),
        KernelParameter("CONST_INTS", "targets"),
    ),
    "TEAM": (),
}

_DECLARATION = re.compile(rf"^({'|'.join(DRIVER_PARAMETERS)})\s+(\w+)\s*\(([^)]*)\)", re.MULTILINE)
_INCLUDE = re.compile(r'^#include "(\w+\.h)"[ \t]*$', re.MULTILINE)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


class KernelSpec(NamedTuple):
    name: str
    driver: str
    file: str
    parameters: tuple[KernelParameter, ...]  # those after CELL or TEAM_ROW

    @property
    def launch_parameters(self) -> tuple[KernelParameter, ...]:
        """What a launch takes after `rows` and `cols`."""
        return DRIVER_PARAMETERS[self.driver] + self.parameters


def _parse_parameters(kernel: str, driver: str, text: str) -> tuple[KernelParameter, ...]:
    first, *others = (part.split() for part in text.split(","))
    place = "TEAM_ROW" if driver == "TEAM" else "CELL"
    if first != [place]:
        raise ValueError(f"kernel {kernel}: the first parameter must be {place}")
    for words in others:
        if len(words) != 2 or words[0] not in POINTER_TYPES + NUMBER_TYPES:
            raise ValueError(f"kernel {kernel}: cannot pass a parameter `{' '.join(words)}`")
    return tuple(KernelParameter(*words) for words in others)


@functools.cache
def kernel_specs(folder: Path = PACKAGED_KERNELS) -> dict[str, KernelSpec]:
    """Every kernel, by name."""
    specs: dict[str, KernelSpec] = {}
    for path in sorted(folder.glob("*.h")):
        text = _COMMENT.sub("", path.read_text(encoding="utf-8"))
        for driver, name, parameters in _DECLARATION.findall(text):
            if name in specs:
                raise ValueError(f"kernel {name} is in both {specs[name].file} and {path.name}")
            own = _parse_parameters(name, driver, parameters)
            specs[name] = KernelSpec(name, driver, path.name, own)
    return specs


def file_source(file: str, folder: Path = PACKAGED_KERNELS) -> str:
    """The prelude and a kernel file, with each file that it includes written out once."""
    seen: set[str] = set()

    def expand(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        text = (folder / name).read_text(encoding="utf-8")
        return f'#line 1 "{name}"\n' + _INCLUDE.sub(lambda match: expand(match[1]), text)

    return expand("prelude.h") + expand(file)
