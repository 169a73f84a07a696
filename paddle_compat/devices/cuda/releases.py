"""Which release of CUDA suits a card, where its libraries are, and how to install them."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

# For each major release, newest first: the lowest compute capability that it still serves.
_OLDEST_CARD = {13: 75, 12: 50, 11: 35}
ALL = tuple(_OLDEST_CARD)

EXTRAS = {
    13: ("cuda-bindings==13.*", "nvidia-cuda-nvrtc==13.*", "nvidia-cublas==13.*"),
    12: ("cuda-bindings==12.*", "nvidia-cuda-nvrtc-cu12", "nvidia-cublas-cu12"),
}
"""The packages of the extras `cuda13` and `cuda12`."""


class Card(NamedTuple):
    model: str
    memory_bytes: int
    capability: int  # 61 for compute capability 6.1
    driver_version: int  # 12040 for a driver of CUDA 12.4

    @property
    def architecture(self) -> str:
        return f"sm_{self.capability}"

    @property
    def software(self) -> str:
        major, minor = divmod(self.driver_version, 1000)
        return f"CUDA {major}.{minor // 10}, {self.architecture}"

    @property
    def releases(self) -> tuple[int, ...]:
        """The major releases that the driver runs and that serve the card, newest first."""
        newest = self.driver_version // 1000
        return tuple(
            major
            for major, oldest in _OLDEST_CARD.items()
            if major <= newest and oldest <= self.capability
        )


def advice(releases: Sequence[int]) -> str:
    """What to do to get the libraries of the first of `releases` that has an extra."""
    for major in releases:
        if major in EXTRAS:
            packages = " ".join(f'"{package}"' for package in EXTRAS[major])
            return f"install the `cuda{major}` extra: pip install --upgrade {packages}"
    return "the `cuda12` extra needs NVIDIA's driver 525 or later, and a card from Pascal on"


def toolkit_folders() -> list[Path]:
    named = [os.environ.get(variable) for variable in ("CUDA_HOME", "CUDA_PATH")]
    return [Path(folder) for folder in [*named, "/usr/local/cuda"] if folder]


def library_candidates(names: Sequence[str]) -> Iterator[str]:
    """Where libraries of these file names may be, in the order in which to try them."""
    # NVIDIA's wheels first: a PyTorch that is imported later must get the copy it came with.
    wheels = importlib.util.find_spec("nvidia")
    for name in names:
        for folder in (wheels and wheels.submodule_search_locations) or ():
            yield from map(str, Path(folder).glob(f"*/lib/{name}"))
    yield from names
    for toolkit in toolkit_folders():
        yield from (str(toolkit / "lib64" / name) for name in names)
