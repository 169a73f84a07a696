"""`ParameterOptimizer`: a bare learning method, for programs that write their own update loop."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from paddle_compat import constants
from paddle_compat._native import Vector
from paddle_compat.api.configs import copy_message
from paddle_compat.base.checks import whole_number
from paddle_compat.devices.slots import tensor_of
from paddle_compat.devices.tensor import Tensor
from paddle_compat.errors import RangeError, UnsupportError
from paddle_compat.training.optim.methods import Method, UpdateTarget, method_class
from paddle_compat.training.optim.schedules import Clock


def _target(method: Method, vectors: Iterable[Vector | None], config: Any) -> UpdateTarget:
    by_kind = dict(enumerate(vectors))
    config = copy_message("ParameterConfig", config)

    def buffer(kind: int) -> Tensor:
        vector = by_kind.get(kind)
        if not isinstance(vector, Vector):
            raise ValueError(
                f"parameter {config.name!r}: the optimizer needs a Vector as buffer {kind}, but "
                f"got {vector!r}; create the machine with the types of getParameterTypes()"
            )
        return tensor_of(vector)

    target = UpdateTarget(config, method.kinds, buffer)
    for tensor in (target.grad, *target.state):
        if tensor.size != target.size or tensor.device is not target.device:
            raise ValueError(
                f"parameter {config.name!r}: the value has {target.size} numbers on "
                f"{target.device.name}, but a buffer has {tensor.size} on {tensor.device.name}"
            )
    target.clear = 0
    return target


class ParameterTraverseCallback:
    """Work on a whole parameter that `needSpecialTraversal` asks for."""

    def __init__(self, method: Method) -> None:
        self._method = method

    def __call__(
        self, vecs: Iterable[Vector | None], config: Any, sparseId: int = constants.NO_SPARSE_ID
    ) -> None:
        """Do the work on `parameter.getBufs()`."""
        self._method.sweep(_target(self._method, vecs, config))


class ParameterOptimizer:
    """One learning method with its schedule.

    It does not clip, average, apply L1 or clear the gradient; `ParameterUpdater` does all that.
    """

    def __init__(self, config: Any) -> None:
        self._config = copy_message("OptimizationConfig", config)
        self._clock = Clock(self._config)
        self._method = method_class(self._config)(self._config, self._clock)
        self._height = 0
        self._parameter_config: Any = None

    @staticmethod
    def create(config: Any) -> ParameterOptimizer:
        """From an `OptimizationConfig`, or its message."""
        return ParameterOptimizer(config)

    def init(self, numRows: int, config: Any) -> None:
        """Prepare for updates of single rows, numbered below `numRows`."""
        self._height = whole_number("numRows", numRows, 0, bools=True)
        self._parameter_config = copy_message("ParameterConfig", config)
        self._method = type(self._method)(self._config, self._clock, self._height)

    def getParameterTypes(self) -> tuple[int, ...]:
        """The buffers that `update` uses, such as `PARAMETER_MOMENTUM`."""
        return (constants.PARAMETER_VALUE, constants.PARAMETER_GRADIENT, *self._method.kinds)

    def startPass(self) -> None:
        """Begin a pass. No learning method has anything to do at this point."""

    def finishPass(self) -> None:
        """Count a pass, for the schedule `pass_manual`."""
        self._clock.passes += 1

    def startBatch(self, numSamplesProcessed: int) -> None:
        """Set the learning rate for this many samples since the start of training."""
        self._clock.start_batch(
            whole_number("numSamplesProcessed", numSamplesProcessed, 0, bools=True)
        )
        if self._height:
            self._method.start_batch(self._parameter_config)

    def finishBatch(self) -> None:
        """Count a step, once every `update` of the batch is done."""
        self._method.finish_batch()
        self._clock.steps += 1

    def update(
        self, vecs: Iterable[Vector | None], conf: Any, sparseId: int = constants.NO_SPARSE_ID
    ) -> None:
        """Take a step on `parameter.getBufs()`, or on the vectors of the one row `sparseId`."""
        target = _target(self._method, vecs, conf)
        row = operator.index(sparseId)
        ids = None
        if row not in (constants.NO_SPARSE_ID, -1):
            if not self._method.takes_rows:
                raise UnsupportError(f"{self._config.learning_method} cannot update single rows")
            if row < 0 or (self._method.saved and row >= self._height):
                raise RangeError(f"sparseId {row} lies outside the {self._height} rows of init()")
            ids = np.array([row])
        self._method.step(target, target.as_one_row(ids))

    def needSpecialTraversal(self, config: Any) -> ParameterTraverseCallback | None:
        """A callback to run on the whole parameter before `finishBatch`, if one is due."""
        return ParameterTraverseCallback(self._method) if self._method.needs_sweep() else None
