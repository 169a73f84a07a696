"""`ParameterUpdater`: the optimizer of a whole `GradientMachine`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from paddle_compat import constants
from paddle_compat.api.configs import copy_message
from paddle_compat.api.machine import GradientMachine
from paddle_compat.api.parameter import Parameter
from paddle_compat.base.checks import whole_number
from paddle_compat.base.interrupts import HeldInterrupt, uninterrupted
from paddle_compat.nn.metrics import Metrics
from paddle_compat.training.ranks import Ranks, join_ranks
from paddle_compat.training.sharing import sum_evaluators
from paddle_compat.training.step import Step
from paddle_compat.training.updates import check_settings


class ParameterUpdater:
    """Turns a machine's gradients into new values, with all that `settings()` asked for.

    A batch is `startBatch`, the machine's `forwardBackward`, and `finishBatch`, which updates every
    parameter that is not static and clears its gradient.
    """

    def __init__(self, config: Any, ranks: Ranks) -> None:
        self._config = copy_message("OptimizationConfig", config)
        check_settings(self._config)
        self._ranks = ranks
        self._ready: Step | None = None
        self._evaluators: Iterable[Metrics] = ()
        self._samples = 0

    @staticmethod
    def createLocalUpdater(config: Any) -> ParameterUpdater:
        """An updater for this process alone, from an `OptimizationConfig` or its message."""
        return ParameterUpdater(config, Ranks())

    @staticmethod
    def createRemoteUpdater(
        config: Any, passCount: int = 1, useSparseUpdater: bool = False
    ) -> ParameterUpdater:
        """An updater that adds up the gradients of all MPI ranks.

        The last two arguments set up the legacy parameter servers, and cannot change a result.
        """
        return ParameterUpdater(config, join_ranks())

    @staticmethod
    def createNewRemoteUpdater(
        config: Any, pserverSpec: str = "", useEtcd: bool = False
    ) -> ParameterUpdater:
        """Like `createRemoteUpdater`: `mpiexec` connects the ranks, so no address is used."""
        return ParameterUpdater(config, join_ranks())

    @property
    def _step(self) -> Step:
        if self._ready is None:
            raise RuntimeError("call init(machine) on the ParameterUpdater first")
        return self._ready

    def init(self, gm: GradientMachine) -> None:
        """Take charge of a machine's parameters. Every rank gets the values of rank 0."""
        if not isinstance(gm, GradientMachine):
            raise TypeError(f"expected a GradientMachine, but got {type(gm).__name__}")
        self._take_charge(gm, lazy_costs=False)

    def _take_charge(self, machine: GradientMachine, lazy_costs: bool) -> None:
        self._evaluators = machine._evaluators
        self._ready = Step(self._config, machine._network, self._ranks, lazy_costs)
        self._ready.updates.prune_values()

    @uninterrupted
    def startPass(self) -> None:
        """Begin a pass, on the trained values if `apply` had switched to the averages."""
        self._step.start_pass()

    def startBatch(self, batchSize: int) -> int:
        """Count this rank's samples, which may be 0. Returns the pass type for `forward`."""
        if self._step.updates.is_averaged:
            self.restore()
        self._samples += whole_number("batchSize", batchSize, 0, bools=True)
        return constants.PASS_TRAIN

    def update(self, param: Parameter) -> None:
        """Say that a gradient is ready. As on the legacy CPU, `finishBatch` takes the step."""
        if not isinstance(param, Parameter):
            raise TypeError(f"expected a Parameter, but got {type(param).__name__}")
        index, own = param._weights.index, self._ready.network.weights if self._ready else []
        if index >= len(own) or own[index] is not param._weights:
            raise ValueError(
                f"parameter {param.getName()!r} is not of the machine that init() was given"
            )

    def finishBatch(self, cost: float = 0.0) -> None:
        """Take the step. A `cost` that is not finite raises `FloatingPointError` instead."""
        with HeldInterrupt(), self._step.turn:
            samples, self._samples = self._samples, 0
            self._step.update(samples, float(cost))

    @uninterrupted
    def finishPass(self) -> None:
        """End a pass. A rank that is early takes the others' remaining steps with them.

        Evaluators that were given the training batches then count those of every rank.
        """
        step = self._step
        if step.mpi:
            while step.update(0, working=False):
                pass
            sum_evaluators(step.mpi, list(self._evaluators))
        step.updates.finish_pass()
        step.next_pass()

    @uninterrupted
    def catchUpWith(self) -> None:
        """Apply the regularization that sparse and periodic updates have put off."""
        self._step.updates.catch_up()

    @uninterrupted
    def apply(self) -> None:
        """Catch up and, with model averaging, switch to the averaged values."""
        self._step.updates.apply()

    @uninterrupted
    def restore(self) -> None:
        """Switch back to the trained values."""
        self._step.updates.restore()

    def getParametersRemote(self, fullSize: bool = False, apply: bool = False) -> None:
        """Every rank always has all the values, so there is nothing to fetch."""
