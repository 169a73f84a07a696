"""All that happens to one parameter in a step: pruning, the method, regularizing, averaging."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from paddle_compat.devices.tensor import Tensor
from paddle_compat.errors import UnsupportError
from paddle_compat.nn.weights import Weights
from paddle_compat.training.optim.averaging import SUM_KINDS, Average
from paddle_compat.training.optim.methods import Grid, Method, UpdateTarget, method_class
from paddle_compat.training.optim.regularizers import (
    PeriodicRegularizer,
    Regularizer,
    RowRegularizer,
)
from paddle_compat.training.optim.schedules import Clock, single
from paddle_compat.training.state import State, attributes_of, set_attributes


def _is_regularized(config: Any) -> bool:
    return bool(config.decay_rate > 0 or config.decay_rate_l1 > 0)


def _updates_rows(weights: Weights, optimization: Any) -> bool:
    config = weights.config
    if not weights.is_sparse_update:
        return False
    if not method_class(optimization).takes_rows:
        obstacle = optimization.learning_method
    elif _is_regularized(config) and config.momentum:
        obstacle = "momentum together with L1 or L2"
    else:
        return True
    # The legacy trainer did the same on a GPU, and died on the CPU.
    warnings.warn(
        f"parameter {config.name!r} asks for sparse_update, which is not defined for {obstacle}: "
        "every row is updated in every step",
        stacklevel=2,
    )
    return False


def _regularizer_class(config: Any, sparse: bool) -> type[Regularizer] | None:
    if not _is_regularized(config):
        return None
    if config.num_batches_regularization > 1:
        chosen: type[Regularizer] = PeriodicRegularizer
        reason = "num_batches_regularization"
    elif config.decay_rate_l1 > 0 or sparse:
        chosen = RowRegularizer if sparse else Regularizer
        reason = "L1 regularization"
    else:
        return None
    if config.momentum:
        raise UnsupportError(
            f"parameter {config.name!r} has momentum {config.momentum:g}, "
            f"which cannot be combined with {reason}"
        )
    return chosen


def _pruned_share(config: Any) -> float | None:
    ratios = []
    for hook in config.update_hooks:
        if hook.type != "pruning":
            raise UnsupportError(
                f"parameter {config.name!r}: update hook {hook.type!r} is not supported"
            )
        if not 0 <= hook.sparsity_ratio <= 1:
            raise ValueError(
                f"parameter {config.name!r}: sparsity_ratio should lie between 0 and 1, "
                f"but is {hook.sparsity_ratio}"
            )
        ratios.append(single(hook.sparsity_ratio))
    return max(ratios, default=None)


def check_attributes(config: Any) -> None:
    """Raise if a `ParameterConfig` asks for an update that cannot be done."""
    _regularizer_class(config, sparse=False)
    _pruned_share(config)


def _pruning_mask(weights: Weights) -> Tensor | None:
    """Ones for the values of greatest magnitude, and zeros for the share that is pruned."""
    if (share := _pruned_share(weights.config)) is None:
        return None
    kept = int(single(weights.size * single(1 - share)))
    order = np.argsort(-np.abs(weights.value.read().ravel()), kind="stable")
    mask = np.zeros(weights.size, np.float32)
    mask[order[:kept]] = 1
    return weights.device.from_host(mask)


class Rule:
    """Updates one parameter."""

    def __init__(self, weights: Weights, optimization: Any, clock: Clock) -> None:
        if weights.grad is None:
            raise ValueError("a machine created with CREATE_MODE_TESTING cannot be trained")
        config = weights.config
        self.weights = weights
        self.sparse = _updates_rows(weights, optimization)
        self.method: Method = method_class(optimization)(
            optimization, clock, weights.shape[0] if self.sparse else 0
        )
        self._kinds = self.method.kinds
        self.target = UpdateTarget(config, self._kinds, weights.buffer)
        self.whole = self.target.as_one_row()
        if self.sparse:
            self.whole = self.grid_of(np.arange(weights.shape[0], dtype=np.int32))
        self.method.take_over(self.target)
        for threshold in (optimization, config):  # The parameter's own has the last word.
            if threshold.gradient_clipping_threshold > 0:
                self.target.limit = threshold.gradient_clipping_threshold
        self.regularizer: Regularizer | None = None
        if regularizer_class := _regularizer_class(config, self.sparse):
            self.regularizer = regularizer_class(config, self.method, self.target, self.whole)
            self.target.decay = 0.0
        self.average: Average | None = None
        if optimization.average_window > 0:
            self.average = Average(self.target, self.whole, self.sparse, weights.buffer)
            self._kinds += SUM_KINDS
        self._mask = _pruning_mask(weights)
        extras = (weights.is_sparse_update, self.regularizer, self.average, self._mask)
        self.is_plain = not any(extras)

    def prune_values(self) -> None:
        if self._mask:
            self.target.kernels.prune_cells(*self.whole[:3], self.target.value, self._mask)

    def take_touched_rows(self) -> np.ndarray:
        """The rows of a sparse parameter that have a gradient."""
        return np.asarray(self.weights.take_touched_rows())

    def grid_of(self, ids: np.ndarray) -> Grid:
        return self.target.of_rows(ids, self.weights.shape[1])

    def step(self, grid: Grid | None = None) -> None:
        """Use up the gradient. `grid` stands in for the rows that this process touched."""
        if self.is_plain:
            self.method.step(self.target, self.whole)
        else:
            self._full_step(grid)
        self.sweep_if_due()

    def sweep_if_due(self) -> None:
        if self.method.needs_sweep():
            self.method.sweep(self.target)

    def _full_step(self, grid: Grid | None) -> None:
        if self.sparse:
            self.method.start_batch(self.weights.config)
            grid = grid or self.grid_of(self.take_touched_rows())
        else:
            grid = self.whole
            self.weights.take_touched_rows()
        if self._mask:
            self.target.kernels.prune_cells(*grid[:3], self.target.grad, self._mask)
        self.method.step(self.target, grid)
        if self.regularizer:
            self.regularizer.after_step(grid)
        if self.average:
            self.average.after_step(grid)
        if self.regularizer:
            self.regularizer.sweep()

    def finish_batch(self, window_closes: bool) -> None:
        # The order, which catches up before the batch is counted, is the legacy trainer's.
        if window_closes and self.average:
            self._apply_what_is_owed()
            self.average.close_window()
        self.method.finish_batch()
        if self.regularizer:
            self.regularizer.batches += 1
        if window_closes:
            self._mark_caught_up()
        if self.average:
            self.average.batches += 1

    def _apply_what_is_owed(self) -> None:
        for part in (self.regularizer, self.average):
            if part:
                part.catch_up()

    def _mark_caught_up(self) -> None:
        for part in (self.regularizer, self.average):
            if part:
                part.mark_caught_up()

    def catch_up(self) -> None:
        self._apply_what_is_owed()
        self._mark_caught_up()

    def discard_gradient(self) -> None:
        self.target.grad.zero()
        self.weights.take_touched_rows()

    def _tensors(self) -> dict[str, Tensor]:
        tensors = {str(kind): self.weights.buffer(kind) for kind in self._kinds}
        if self._mask:
            tensors["mask"] = self._mask
        return tensors

    def _parts(self) -> dict[str, Any]:
        parts = {"method": self.method, "regularizer": self.regularizer, "average": self.average}
        return {name: part for name, part in parts.items() if part}

    def state(self) -> State:
        state: State = {name: attributes_of(part) for name, part in self._parts().items()}
        state["buffers"] = {name: data.read().ravel() for name, data in self._tensors().items()}
        return state

    def load_state(self, state: State) -> None:
        for name, part in self._parts().items():
            set_attributes(part, state[name])
        for name, tensor in self._tensors().items():
            tensor.write(state["buffers"][name])
