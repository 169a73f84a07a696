"""The learning methods: each turns a gradient into one kernel launch."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from paddle_compat import constants
from paddle_compat.devices.base import Variable
from paddle_compat.devices.plans import varying
from paddle_compat.devices.tensor import INT, Tensor
from paddle_compat.errors import UnsupportError
from paddle_compat.training.optim.schedules import Clock, single

# After this many terms a float32 running sum is carried into a second one.
CARRY_PERIOD = 16384

_VELOCITY = constants.PARAMETER_MOMENTUM
_SQUARES = constants.PARAMETER_GRADIENT_SQURESUM
_SQUARES1 = constants.PARAMETER_GRADIENT_SQURESUM1
CELL_RATES = constants.PARAMETER_LEARNING_RATE


class Grid(NamedTuple):
    """The cells that a step covers: a whole parameter, or some of its rows."""

    rows: int
    cols: int
    touched: Tensor
    ids: np.ndarray | None = None  # The rows' numbers on the host; None in a dense step.


class UpdateTarget:
    """A parameter's buffers and attributes, in the form that the kernels take."""

    def __init__(
        self, config: Any, kinds: tuple[int, ...], buffer: Callable[[int], Tensor]
    ) -> None:
        self.value = buffer(constants.PARAMETER_VALUE)
        self.grad = buffer(constants.PARAMETER_GRADIENT)
        self.state = tuple(buffer(kind) for kind in kinds)
        self.device = self.value.device
        self.kernels = self.device.kernels
        self.size = self.value.size
        self.rate_scale: float = config.learning_rate
        self.momentum: float = config.momentum
        self.decay: float = config.decay_rate
        self.limit = math.inf
        self.clear = 1

    def as_one_row(self, ids: np.ndarray | None = None) -> Grid:
        return Grid(1, self.size, self.device.zeros(1, 1, INT), ids)

    def of_rows(self, ids: np.ndarray, width: int) -> Grid:
        return Grid(len(ids), width, self.device.from_host(ids), ids)

    def per_row(self, factors: np.ndarray) -> Tensor:
        return self.device.from_host(factors.astype(np.float32))


class Method:
    """One parameter's learning method. `height` is its number of rows if it is sparse, else 0."""

    kinds: ClassVar[tuple[int, ...]]  # The buffers that it keeps, in the legacy order.
    takes_rows: ClassVar[bool] = True
    saved: ClassVar[tuple[str, ...]] = ()  # The attributes that a checkpoint holds.

    def __init__(self, config: Any, clock: Clock, height: int = 0) -> None:
        self.clock = clock
        self.epsilon: float = config.ada_epsilon
        self.rho = single(config.ada_rou)

    @property
    def regularizer_rate(self) -> float:
        return self.clock.rate

    def _rate(self, target: UpdateTarget) -> float:
        return self.clock.rate * target.rate_scale

    def _rate_argument(self, target: UpdateTarget) -> float | Variable:
        """In a dense step after the first, nothing else may change: a plan replays the step."""
        return varying(self._rate, target)

    def take_over(self, target: UpdateTarget) -> None:
        """Clear what an earlier updater left in the buffers and this one would misread."""

    def start_batch(self, config: Any) -> None:
        """Called only for a sparse parameter, with its `ParameterConfig`."""

    def step(self, target: UpdateTarget, grid: Grid) -> None:
        raise NotImplementedError

    def needs_sweep(self) -> bool:
        """Whether `sweep` must run over the whole parameter before this batch ends."""
        return False

    def sweep(self, target: UpdateTarget) -> None:
        raise NotImplementedError

    def finish_batch(self) -> None:
        """May be left out for a dense parameter."""


class MomentumMethod(Method):
    kinds: ClassVar[tuple[int, ...]] = (_VELOCITY,)

    def step(self, target: UpdateTarget, grid: Grid) -> None:
        target.kernels.momentum_step(
            *grid[:3], target.value, target.grad, target.state[0], target.limit, target.clear,
            self._rate_argument(target), target.momentum, target.decay,
        )  # fmt: skip


class TorchMomentumMethod(MomentumMethod):
    """Momentum with dampening."""

    def _rate(self, target: UpdateTarget) -> float:
        return super()._rate(target) * (1 - target.momentum if self.clock.steps else 1)


class SparseMomentumMethod(MomentumMethod):
    """Momentum under which a row makes up for skipped batches when it is next touched.

    The legacy trainer rebuilt each value from two large sums that nearly cancel. This takes the
    same steps as differences, which loses no precision and leaves the second sum unused.
    """

    kinds = (_VELOCITY, constants.PARAMETER_MOMENTUM_UT, constants.PARAMETER_MOMENTUM_VT)
    saved = ("scale", "decayed", "reach", "decayed_at_step", "reach_at_step")
    _RESTART_ABOVE = 1e6

    def __init__(self, config: Any, clock: Clock, height: int = 0) -> None:
        super().__init__(config, clock)
        self._restart(height)

    def _restart(self, height: int) -> None:
        self.scale = 1.0  # Undoes the fading of the velocity.
        self.decayed = 1.0  # The running product of the decay factors.
        self.reach = 0.0  # How far a unit of drift has carried one.
        self.decayed_at_step = np.ones(height)
        self.reach_at_step = np.zeros(height)

    def take_over(self, target: UpdateTarget) -> None:
        target.state[1].zero()

    def start_batch(self, config: Any) -> None:
        if config.momentum:
            self.scale /= config.momentum
            self.decayed /= 1 + config.decay_rate * config.learning_rate * self.clock.rate
            self.reach += self.decayed / self.scale

    def step(self, target: UpdateTarget, grid: Grid) -> None:
        if grid.ids is None or not target.momentum:
            super().step(target, grid)
            return
        keeps = target.per_row(self.decayed_at_step[grid.ids] / self.decayed)
        coasts = target.per_row((self.reach - self.reach_at_step[grid.ids]) / self.decayed)
        self.decayed_at_step[grid.ids] = self.decayed
        self.reach_at_step[grid.ids] = self.reach
        target.kernels.sparse_momentum_step(
            *grid[:3], target.value, target.grad, target.state[1], keeps, coasts, target.limit,
            target.clear, self._rate(target), self.scale,
        )  # fmt: skip

    def needs_sweep(self) -> bool:
        return self.scale > self._RESTART_ABOVE

    def sweep(self, target: UpdateTarget) -> None:
        drift = target.state[1]
        target.kernels.scale_and_shift(1, target.size, drift, drift, 1 / self.scale, 0.0)

    def finish_batch(self) -> None:
        if self.needs_sweep():
            self._restart(len(self.decayed_at_step))


class AdaGradMethod(Method):
    """As in the legacy trainer, it follows no schedule."""

    kinds = (_VELOCITY, _SQUARES, _SQUARES1, CELL_RATES)

    @property
    def regularizer_rate(self) -> float:
        return self.clock.base_rate

    def step(self, target: UpdateTarget, grid: Grid) -> None:
        target.kernels.adagrad_step(
            *grid[:3], target.value, target.grad, *target.state, target.limit, target.clear,
            self.clock.base_rate * target.rate_scale, target.momentum, target.decay, self.epsilon,
        )  # fmt: skip

    def needs_sweep(self) -> bool:
        return (self.clock.steps + 1) % CARRY_PERIOD == 0

    def sweep(self, target: UpdateTarget) -> None:
        target.kernels.move_sum(1, target.size, target.state[1], target.state[2])


class DecayedAdaGradMethod(Method):
    kinds: ClassVar[tuple[int, ...]] = (_VELOCITY, _SQUARES, CELL_RATES)
    saved = ("last_step",)

    def __init__(self, config: Any, clock: Clock, height: int = 0) -> None:
        super().__init__(config, clock)
        self.last_step = np.zeros(height, np.int64)
        self._steady: Tensor | None = None

    def _fading(self, target: UpdateTarget, grid: Grid) -> Tensor:
        """A row's means fade for every batch that it skipped. Its first square has full weight."""
        if grid.ids is not None:
            now = self.clock.steps + 1
            last = self.last_step[grid.ids]
            self.last_step[grid.ids] = now
            gains = np.where(last == 0, 1.0, 1 - self.rho)
            return target.per_row(np.column_stack([self.rho ** (now - last), gains]))
        if not self.clock.steps:
            return target.per_row(np.array([[self.rho, 1.0]]))
        if self._steady is None or self._steady.device is not target.device:
            self._steady = target.per_row(np.array([[self.rho, 1 - self.rho]]))
        return self._steady

    def step(self, target: UpdateTarget, grid: Grid) -> None:
        target.kernels.decayed_adagrad_step(
            *grid[:3], target.value, target.grad, *target.state, target.limit, target.clear,
            self._rate_argument(target), target.momentum, target.decay, self.epsilon,
            self._fading(target, grid),
        )  # fmt: skip


class RmsPropMethod(DecayedAdaGradMethod):
    kinds = (_VELOCITY, _SQUARES1, _SQUARES, CELL_RATES)

    def step(self, target: UpdateTarget, grid: Grid) -> None:
        target.kernels.rmsprop_step(
            *grid[:3], target.value, target.grad, *target.state, target.limit, target.clear,
            self._rate_argument(target), target.momentum, target.decay, self.epsilon,
            self._fading(target, grid), self.rho,
        )  # fmt: skip


class AdaDeltaMethod(Method):
    kinds = (_VELOCITY, _SQUARES, _SQUARES1, CELL_RATES)
    takes_rows = False

    def step(self, target: UpdateTarget, grid: Grid) -> None:
        target.kernels.adadelta_step(
            1, target.size, target.value, target.grad, *target.state, target.limit, target.clear,
            self._rate_argument(target), target.momentum, target.decay, self.epsilon,
            self.rho,
        )  # fmt: skip


class AdamMethod(Method):
    """As in the legacy trainer, its step has no L2 term."""

    kinds = (_VELOCITY, constants.PARAMETER_SECOND_MOMENTUM)
    takes_rows = False

    def __init__(self, config: Any, clock: Clock, height: int = 0) -> None:
        super().__init__(config, clock)
        self.beta1 = single(config.adam_beta1)
        self.beta2 = single(config.adam_beta2)
        self.epsilon = config.adam_epsilon
        if not (0 <= self.beta1 < 1 and 0 <= self.beta2 <= 1):
            raise ValueError(
                f"{config.learning_method} needs 0 <= beta1 < 1 and 0 <= beta2 <= 1, "
                f"but they are {config.adam_beta1} and {config.adam_beta2}"
            )

    @property
    def regularizer_rate(self) -> float:
        return self.clock.base_rate

    def _rate(self, target: UpdateTarget) -> float:
        step = self.clock.steps + 1
        correction = math.sqrt(1 - self.beta2**step) / (1 - self.beta1**step)
        return self.clock.rate * target.rate_scale * correction

    def step(self, target: UpdateTarget, grid: Grid) -> None:
        means, squares = target.state
        target.kernels.adam_step(
            1, target.size, target.value, target.grad, means, squares, target.limit, target.clear,
            self._rate_argument(target), self.beta1, self.beta2, self.epsilon,
        )  # fmt: skip


class AdamaxMethod(AdamMethod):
    """As in the legacy trainer, it follows no schedule."""

    kinds = (_VELOCITY, constants.PARAMETER_WEIGHTED_INFINITY_NORM)

    def _rate(self, target: UpdateTarget) -> float:
        return self.clock.base_rate * target.rate_scale / (1 - self.beta1 ** (self.clock.steps + 1))

    def step(self, target: UpdateTarget, grid: Grid) -> None:
        target.kernels.adamax_step(
            1, target.size, target.value, target.grad, *target.state, target.limit, target.clear,
            self._rate_argument(target), self.beta1, self.beta2,
        )  # fmt: skip


METHODS: dict[str, type[Method]] = {
    "momentum": MomentumMethod,
    "torch_momentum": TorchMomentumMethod,
    "sparse_momentum": SparseMomentumMethod,
    "adagrad": AdaGradMethod,
    "decayed_adagrad": DecayedAdaGradMethod,
    "rmsprop": RmsPropMethod,
    "adadelta": AdaDeltaMethod,
    "adam": AdamMethod,
    "adamax": AdamaxMethod,
}


def method_class(config: Any) -> type[Method]:
    if config.learning_method not in METHODS:
        raise UnsupportError(
            f"learning_method {config.learning_method!r} is not supported; use {', '.join(METHODS)}"
        )
    return METHODS[config.learning_method]
