"""The helpers that the legacy package kept beside `swig_paddle`."""

from __future__ import annotations

import os
from typing import IO

import numpy as np

from paddle_compat.feeding.provider.wrapper import DataProviderWrapperConverter
from paddle_compat.nn import parameter_file
from paddle_compat.swig_paddle import GradientMachine, initPaddle
from paddle_compat.training.saving import pass_folders

__all__ = [
    "DataProviderWrapperConverter",
    "initializePaddle",
    "loadGradientMachine",
    "loadParameterFile",
    "monkeypatches",
]

initializePaddle = initPaddle
loadGradientMachine = GradientMachine.loadFromConfigFile


def loadParameterFile(fn: str | os.PathLike[str] | IO[bytes]) -> np.ndarray:
    """The values of a parameter file, given by its path or as an open file, as a flat array."""
    if isinstance(fn, str | os.PathLike):
        pass_folders.warn_if_changed(fn)
        return parameter_file.read(fn)
    if not hasattr(fn, "read"):
        raise TypeError(f"loadParameterFile needs a path or a file, not {type(fn).__name__}")
    return parameter_file.decode(fn, f"parameter file {getattr(fn, 'name', fn)}")


def monkeypatches() -> None:
    """Needs no work here: the classes have from the start the methods that this added."""
