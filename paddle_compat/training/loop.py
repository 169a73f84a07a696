"""What a trainer does with each batch and each pass: step, log, test and save."""

from __future__ import annotations

import functools
import math
from typing import Any

from paddle_compat import flags
from paddle_compat._native import Arguments
from paddle_compat.api.evaluator import Evaluator
from paddle_compat.base import random_state
from paddle_compat.constants import PASS_TRAIN
from paddle_compat.nn.network import Network
from paddle_compat.training import log
from paddle_compat.training.costs import CostMeter, cost_error
from paddle_compat.training.data import Source
from paddle_compat.training.ranks import MpiRanks, Ranks
from paddle_compat.training.reports import Tally, gradient_sizes, parameter_lines
from paddle_compat.training.saving import pass_folders
from paddle_compat.training.saving.checkpoints import Checkpoints
from paddle_compat.training.saving.state_file import State
from paddle_compat.training.scoring import Scorer
from paddle_compat.training.sharing import GradientSum, meet_for_step, share_values
from paddle_compat.training.updates import Updates


class TrainingLoop:
    """`starting.start_training` makes one. With several ranks, each makes the same calls."""

    def __init__(
        self, config: Any, network: Network, ranks: Ranks, out: log.Log, checkpoints: Checkpoints
    ) -> None:
        self.config = config
        self.network = network
        self.ranks = ranks
        self.log = out
        self.updates = Updates(config.opt_config, network.weights)
        self._checkpoints = checkpoints
        self._mpi = ranks if isinstance(ranks, MpiRanks) else None
        self._sum_gradients = self._mpi and GradientSum(self._mpi, self.updates.rules)
        self._log_period = flags.get("log_period")
        self._dot_period = flags.get("dot_period")
        self._stats_period = flags.get("show_parameter_stats_period")
        self._test_period = flags.get("test_period") if config.HasField("test_data_config") else 0
        self._saving_period = flags.get("saving_period_by_batches")
        averages = config.opt_config.average_window > 0
        self._average_period = flags.get("average_test_period") if averages else 0
        self._average_scorer: Scorer | None = None
        self._costs = CostMeter(network.device, refuse_nan=self._mpi is None)
        self._evaluator = Evaluator(network)
        self._samples = 0
        self._shared_cost = 0.0
        self.pass_id: int = config.start_pass
        self.batch = 0  # Batches done in this pass.
        self.saves = 0  # Saves made within this pass.
        self.whole_pass = Tally(network)
        self.period = Tally(network)
        self.random_state: list[Any] | None = None  # What reproduces this pass's training data.
        self.stop_requested = False  # On this rank.
        self.stop_agreed = False  # On all ranks.

    @functools.cached_property
    def train_data(self) -> Source:
        return Source(self.config, self.network, self.ranks, is_train=True)

    @functools.cached_property
    def test_data(self) -> Source:
        return Source(self.config, self.network, self.ranks, is_train=False)

    def start_pass(self) -> None:
        self.collect()
        self.batch = self.saves = 0
        self.whole_pass = Tally(self.network)
        self.period = Tally(self.network)
        self.updates.start_pass()

    def train_batch(self, size: int, args: Arguments | None) -> bool:
        """Returns whether a step was taken. A rank that has ended its pass gives `args=None`."""
        updates, network = self.updates, self.network
        if updates.is_averaged:
            updates.restore()
        batch = self.batch + 1
        if size and args is not None:
            if self._average_period:
                self._score_average(size, args)
            network.steps = updates.clock.steps
            run = network.forward(args, PASS_TRAIN)
            self._costs.add(run.outputs, batch, self.pass_id)
            self._evaluator._add(run)
            network.backward(run)
            del run  # Its workspace is free for a test.
        if self._mpi:
            size = self._meet(self._mpi, size)
        if not size:
            return False
        grids = self._sum_gradients() if self._sum_gradients else None
        if self._stats_period and batch % self._stats_period == 0:
            gradients = gradient_sizes(network.weights)
            updates.step(size, grids)
            for line in parameter_lines(network.weights, gradients):
                self.log.info(log.STATS, line)
        else:
            updates.step(size, grids)
        self._samples += size
        self.batch = batch
        self._after_batch(batch)
        return True

    def _meet(self, ranks: MpiRanks, size: int) -> int:
        totals = meet_for_step(ranks, size, self._costs.take(), stop=self.stop_requested)
        if not math.isfinite(totals.cost):
            self.updates.discard_gradients()
            raise cost_error(totals.cost, self.batch + 1, self.pass_id)
        self._shared_cost += totals.cost
        self.stop_agreed = totals.stop
        return totals.samples

    def _after_batch(self, batch: int) -> None:
        if batch % self._log_period == 0:
            self.collect()
            whole, period = self.whole_pass, self.period
            self.log.info(
                log.BATCH,
                f" Batch={batch} {whole} CurrentCost={period.mean_cost:g} "
                f"Eval: {whole.evaluator} CurrentEval: {period.evaluator}",
            )
            self.period = Tally(self.network)
        elif self._dot_period and batch % self._dot_period == 0:
            self.log.dot()
        if self._average_period and batch % self._average_period == 0:
            scores = (self._average_scorer or Scorer(self.network)).total(self.ranks)
            self._average_scorer = None
            self.log.info(
                log.OTHER,
                f" Averaged parameter: cost={scores.mean_cost:g} Eval: {scores.evaluator}",
            )
        if self._test_period and batch % self._test_period == 0:
            self._test()
        if self._saving_period and batch > self._saving_period * (self.saves + 1):
            self.saves += 1
            self.updates.catch_up()
            self._test_and_announce(self._save(self.saves))

    def _score_average(self, size: int, args: Arguments) -> None:
        """Over the last log period before each report."""
        if self.batch % self._average_period >= self._average_period - self._log_period:
            self._average_scorer = self._average_scorer or Scorer(self.network)
            self.updates.apply()
            self._average_scorer.add(size, args)
            self.updates.restore()

    def check_costs(self) -> None:
        """Raise if a cost that is still on the device is NaN."""
        self._shared_cost += self._costs.take()

    def collect(self) -> None:
        """Bring the tallies up to date with the device and the other ranks."""
        self.check_costs()
        if self._samples:
            states = self.ranks.gather(self._evaluator._state())
            for tally in (self.whole_pass, self.period):
                tally.add(self._samples, self._shared_cost, states)
            self._evaluator.start()
            self._samples, self._shared_cost = 0, 0.0

    def finish_pass(self) -> None:
        while self._mpi and self.train_batch(0, None):
            pass
        if not self.batch:
            return
        self.collect()
        self.updates.restore()
        self.updates.finish_pass()
        pass_id, tally = self.pass_id, self.whole_pass
        self.log.info(
            log.PASS, f" Pass={pass_id} Batch={self.batch} {tally} Eval: {tally.evaluator}"
        )
        folder = self._save(0) if pass_id % flags.get("saving_period") == 0 else None
        self.pass_id += 1
        self.batch = self.saves = 0
        self._test_and_announce(folder)

    def start_test(self) -> Scorer:
        self.check_costs()
        if self._mpi:  # Batch norm's statistics differ from rank to rank; rank 0's are saved.
            share_values(self._mpi, [each for each in self.network.weights if each.is_static])
        self.updates.apply()
        return Scorer(self.network)

    def finish_test(self, scorer: Scorer) -> None:
        self.updates.restore()
        scores = scorer.total(self.ranks)
        if not scores.samples:
            self.log.warning("the test data has no samples")
            return
        self.log.info(
            log.TEST,
            f" Test samples={scores.samples} cost={scores.mean_cost:g} Eval: {scores.evaluator}",
        )

    def _test(self) -> None:
        # A resumed run does not repeat earlier tests, so they must leave no mark on the data.
        with random_state.preserved():
            scorer = self.start_test()
            for batch in self.test_data.read_pass():
                scorer.add(batch.size, batch.args)
            self.finish_test(scorer)

    def _test_and_announce(self, saved_folder: str | None) -> None:
        """The save comes first, so a failing test loses nothing; the log has the legacy order."""
        if self.config.HasField("test_data_config"):
            self._test()
        if saved_folder:
            self.log.info(log.SAVING, f"Saving parameters to {saved_folder}")

    def _state(self, within_pass: bool) -> State:
        position = {"pass": self.pass_id + 1, "batch": 0, "saves": 0}
        if within_pass:
            position = {"pass": self.pass_id, "batch": self.batch, "saves": self.saves}
        keeps_random = within_pass or (self.random_state and self.train_data.batches.caches)
        batch_size = self.config.opt_config.batch_size
        return {
            "position": {**position, "within_pass": within_pass, "batch_size": batch_size},
            "last_batch": f"{self.batch} of pass {self.pass_id}",
            "seed": self.network.seed,
            "random": self.random_state if keeps_random else random_state.capture(),
            "tallies": [self.whole_pass.state(), self.period.state()] if within_pass else [],
            "updates": self.updates.state(),
        }

    def _save(self, number: int) -> str:
        self.collect()
        folder = pass_folders.folder_of(self.config.save_dir, self.pass_id, number)
        if self.ranks.rank == 0:
            self._checkpoints.save(folder, self.updates, self._state(within_pass=number > 0))
            if not number and flags.get("save_only_one"):
                self._checkpoints.remove_superseded(self.pass_id)
        return folder

    def save_for_resuming(self) -> str:
        """The last thing that an interrupted run does. It takes no turn of the periodic saves."""
        folder = self._save(self.saves + 1)
        self.log.info(log.SAVING, f"Saving parameters to {folder}")
        return folder
