"""`Trainer`: training with the legacy trainer's logging, testing and saving, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from paddle_compat import flags
from paddle_compat._native import Arguments
from paddle_compat.api.configs import copy_message
from paddle_compat.api.machine import GradientMachine
from paddle_compat.base.checks import whole_number
from paddle_compat.base.interrupts import HeldInterrupt, uninterrupted
from paddle_compat.constants import PASS_TEST
from paddle_compat.feeding.provider.batches import Batch
from paddle_compat.nn.outputs import ArrayOutput, as_arrays
from paddle_compat.training.data import ConfigData
from paddle_compat.training.ranks import Ranks, join_ranks
from paddle_compat.training.scoring import Scorer
from paddle_compat.training.starting import apply_flags, parse_flagged_config, start_training


def _ranks() -> Ranks:
    return Ranks() if flags.get("local") else join_ranks()


def _check_batch(size: Any, args: Any) -> int:
    if not isinstance(args, Arguments):
        raise TypeError(f"expected Arguments, but got {type(args).__name__}")
    size = whole_number("batchSize", size, 0, bools=True)
    if not size and args.getSlotNum() and args.getBatchSize():
        raise ValueError(f"batchSize is 0, but the batch has {args.getBatchSize()} rows")
    return size


class Trainer:
    """Trains a machine under the flags of `initPaddle`; with `--local=0`, over MPI ranks."""

    def __init__(self, config: Any, model: GradientMachine | None = None) -> None:
        config = copy_message("TrainerConfig", config)
        apply_flags(config)
        if model is None:
            model = GradientMachine.createFromConfigProto(config.model_config)
        elif not isinstance(model, GradientMachine):
            raise TypeError(f"expected a GradientMachine, but got {type(model).__name__}")
        self._machine = model
        self._loop = start_training(config, model._network, _ranks())
        self._turn = self._loop.step.turn
        self._scorer: Scorer | None = None
        self._batches: Iterator[Batch] | None = None

    @staticmethod
    def create(config: Any, model: GradientMachine | None = None) -> Trainer:
        """A trainer for `model`, or for a new machine made from the `TrainerConfig`.

        Values come from `--init_model_path` or `--start_pass`. Without those, each parameter that
        is still all zeros is drawn at random.
        """
        return Trainer(config, model)

    @staticmethod
    def createByCommandLine() -> Trainer:
        """A trainer for the config that `--config` names."""
        return Trainer(parse_flagged_config(_ranks()))

    def startTrain(self) -> None:
        """Begin training. The config's data is read from its start again."""
        self._batches = None

    def finishTrain(self) -> None:
        """Wait for the device, and raise if a cost that it still held is not finite."""
        self._loop.step.check_costs()
        self._loop.close()
        self._machine.finish()

    def startTrainPass(self) -> None:
        """Begin a pass: the figures of the log start from zero."""
        self._batches = None
        with HeldInterrupt(), self._turn:
            self._loop.check_save_dir()
            self._loop.start_pass()

    def finishTrainPass(self) -> None:
        """Log the pass, test it if the config has test data, and save it under `--save_dir`."""
        self._batches = None
        with HeldInterrupt(), self._turn:
            self._loop.finish_pass()

    def trainOneDataBatch(self, batchSize: int, args: Arguments) -> None:
        """One step. `batchSize` counts samples for the log and the schedule."""
        with HeldInterrupt(), self._turn:
            self._loop.train_batch(_check_batch(batchSize, args), args)

    def _data(self, size: int) -> ConfigData:
        data = self._loop.train_data
        data.batches.batch_size = size
        return data

    def _next_batch(self, size: int) -> Batch | None:
        whole_number("batchSize", size, 1, bools=True)
        draws, pass_id = self._loop.draws, self._loop.step.pass_id
        if self._loop.opened_train_data is None:
            draws.open_for_program(lambda: self._data(size), pass_id)
        data = self._data(size)
        if self._batches is None:
            draws.start_pass(pass_id)
            self._batches = data.read_pass(pass_id)
        return next(self._batches, None)

    def trainOneBatch(self, batchSize: int) -> bool:
        """One step on the config's training data. Returns False when the pass has no more."""
        with HeldInterrupt(), self._turn:
            if (batch := self._next_batch(batchSize)) is None:
                return False
            self._loop.train_share(batch)
        return True

    @uninterrupted
    def forwardOneBatch(self, batchSize: int) -> bool:
        """Like `trainOneBatch`, but it only runs forward."""
        if (batch := self._next_batch(batchSize)) is None:
            return False
        self._loop.network.forward(batch.args, PASS_TEST)
        return True

    @uninterrupted
    def startTestPeriod(self) -> None:
        """Switch to the averaged values, if the config averages, until `finishTestPeriod`."""
        self._scorer = self._loop.start_test()

    def _testing(self) -> Scorer:
        if self._scorer is None:
            raise RuntimeError("call startTestPeriod() first")
        return self._scorer

    def testOneDataBatch(self, batchSize: int, args: Arguments) -> None:
        """Add a batch of `batchSize` samples to the test that `startTestPeriod` began."""
        with HeldInterrupt(), self._turn:
            self._testing().add(_check_batch(batchSize, args), args)

    @uninterrupted
    def finishTestPeriod(self) -> None:
        """Log the test's cost and evaluators, and switch back to the trained values."""
        self._loop.finish_test(self._testing())
        self._scorer = None

    def getForwardOutput(self) -> list[ArrayOutput]:
        """For each output layer of the last batch, arrays under "value", "id" and "prob"."""
        return [as_arrays(signal) for signal in self._loop.network.last_run.outputs]

    def getLayerOutput(self, layerName: str) -> Arguments:
        """A copy of what any layer gave for the last batch, as one slot."""
        return self._machine.getLayerOutput(layerName)
