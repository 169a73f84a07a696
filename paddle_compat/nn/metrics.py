"""All the evaluators of a network, as one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from paddle_compat.devices import plans
from paddle_compat.nn.evaluators import EVALUATORS, Metric
from paddle_compat.nn.evaluators.base import SummedMetric
from paddle_compat.nn.evaluators.validation import evaluator_configs
from paddle_compat.nn.network import Network
from paddle_compat.nn.run import Run


class Metrics:
    """The sums stay on the device until a value is asked for. `str` gives the form used in logs."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.members: list[Metric] = [
            EVALUATORS[config.type](config, network.device)
            for config in evaluator_configs(network.config)
        ]
        self.key = object()  # Stands for these sums in a plan's key, and keeps nothing alive.
        self.is_empty = True
        self.has_unshared_training = False
        self._own_state: list[np.ndarray] | None = None  # Set while other ranks count too.

    def __str__(self) -> str:
        return "".join(f"{text} " for metric in self.members if (text := metric.report()))

    def reset(self) -> None:
        for metric in self.members:
            metric.reset()
        self.is_empty, self.has_unshared_training, self._own_state = True, False, None

    def add(self, run: Run) -> None:
        if run.device is not self._network.device:
            raise ValueError("this evaluator was made by a machine on another device")
        self.start_batch()
        self.launch(run)
        self.finish_batch(run)

    def start_batch(self) -> None:
        self._forget_other_ranks()

    def launch(self, run: Run) -> None:
        """The part of `add` that a plan can replay, between `start_batch` and `finish_batch`."""
        for metric in self.members:
            if not isinstance(metric, SummedMetric):
                plans.depends_on_data()
            try:
                metric.add(run, [self._network.signal(run, name) for name in metric.input_names])
            except ValueError as error:
                raise ValueError(f"evaluator {metric.name!r}: {error}") from None

    def finish_batch(self, run: Run) -> None:
        self.is_empty = False
        self.has_unshared_training |= run.training
        for metric in self.members:
            metric.finish_batch()

    def state(self) -> list[np.ndarray]:
        """All that was added so far, as one float64 array for each evaluator."""
        return [metric.state() for metric in self.members]

    def add_state(self, state: Sequence[np.ndarray]) -> None:
        """Count also what other evaluators of this config have seen."""
        for metric, part in zip(self.members, state, strict=True):
            metric.add_state(np.asarray(part, np.float64))

    def count_other_ranks(self, states: Sequence[Sequence[np.ndarray]]) -> None:
        """Include their sums until the next batch, so that none is ever passed on twice."""
        self._forget_other_ranks()
        self._own_state, self.has_unshared_training = self.state(), False
        for state in states:
            self.add_state(state)

    def _forget_other_ranks(self) -> None:
        if (own_state := self._own_state) is not None:
            self._own_state = None
            for metric in self.members:
                metric.reset()
            self.add_state(own_state)
