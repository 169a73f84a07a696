"""The legacy `Evaluator`: all the evaluators of a config as one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from paddle_compat.nn.evaluators import EVALUATORS, Metric
from paddle_compat.nn.network import Network
from paddle_compat.nn.run import Run


class Evaluator:
    """Made by `GradientMachine.makeEvaluator` and fed by `GradientMachine.eval`.

    Its sums stay on the device until a value is asked for. `repr` gives the form used in logs.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._metrics: list[Metric] = [
            EVALUATORS[config.type](config, network.device) for config in network.config.evaluators
        ]
        self._is_empty = True
        self._has_unshared_training = False
        self._own_state: list[np.ndarray] | None = None  # Set while other ranks count too.

    def __repr__(self) -> str:
        return "".join(f"{metric.report()} " for metric in self._metrics)

    def start(self) -> None:
        """Forget every batch so far."""
        for metric in self._metrics:
            metric.reset()
        self._is_empty, self._has_unshared_training, self._own_state = True, False, None

    def finish(self) -> None:
        """Needs no work here: values can be asked for at any time."""

    def getNames(self) -> list[str]:
        return [name for metric in self._metrics for name in metric.names()]

    def getValue(self, name: str) -> float:
        for metric in self._metrics:
            if name in metric.names():
                return metric.values()[name]
        raise RuntimeError(f"no evaluator value {name!r}; there are: {', '.join(self.getNames())}")

    def _add(self, run: Run) -> None:
        if run.device is not self._network.device:
            raise ValueError("this evaluator was made by a machine on another device")
        self._forget_other_ranks()
        self._is_empty = False
        self._has_unshared_training |= run.training
        for metric in self._metrics:
            try:
                metric.add(run, [self._network.signal(run, name) for name in metric.input_names])
            except ValueError as error:
                raise ValueError(f"evaluator {metric.name!r}: {error}") from None

    def _state(self) -> list[np.ndarray]:
        """All that was added so far, as one float64 array for each evaluator."""
        return [metric.state() for metric in self._metrics]

    def _add_state(self, state: Sequence[np.ndarray]) -> None:
        """Count also what another evaluator of this config has seen."""
        for metric, part in zip(self._metrics, state, strict=True):
            metric.add_state(np.asarray(part, np.float64))

    def _count_other_ranks(self, states: Sequence[Sequence[np.ndarray]]) -> None:
        """Include their sums until the next batch, so that none is ever passed on twice."""
        self._forget_other_ranks()
        self._own_state, self._has_unshared_training = self._state(), False
        for state in states:
            self._add_state(state)

    def _forget_other_ranks(self) -> None:
        if (own_state := self._own_state) is not None:
            self._own_state = None
            for metric in self._metrics:
                metric.reset()
            self._add_state(own_state)
