"""The one training step, of `Trainer`, `ParameterUpdater`, the train command and `paddle.v2`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from paddle_compat._native import Arguments
from paddle_compat.constants import PASS_TRAIN
from paddle_compat.nn.metrics import Metrics
from paddle_compat.nn.network import Network, Sequel
from paddle_compat.nn.run import Run
from paddle_compat.training.costs import CostMeter, cost_error
from paddle_compat.training.exchange import MessageSum, exchange_for
from paddle_compat.training.ranks import MpiRanks, Ranks
from paddle_compat.training.sharing import meet_for_step, share_network
from paddle_compat.training.updates import Updates


class Step:
    """A step has two halves: `find_gradients`, and then `update`. Hold `turn` over both.

    A caller that runs the network itself uses only the second half. Every rank makes the same
    calls of `update`, and starts from the values of rank 0.

    With `lazy_costs` a lone process leaves the costs in `costs`, and so never waits for its GPU.
    """

    def __init__(
        self, optimization: Any, network: Network, ranks: Ranks, lazy_costs: bool = False
    ) -> None:
        self.network = network
        self.turn = network._training_lock  # Threads take whole steps in turn.
        self.mpi = ranks if isinstance(ranks, MpiRanks) else None
        if self.mpi:
            share_network(self.mpi, network)
        self.updates = Updates(optimization, network.weights)
        self._exchange = self.mpi and exchange_for(self.mpi, self.updates.rules)
        self.lazy_costs = lazy_costs and not self.mpi
        self.costs = CostMeter(network.device, refuse_nan=self.lazy_costs)
        self._key = object()  # Stands for this step in a plan's key, and keeps nothing alive.
        self.pass_id = 0
        self.batch = 0  # Steps taken in this pass.
        self.own_cost = 0.0  # Of this rank in the latest step, unless costs are lazy.
        self.stop_requested = False  # On this rank.
        self.stop_agreed = False  # On all ranks.
        self._samples = 0
        self._cost = 0.0

    def start_pass(self) -> None:
        self.updates.start_pass()
        self.batch = 0

    def next_pass(self) -> None:
        self.pass_id += 1
        self.batch = 0

    def find_gradients(self, args: Arguments, metrics: Metrics, is_final: bool = False) -> Run:
        """Forward and backward over a batch, which is added to the costs and to `metrics`.

        `is_final` promises that nothing changes the gradients before `update`. They can then go to
        the other ranks during the backward pass.
        """
        if self.updates.is_averaged:
            self.updates.restore()
        exchange = self._exchange
        early = is_final and isinstance(exchange, MessageSum) and exchange.overlaps and exchange
        return self._run_batch(args, metrics, updating=False, sender=early or None)

    @property
    def can_join_halves(self) -> bool:
        """Whether nothing on the host lies between the halves, so that `take_whole` can be used."""
        return self.lazy_costs and self.network.device.is_gpu and self.updates.is_steady

    def take_whole(self, args: Arguments, metrics: Metrics, samples: int) -> None:
        """Both halves as one plan, which a GPU can launch with one call."""
        clock = self.updates.clock
        before = clock.samples, clock.rate
        self.updates.start_step(samples)
        try:
            self._run_batch(args, metrics, updating=True)
        except ValueError:  # A refused batch does not count.
            clock.samples, clock.rate = before
            raise
        self.updates.finish_step()
        self.batch += 1
        self._samples += samples

    def _run_batch(
        self, args: Arguments, metrics: Metrics, updating: bool, sender: MessageSum | None = None
    ) -> Run:
        def launch(run: Run) -> None:
            self.costs.launch(run.outputs)
            metrics.launch(run)
            if sender is None:
                self.network.backward(run)
            if updating:
                self.updates.launch_plain_rules()

        metrics.start_batch()
        sequel = Sequel((self._key, metrics.key, updating, sender is None), launch)
        try:
            run = self.network.forward(args, PASS_TRAIN, sequel)
            if sender:
                sender.before_backward()
                self.network.backward(run, sender.on_gradient)
            self.costs.finish_batch(self.batch + 1, self.pass_id)
        except BaseException:  # The next batch must not add to half of this one's gradients.
            self.updates.discard_gradients()
            raise
        metrics.finish_batch(run)
        return run

    def update(
        self,
        samples: int,
        cost: float = 0.0,
        working: bool = True,
        on_gradients: Callable[[], object] | None = None,
    ) -> bool:
        """Use up the gradients of all ranks, unless a cost is not finite.

        A rank that has no batch is not `working`. If no rank is, there is no step, and the result
        is False. `on_gradients` is called when the gradients are summed, and not yet used.
        """
        if not self.lazy_costs:
            cost = self.own_cost = cost + self.costs.take()
        if self.mpi and self._exchange:
            self._exchange.before_meeting()
            totals = meet_for_step(self.mpi, samples, cost, working, self.stop_requested)
            samples, cost, working, self.stop_agreed = totals
        if not working:
            return False
        grids = self._exchange.finish() if self._exchange else None
        if not math.isfinite(cost):
            self.updates.discard_gradients()
            raise cost_error(cost, self.batch + 1, self.pass_id)
        if on_gradients:
            on_gradients()
        self.updates.step(samples, grids)
        self.batch += 1
        self._samples += samples
        self._cost += cost
        return True

    def check_costs(self) -> None:
        """Raise if a cost that is still on the device is not finite."""
        self._cost += self.costs.take()

    def take_totals(self) -> tuple[int, float]:
        """The samples and the cost of all ranks since the last call."""
        self.check_costs()
        totals, self._samples, self._cost = (self._samples, self._cost), 0, 0.0
        return totals
