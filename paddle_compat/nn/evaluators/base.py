"""What all evaluators share."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from paddle_compat.devices import plans
from paddle_compat.devices.base import Device
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.run import Run
from paddle_compat.nn.running_sum import RunningSum
from paddle_compat.nn.signals import Signal

EVALUATORS: dict[str, type[Metric]] = {}


class Metric:
    """Subclass it as `class Name(Metric, types=["legacy_type"])`."""

    input_count: ClassVar[tuple[int, int]] = (2, 3)

    def __init_subclass__(cls, types: list[str] | None = None) -> None:
        EVALUATORS.update(dict.fromkeys(types or (), cls))

    def __init__(self, config: Any, device: Device) -> None:
        self.config = config
        self.device = device
        self.name: str = config.name
        self.input_names: list[str] = list(config.input_layers)
        fewest, most = self.input_count
        if not fewest <= len(self.input_names) <= most:
            count = len(self.input_names)
            raise ValueError(f"evaluator {self.name!r} has {count} inputs, not {fewest} to {most}")
        self._first_sums: RunningSum | None = None
        self.reset()

    def reset(self) -> None:
        raise NotImplementedError

    def add(self, run: Run, inputs: list[Signal]) -> None:
        raise NotImplementedError

    def finish_batch(self) -> None:
        """The host's part of adding a batch, which also follows a plan's replay of `add`."""

    def state(self) -> np.ndarray:
        """All that was added, in the form that `add_state` takes."""
        raise NotImplementedError

    def add_state(self, state: np.ndarray) -> None:
        raise NotImplementedError

    def names(self) -> list[str]:
        return [self.name]

    def values(self) -> dict[str, float]:
        raise NotImplementedError

    def report(self) -> str:
        """The form that log lines have."""
        return f"{self.name}={self.values()[self.name]:g}"


class Writer(Metric):
    """One that writes each batch out, and keeps nothing. Each process writes its own."""

    input_count = (1, 2**31)

    def reset(self) -> None:
        pass

    def state(self) -> np.ndarray:
        return np.empty(0)

    def add_state(self, state: np.ndarray) -> None:
        pass

    def names(self) -> list[str]:
        return []

    def values(self) -> dict[str, float]:
        return {}

    def report(self) -> str:
        return ""


class SummedMetric(Metric):
    """One whose whole state is a row of sums."""

    def reset(self) -> None:
        if self._first_sums is not None:
            self._first_sums.reset()
        self._sums: RunningSum | None = None
        self._added: np.ndarray | None = None

    def sums(self, count: int) -> RunningSum:
        if self._first_sums is None:
            plans.depends_on_data()  # A plan would zero the new sums in each replay.
        if self._sums is None:
            # A plan goes on adding to the same memory after a reset.
            first = self._first_sums = self._first_sums or RunningSum(self.device, count)
            self._sums = first if first.count == count else RunningSum(self.device, count)
        if self._sums is not self._first_sums:
            plans.depends_on_data()
        if self._sums.count != count:
            raise ValueError("the width of its input changed between batches")
        return self._sums

    def finish_batch(self) -> None:
        self._sums = self._sums or self._first_sums

    def state(self) -> np.ndarray:
        """Empty before the first batch."""
        if self._sums is None:
            return np.empty(0) if self._added is None else self._added
        return self._sums.read() + (0 if self._added is None else self._added)

    def add_state(self, state: np.ndarray) -> None:
        if state.size:
            self._added = state if self._added is None else self._added + state


class MeanMetric(SummedMetric):
    """A weighted mean of one score a row."""

    def add_scores(self, run: Run, scores: Tensor, weights: Tensor | None = None) -> None:
        sums = self.sums(2)
        run.kernels.sum_scores_and_weights(scores.rows, 2, sums.batch, scores, weights)
        sums.commit()

    def values(self) -> dict[str, float]:
        state = self.state()
        return {self.name: float(state[0] / state[1]) if state.size and state[1] else 0.0}
