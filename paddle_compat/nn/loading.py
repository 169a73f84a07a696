"""Loads parameters from files: all of them, or none."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence

import numpy as np

from paddle_compat import flags
from paddle_compat.base.text import printable
from paddle_compat.nn import parameter_file
from paddle_compat.nn.weights import Weights

_log = logging.getLogger("paddle_compat")


def read_content(weights: Weights, path: str | os.PathLike[str]) -> parameter_file.Content:
    """What a file holds, or what `--load_missing_parameter_strategy` puts in place of no file."""
    try:
        return parameter_file.read_for(weights.config, path)
    except FileNotFoundError:
        strategy = flags.get("load_missing_parameter_strategy")
        if strategy not in ("rand", "zero"):
            raise FileNotFoundError(
                f"parameter {weights.name!r} ({weights.size} values) is missing: "
                f"the file {os.fspath(path)} was not found"
            ) from None
    filling = "random" if strategy == "rand" else "zero"
    _log.warning("%s is missing; set to %s", printable(os.fspath(path)), filling)
    values = weights.random_values() if strategy == "rand" else np.zeros(weights.size, np.float32)
    return values, None


def load_folder(parameters: Sequence[Weights], folder: str | os.PathLike[str]) -> None:
    if not os.path.isdir(folder):
        raise FileNotFoundError(f"the model directory {os.fspath(folder)} was not found")
    loaded = [read_content(each, parameter_file.path_in(folder, each.name)) for each in parameters]
    for weights, content in zip(parameters, loaded, strict=True):
        weights.assign(*content)
