"""The updates of all of a network's parameters, in one process."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from paddle_compat.devices.cpu import CPU
from paddle_compat.devices.plans import Repeated
from paddle_compat.errors import UnsupportError
from paddle_compat.nn.weights import Weights
from paddle_compat.training.optim.averaging import AveragingWindow
from paddle_compat.training.optim.methods import CARRY_PERIOD, Grid, method_class
from paddle_compat.training.optim.rule import Rule
from paddle_compat.training.optim.schedules import Clock
from paddle_compat.training.state import State, attributes_of, set_attributes


class TrainAlgorithm:
    """The values of `OptimizationConfig.algorithm`. `OWLQN` is not supported."""

    SGD = "sgd"
    AsyncSGD = "async_sgd"
    OWLQN = "owlqn"

    @staticmethod
    def isValid(algo: str) -> bool:
        """Whether `algo` is one of the three names."""
        return algo in (TrainAlgorithm.SGD, TrainAlgorithm.AsyncSGD, TrainAlgorithm.OWLQN)


def check_settings(config: Any) -> None:
    """Raise if an `OptimizationConfig` asks for something that cannot be done."""
    if config.algorithm not in (TrainAlgorithm.SGD, TrainAlgorithm.AsyncSGD):
        raise UnsupportError(f"algorithm {config.algorithm!r} is not supported; use 'sgd'")
    for name in ("num_batches_per_send_parameter", "num_batches_per_get_parameter"):
        if getattr(config, name) > 1:
            raise UnsupportError(
                f"{name}={getattr(config, name)} is not supported: every batch is one shared step"
            )
    method_class(config)(config, Clock(config))


class Updates:
    def __init__(self, config: Any, weights: Sequence[Weights]) -> None:
        check_settings(config)
        self._method_name: str = config.learning_method
        self.clock = Clock(config)
        self._window = AveragingWindow(config) if config.average_window > 0 else None
        self.rules = [Rule(each, config, self.clock) for each in weights if not each.is_static]
        self._plain_rules = [rule for rule in self.rules if rule.is_plain]
        self._repeated = Repeated(weights[0].device if weights else CPU)
        self._counting_rules = [rule for rule in self.rules if not rule.is_plain]
        self._averages = [rule.average for rule in self.rules if rule.average]
        self.is_averaged = False

    def prune_values(self) -> None:
        for rule in self.rules:
            rule.prune_values()

    def start_pass(self) -> None:
        self.restore()
        for rule in self.rules:
            if rule.regularizer:
                rule.regularizer.start_pass()

    def step(self, samples: int, grids: Mapping[Rule, Grid] | None = None) -> None:
        """Use up the gradients of a batch. `grids` gives the rows that any rank touched."""
        self.start_step(samples)
        if self.is_steady:
            self._repeated(self.launch_plain_rules)
        else:
            self.launch_plain_rules()
        self.finish_step(grids)

    @property
    def is_steady(self) -> bool:
        """Whether a plan may replay `launch_plain_rules`. Some methods' first step is special."""
        return self.clock.steps > 0

    def start_step(self, samples: int) -> None:
        if self.is_averaged:
            self.restore()
        self.clock.start_batch(self.clock.samples + samples)

    def launch_plain_rules(self) -> None:
        for rule in self._plain_rules:
            rule.method.step(rule.target, rule.whole)

    def finish_step(self, grids: Mapping[Rule, Grid] | None = None) -> None:
        for rule in self._plain_rules:
            rule.sweep_if_due()
        if self._counting_rules:
            for rule in self._counting_rules:
                rule.step(grids.get(rule) if grids else None)
            self._finish_batch()
        self.clock.steps += 1

    def _finish_batch(self) -> None:
        window = self._window
        closes = window is not None and window.advance()
        if window and window.steps % CARRY_PERIOD == 0:
            for average in self._averages:
                average.carry()
        for rule in self._counting_rules:
            rule.finish_batch(closes)
        if window and closes:
            window.close()

    def discard_gradients(self) -> None:
        for rule in self.rules:
            rule.discard_gradient()

    def finish_pass(self) -> None:
        self.catch_up()
        self.clock.passes += 1
        if self._window:
            self._window.finish_pass()

    def catch_up(self) -> None:
        for rule in self._counting_rules:
            rule.catch_up()

    def apply(self) -> None:
        """Make the values those to test or save: caught up, and averaged if that was asked for."""
        self.catch_up()
        if self._window and (batches := self._window.length + self._window.previous_length):
            self.is_averaged = True
            for average in self._averages:
                average.apply(batches)

    def restore(self) -> None:
        for average in self._averages:
            average.restore()
        self.is_averaged = False

    def state(self) -> State:
        """All but the values themselves."""
        return {
            "method": self._method_name,
            "clock": attributes_of(self.clock),
            "window": attributes_of(self._window) if self._window else {},
            "parameters": {rule.weights.name: rule.state() for rule in self.rules},
        }

    def load_state(self, state: State) -> None:
        """Take a state that has the layout of `state()`."""
        set_attributes(self.clock, state["clock"])
        if self._window:
            set_attributes(self._window, state["window"])
        for rule in self.rules:
            rule.load_state(state["parameters"][rule.weights.name])
