"""The legacy `Parameter`."""

from __future__ import annotations

import os
from collections.abc import Collection

import numpy as np

from paddle_compat._native import Vector
from paddle_compat.api.configs import ParameterConfig
from paddle_compat.config.wire import parse_message
from paddle_compat.constants import NUM_PARAMETER_TYPES
from paddle_compat.devices import get_device
from paddle_compat.devices.slots import vector_of
from paddle_compat.errors import RangeError
from paddle_compat.nn import parameter_file
from paddle_compat.nn.loading import read_content
from paddle_compat.nn.weights import Weights
from paddle_compat.training.saving import pass_folders


class Parameter:
    """One weight matrix or bias of a `GradientMachine`."""

    def __init__(self, weights: Weights, enabled_types: Collection[int] = ()) -> None:
        self._weights = weights
        self._enabled_types = () if weights.grad is None else enabled_types

    def __repr__(self) -> str:
        weights = self._weights
        rows, cols = weights.shape
        return f"<Parameter {weights.name!r} {rows}x{cols} on {weights.device.name}>"

    def __len__(self) -> int:
        return self._weights.size

    def __copy__(self) -> Parameter:
        return Parameter(self._weights, self._enabled_types)

    def __reduce__(self) -> tuple[object, ...]:
        """A deep copy or a pickle has buffers of its own, and belongs to no machine."""
        weights = self._weights
        buffers = {kind: tensor.read() for kind, tensor in weights.buffers.items()}
        place = (weights.index, weights.device.name, weights.grad is not None)
        content = (self._enabled_types, buffers, weights.pattern)
        return _rebuilt, (weights.config.SerializeToString(), *place, *content)

    def getName(self) -> str:
        """The name in the config, which is also that of its file in a pass folder."""
        return self._weights.name

    def getID(self) -> int:
        """The position among the machine's parameters."""
        return self._weights.index

    def getConfig(self) -> ParameterConfig:
        """Its size, initialisation and learning settings."""
        return ParameterConfig(self._weights.config)

    def getBuf(self, type: int) -> Vector | None:
        """The buffer of a `PARAMETER_...` type, shared and not copied; None if there is none."""
        if not 0 <= type < NUM_PARAMETER_TYPES:
            raise RangeError(f"buffer type {type} is outside 0 to {NUM_PARAMETER_TYPES - 1}")
        if type in self._weights.buffers or type in self._enabled_types:
            return vector_of(self._weights.buffer(type))
        return None

    def getBufs(self) -> list[Vector | None]:
        """`getBuf` of every type, as `ParameterOptimizer.update` takes them."""
        return [self.getBuf(kind) for kind in range(NUM_PARAMETER_TYPES)]

    def setValueUpdated(self) -> None:
        """Needs no work here: layers read the very buffer that `getBuf` gives."""

    def save(self, filename: str | os.PathLike[str]) -> bool:
        """Write the values as a parameter file, atomically. Returns True, or raises."""
        values = self._weights.value.read()
        parameter_file.require_sound(self._weights.config, values, os.fspath(filename))
        parameter_file.write(filename, values, self._weights.pattern)
        return True

    def load(self, filename: str | os.PathLike[str]) -> bool:
        """Read the values from a parameter file. Returns True, or raises and changes nothing."""
        pass_folders.warn_if_changed(filename)
        self._weights.assign(*read_content(self._weights, filename))
        return True


def _rebuilt(
    config: bytes,
    index: int,
    device: str,
    learns: bool,
    types: Collection[int],
    buffers: dict[int, np.ndarray],
    pattern: np.ndarray | None = None,
) -> Parameter:
    weights = Weights(parse_message("ParameterConfig", config), index, get_device(device), learns)
    weights.pattern = pattern
    for kind, values in buffers.items():
        weights.buffer(kind).write(values)
    return Parameter(weights, types)
