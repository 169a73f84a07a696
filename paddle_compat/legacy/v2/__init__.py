"""`paddle.v2`: a thin front end over the config language, the converter and `GradientMachine`."""

from __future__ import annotations

import importlib
import os
from typing import Any

from paddle_compat import flags
from paddle_compat.legacy import logs

_MODULES = (
    *("activation", "attr", "data_type", "evaluator", "layer", "networks", "op", "pooling"),
    *("data_feeder", "event", "inference", "optimizer", "parameters", "topology", "trainer"),
    *("config_base", "dataset", "image", "minibatch", "plot", "reader"),
)
_FUNCTIONS = {"infer": "inference", "batch": "minibatch"}
_FLAG_PREFIX = "PADDLE_INIT_"

__all__ = ["init"]
__all__ += [*_FUNCTIONS, *_MODULES]

logs.let_info_through()


def init(**options: object) -> None:
    """Set flags, as in `init(use_gpu=False)`. A variable `PADDLE_INIT_NAME` sets one too."""
    from_environment = {
        name.removeprefix(_FLAG_PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(_FLAG_PREFIX)
    }
    chosen = {**from_environment, **options}
    flags.initPaddle(*(f"--{name}={value}" for name, value in chosen.items()))


def __getattr__(name: str) -> Any:
    # On first use: the data sets and the image code are not for every program.
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _FUNCTIONS:
        return getattr(__getattr__(_FUNCTIONS[name]), name)
    if name in ("fluid", "master"):
        return importlib.import_module(f"paddle.v2.{name}")  # their names raise UnsupportError
    raise AttributeError(f"module 'paddle.v2' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
