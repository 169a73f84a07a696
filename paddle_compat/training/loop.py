"""What a trainer does with each batch and each pass: step, log, test and save."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

from paddle_compat import flags
from paddle_compat._native import Arguments
from paddle_compat.base import random_state
from paddle_compat.feeding.provider.batches import Batch
from paddle_compat.nn.metrics import Metrics
from paddle_compat.nn.network import Network
from paddle_compat.training import log
from paddle_compat.training.data import ConfigData
from paddle_compat.training.draws import ProviderDraws
from paddle_compat.training.ranks import Ranks
from paddle_compat.training.reports import Tally, gradient_sizes, parameter_lines
from paddle_compat.training.saving import pass_folders
from paddle_compat.training.saving.checkpoints import Checkpoints
from paddle_compat.training.scoring import Scorer
from paddle_compat.training.sharing import require_same_data, share_values
from paddle_compat.training.state import State
from paddle_compat.training.step import Step


class TrainingLoop:
    """`starting.start_training` makes one. With several ranks, each makes the same calls."""

    def __init__(
        self, config: Any, network: Network, ranks: Ranks, out: log.Log, checkpoints: Checkpoints
    ) -> None:
        self.config = config
        self.network = network
        self.ranks = ranks
        self.log = out
        self.step = Step(config.opt_config, network, ranks, lazy_costs=True)
        self.step.pass_id = config.start_pass
        self.updates = self.step.updates
        self.checkpoints = checkpoints
        self._log_period = flags.get("log_period")
        self._dot_period = flags.get("dot_period")
        self._stats_period = flags.get("show_parameter_stats_period")
        self._test_period = flags.get("test_period") if config.HasField("test_data_config") else 0
        self._saving_period = flags.get("saving_period_by_batches")
        averages = config.opt_config.average_window > 0
        self._average_period = flags.get("average_test_period") if averages else 0
        self._average_scorer: Scorer | None = None
        self._evaluator = Metrics(network)
        self._gradient_sizes: list[tuple[float, float]] = []
        self.saves = 0  # Saves made within this pass.
        self.whole_pass = Tally(network)
        self.period = Tally(network)
        self.draws = ProviderDraws()
        self.may_prefetch = False  # Not for a caller that chooses each batch's size.

    @functools.cached_property
    def train_data(self) -> ConfigData:
        return ConfigData(
            self.config, self.network, self.ranks, True, may_prefetch=self.may_prefetch
        )

    @property
    def opened_train_data(self) -> ConfigData | None:
        """A caller that brings its own batches has none."""
        return vars(self).get("train_data")

    @functools.cached_property
    def test_data(self) -> ConfigData:
        return ConfigData(self.config, self.network, self.ranks, is_train=False)

    def check_save_dir(self) -> None:
        """For a caller that may never save: only a folder that was asked for is made already."""
        if self.ranks.rank == 0:
            self.checkpoints.check_ahead()
            if flags.get("save_dir"):
                self.checkpoints.lock()

    def start_pass(self) -> None:
        self.collect()
        self.saves = 0
        self.whole_pass = Tally(self.network)
        self.period = Tally(self.network)
        self.step.start_pass()

    def train_share(self, batch: Batch) -> None:
        """Train on this rank's part of a batch that every rank has read."""
        self.train_batch(batch.size, batch.args, batch.total_size)

    def train_batch(self, size: int, args: Arguments | None, total: int | None = None) -> bool:
        """Returns whether a step was taken. A rank that has ended its pass gives `args=None`."""
        step, samples_before = self.step, self.updates.clock.samples
        shows_stats = self._stats_period and (step.batch + 1) % self._stats_period == 0
        if size and args is not None:
            if self._average_period:
                self._score_average(size, args)
            self.network.steps = self.updates.clock.steps  # Dropout follows it, also on resuming.
            if step.can_join_halves and not shows_stats:
                step.take_whole(args, self._evaluator, size)
                self._after_batch(step.batch)
                return True
            step.find_gradients(args, self._evaluator, is_final=True)
        stepped = step.update(size, 0.0, size > 0, self._measure_gradients if shows_stats else None)
        if total is not None:
            require_same_data(total, self.updates.clock.samples - samples_before, self.ranks)
        if not stepped:
            return False
        if shows_stats:
            for line in parameter_lines(self.network.weights, self._gradient_sizes):
                self.log.info(log.STATS, line)
        self._after_batch(step.batch)
        return True

    def _measure_gradients(self) -> None:
        self._gradient_sizes = gradient_sizes(self.network.weights)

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
        if self.step.batch % self._average_period >= self._average_period - self._log_period:
            self._average_scorer = self._average_scorer or Scorer(self.network)
            self.updates.apply()
            self._average_scorer.add(size, args)
            self.updates.restore()

    def collect(self) -> None:
        """Bring the tallies up to date with the device and the other ranks."""
        samples, cost = self.step.take_totals()
        if samples:
            states = self.ranks.gather(self._evaluator.state())
            for tally in (self.whole_pass, self.period):
                tally.add(samples, cost, states)
            self._evaluator.reset()

    def finish_pass(self, ranks_share_data: bool = False) -> None:
        while self.step.mpi and self.train_batch(0, None, 0 if ranks_share_data else None):
            pass
        if not self.step.batch:
            self.log.warning(f"pass {self.step.pass_id} has had no batch, so it is not saved")
            return
        if ranks_share_data and self.step.mpi and self.train_data.differs_between_ranks():
            self.log.warning(
                "the ranks' providers give different samples, and each rank trains on only its "
                "part of what it reads. Give every rank the same file list, with all the data"
            )
        self.collect()
        self.updates.restore()
        self.updates.finish_pass()
        pass_id, tally = self.step.pass_id, self.whole_pass
        self.log.info(
            log.PASS, f" Pass={pass_id} Batch={self.step.batch} {tally} Eval: {tally.evaluator}"
        )
        folder = self._save(0) if pass_id % flags.get("saving_period") == 0 else None
        self.step.next_pass()
        self.saves = 0
        self._test_and_announce(folder)

    def start_test(self) -> Scorer:
        self.step.check_costs()
        if self.step.mpi:  # Batch norm's statistics differ from rank to rank; rank 0's are saved.
            share_values(self.step.mpi, [each for each in self.network.weights if each.is_static])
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
        data = self.opened_train_data
        with data.batches.paused() if data else contextlib.nullcontext(), random_state.preserved():
            scorer = self.start_test()
            for batch in self.test_data.read_pass():
                scorer.add(batch.size, batch.args, batch.total_size)
            self.finish_test(scorer)

    def _test_and_announce(self, saved_folder: str | None) -> None:
        """The save comes first, so a failing test loses nothing; the log has the legacy order."""
        if self.config.HasField("test_data_config"):
            self._test()
        if saved_folder:
            self.log.info(log.SAVING, f"Saving parameters to {saved_folder}")

    def _state(self, within_pass: bool) -> State:
        pass_id, batch = self.step.pass_id, self.step.batch
        position = {"pass": pass_id + 1, "batch": 0, "saves": 0}
        if within_pass:
            position = {"pass": pass_id, "batch": batch, "saves": self.saves}
        data = self.opened_train_data
        batch_size = self.config.opt_config.batch_size
        return {
            "position": {**position, "within_pass": within_pass, "batch_size": batch_size},
            "last_batch": f"{batch} of pass {pass_id}",
            "seed": self.network.seed,
            **self.draws.state(within_pass),
            "tallies": [self.whole_pass.state(), self.period.state()] if within_pass else [],
            "updates": self.updates.state(),
            **pass_folders.network_notes(self.network.config, data.input_types if data else []),
        }

    def _save(self, number: int) -> str:
        self.collect()
        folder = pass_folders.folder_of(self.config.save_dir, self.step.pass_id, number)
        if self.ranks.rank == 0:
            self.checkpoints.save(folder, self.updates, self._state(within_pass=number > 0))
            if not number and flags.get("save_only_one"):
                self.checkpoints.remove_superseded(self.step.pass_id)
        return folder

    def save_for_resuming(self) -> str:
        """The last thing that an interrupted run does. It takes no turn of the periodic saves."""
        folder = self._save(self.saves + 1)
        self.log.info(log.SAVING, f"Saving parameters to {folder}")
        return folder

    def close(self) -> None:
        self.log.close()
        self.checkpoints.release()
