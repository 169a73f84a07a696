"""What programs took from `distutils`, which Python 3.12 dropped."""

from __future__ import annotations

import functools
import os
import shutil
from types import ModuleType

_TRUTHS = {
    **dict.fromkeys(("1", "on", "t", "true", "y", "yes"), 1),
    **dict.fromkeys(("0", "off", "f", "false", "n", "no"), 0),
}


def strtobool(val: str) -> int:
    if val.lower() not in _TRUTHS:
        raise ValueError(f"{val!r} is neither true nor false")
    return _TRUTHS[val.lower()]


_NAMES = {
    "dir_util": {"mkpath": functools.partial(os.makedirs, exist_ok=True)},
    "spawn": {"find_executable": lambda name, path=None: shutil.which(name, path=path)},
    "util": {"strtobool": strtobool},
}
DISTUTILS = {"distutils": ModuleType("distutils")}
for _part, _names in _NAMES.items():
    _module = DISTUTILS[f"distutils.{_part}"] = ModuleType(f"distutils.{_part}")
    vars(_module).update(_names)  # type: ignore[call-overload]
    setattr(DISTUTILS["distutils"], _part, _module)
