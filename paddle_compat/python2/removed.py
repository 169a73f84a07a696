"""What programs took from `distutils`, which Python 3.12 dropped."""

from __future__ import annotations

from types import ModuleType

_TRUTHS = {
    **dict.fromkeys(("1", "on", "t", "true", "y", "yes"), 1),
    **dict.fromkeys(("0", "off", "f", "false", "n", "no"), 0),
}


def strtobool(val: str) -> int:
    if val.lower() not in _TRUTHS:
        raise ValueError(f"{val!r} is neither true nor false")
    return _TRUTHS[val.lower()]


DISTUTILS = {name: ModuleType(name) for name in ("distutils", "distutils.util")}
vars(DISTUTILS["distutils"]).update(util=DISTUTILS["distutils.util"])
vars(DISTUTILS["distutils.util"]).update(strtobool=strtobool)
