"""`ParameterUpdater`: the optimizer of a whole `GradientMachine`."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterable
from typing import Any

from paddle_compat import constants
from paddle_compat.api.configs import copy_message
from paddle_compat.api.evaluator import Evaluator
from paddle_compat.api.machine import GradientMachine
from paddle_compat.api.parameter import Parameter
from paddle_compat.nn.weights import Weights
from paddle_compat.training.arguments import count_of
from paddle_compat.training.costs import cost_error
from paddle_compat.training.ranks import MpiRanks, Ranks, join_ranks
from paddle_compat.training.sharing import GradientSum, meet_for_step, share_network, sum_evaluators
from paddle_compat.training.updates import Updates, check_settings


class ParameterUpdater:
    """Turns a machine's gradients into new values, with all that `settings()` asked for.

    A batch is `startBatch`, the machine's `forwardBackward`, and `finishBatch`, which updates every
    parameter that is not static and clears its gradient.
    """

    def __init__(self, config: Any, ranks: Ranks) -> None:
        self._config = copy_message("OptimizationConfig", config)
        check_settings(self._config)
        self._ranks = ranks
        self._ready: Updates | None = None
        self._sum_gradients: GradientSum | None = None
        self._weights: list[Weights] = []
        self._evaluators: Iterable[Evaluator] = ()
        self._turn = threading.RLock()
        self._samples = 0
        self._batch = 0

    @staticmethod
    def createLocalUpdater(config: Any) -> ParameterUpdater:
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
    def _updates(self) -> Updates:
        if self._ready is None:
            raise RuntimeError("call init(machine) on the ParameterUpdater first")
        return self._ready

    def init(self, gm: GradientMachine) -> None:
        """Take charge of a machine's parameters. Every rank gets the values of rank 0."""
        if not isinstance(gm, GradientMachine):
            raise TypeError(f"expected a GradientMachine, but got {type(gm).__name__}")
        self._weights = gm._network.weights
        self._evaluators = gm._evaluators
        self._turn = gm._network._training_lock  # No step during another thread's backward pass.
        if isinstance(self._ranks, MpiRanks):
            share_network(self._ranks, gm._network)
        self._ready = Updates(self._config, self._weights)
        self._ready.prune_values()
        if isinstance(self._ranks, MpiRanks):
            self._sum_gradients = GradientSum(self._ranks, self._ready.rules)

    def startPass(self) -> None:
        self._updates.start_pass()
        self._batch = 0

    def startBatch(self, batchSize: int) -> int:
        """Count this rank's samples, which may be 0. Returns the pass type for `forward`."""
        if self._updates.is_averaged:
            self.restore()
        self._samples += count_of(batchSize, "batchSize")
        return constants.PASS_TRAIN

    def update(self, param: Parameter) -> None:
        """Say that a gradient is ready. As on the legacy CPU, `finishBatch` takes the step."""
        if not isinstance(param, Parameter):
            raise TypeError(f"expected a Parameter, but got {type(param).__name__}")
        index = param._weights.index
        if index >= len(self._weights) or self._weights[index] is not param._weights:
            raise ValueError(
                f"parameter {param.getName()!r} is not of the machine that init() was given"
            )

    def finishBatch(self, cost: float = 0.0) -> None:
        """Take the step. A `cost` that is not finite raises `FloatingPointError` instead."""
        with self._turn:
            self._step(float(cost), working=True)

    def _step(self, cost: float, working: bool) -> bool:
        updates = self._updates
        samples, self._samples = self._samples, 0
        if isinstance(self._ranks, MpiRanks):
            samples, cost, working_ranks, _ = meet_for_step(self._ranks, samples, cost, working)
            if not working_ranks:
                return False
        self._batch += 1
        if not math.isfinite(cost):
            updates.discard_gradients()
            raise cost_error(cost, self._batch, updates.clock.passes)
        updates.step(samples, self._sum_gradients() if self._sum_gradients else None)
        return True

    def finishPass(self) -> None:
        """End a pass. A rank that is early takes the others' remaining steps with them.

        Evaluators that were given the training batches then count those of every rank.
        """
        if self._sum_gradients:
            while self._step(0.0, working=False):
                pass
            sum_evaluators(self._ranks, list(self._evaluators))
        self._updates.finish_pass()

    def catchUpWith(self) -> None:
        """Apply the regularization that sparse and periodic updates have put off."""
        self._updates.catch_up()

    def apply(self) -> None:
        """Catch up and, with model averaging, switch to the averaged values."""
        self._updates.apply()

    def restore(self) -> None:
        """Switch back to the trained values."""
        self._updates.restore()

    def getParametersRemote(self, fullSize: bool = False, apply: bool = False) -> None:
        """Every rank always has all the values, so there is nothing to fetch."""
