"""What `trainer.SGD` tells an event handler. `gm` is the trainer's `GradientMachine`."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from paddle_compat.api.evaluator import Evaluator
from paddle_compat.api.machine import GradientMachine

__all__ = [
    "BeginIteration",
    "BeginPass",
    "EndForwardBackward",
    "EndIteration",
    "EndPass",
    "TestResult",
    "WithMetric",
]

# A function, where the evaluator is only to be run if its values are asked for.
_Metrics = Evaluator | Callable[[], Evaluator]


class _Event:
    def __repr__(self) -> str:
        shown = [name for name in ("pass_id", "batch_id", "cost") if hasattr(self, name)]
        fields = ", ".join(f"{name}={getattr(self, name)}" for name in shown)
        return f"{type(self).__name__}({fields})"


class WithMetric(_Event):
    def __init__(self, evaluator: _Metrics) -> None:
        self._evaluator = evaluator

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The value of each of the network's evaluators, by name."""
        source = self._evaluator
        evaluator = source if isinstance(source, Evaluator) else source()
        self._evaluator = evaluator  # lets go of the batch
        return {name: evaluator.getValue(name) for name in evaluator.getNames()}


class TestResult(WithMetric):
    """What `SGD.test` returns. `cost` is the mean over the samples."""

    def __init__(self, evaluator: _Metrics, cost: float) -> None:
        super().__init__(evaluator)
        self.cost = cost


class BeginPass(_Event):
    def __init__(self, pass_id: int) -> None:
        self.pass_id = pass_id


class EndPass(WithMetric):
    """Its metrics are over the whole pass."""

    def __init__(self, pass_id: int, evaluator: _Metrics, gm: GradientMachine) -> None:
        super().__init__(evaluator)
        self.pass_id = pass_id
        self.gm = gm


class BeginIteration(_Event):
    def __init__(self, pass_id: int, batch_id: int) -> None:
        self.pass_id = pass_id
        self.batch_id = batch_id


class EndForwardBackward(_Event):
    """The gradients are ready, and the parameters have not changed yet."""

    def __init__(self, pass_id: int, batch_id: int, gm: GradientMachine) -> None:
        self.pass_id = pass_id
        self.batch_id = batch_id
        self.gm = gm


class EndIteration(WithMetric):
    """The parameters have been updated. `cost` is the mean over the batch."""

    def __init__(
        self,
        pass_id: int,
        batch_id: int,
        cost: float | Callable[[], float],
        evaluator: _Metrics,
        gm: GradientMachine,
    ) -> None:
        super().__init__(evaluator)
        self.pass_id = pass_id
        self.batch_id = batch_id
        self.gm = gm
        vars(self)["_read_cost" if callable(cost) else "cost"] = cost

    @cached_property
    def cost(self) -> float:
        """On a GPU it is read only now, since that has to wait for the step."""
        cost: float = vars(self)["_read_cost"]()
        del vars(self)["_read_cost"]  # lets go of the batch
        return cost
