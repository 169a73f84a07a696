"""The jobs of `paddle-compat train`. Each returns an exit status."""

from __future__ import annotations

import contextlib
import functools
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from paddle_compat import flags
from paddle_compat.base import random_state, stderr
from paddle_compat.base.interrupts import HeldInterrupt
from paddle_compat.devices import get_device
from paddle_compat.feeding.provider.batches import Batch
from paddle_compat.feeding.provider.file_list import read_file_list
from paddle_compat.nn.gradient_check import check_gradients, row_costs
from paddle_compat.nn.network import Network
from paddle_compat.nn.signals import Signal
from paddle_compat.progress import progress_bar
from paddle_compat.training import log
from paddle_compat.training.data import ConfigData
from paddle_compat.training.loop import TrainingLoop
from paddle_compat.training.ranks import Ranks
from paddle_compat.training.saving import pass_folders
from paddle_compat.training.saving.checkpoints import load_checked
from paddle_compat.training.scoring import Scorer, write_features, write_predictions
from paddle_compat.training.starting import start_training
from paddle_compat.training.stopping import Stopper

_WARM_UP_BATCHES = 10
_TIMED_BATCHES = 100
_GRADIENT_TOLERANCE = 0.01
_WAIT_SECONDS = 1


@contextlib.contextmanager
def _bar_for_pass(loop: TrainingLoop) -> Iterator[Any]:
    if loop.ranks.rank or not (stderr.is_open() and sys.stderr.isatty()):
        yield None
        return
    total = loop.train_data.batches.length
    title = f"pass {loop.step.pass_id}"
    with progress_bar(
        desc=title, total=total, initial=loop.step.batch, unit="batch", leave=False
    ) as bar:
        loop.log.bar = bar
        try:
            yield bar
        finally:
            loop.log.bar = None


def _train_pass(loop: TrainingLoop, stopper: Stopper) -> None:
    batches = loop.train_data.read_pass(loop.step.pass_id, skip=loop.step.batch)
    with contextlib.closing(batches), _bar_for_pass(loop) as bar:
        for batch in stopper.until_stopped(batches):
            loop.train_share(batch)
            if bar is not None:
                bar.update()


def train(config: Any, ranks: Ranks, start_pass_given: bool) -> int:
    passes = range(config.start_pass, config.start_pass + flags.get("num_passes"))
    with HeldInterrupt() as held:  # Or a Ctrl-C that fell into a finalizer would be lost.
        loop = held.let_through(_set_up, config, ranks, passes, start_pass_given)
        status = held.let_through(_train_passes, loop, passes)
        del loop  # Its own finalizers too run in here.
    return status


def _set_up(config: Any, ranks: Ranks, passes: range, start_pass_given: bool) -> TrainingLoop:
    network = Network(config.model_config, get_device())
    loop = start_training(config, network, ranks, passes, start_pass_given)
    loop.may_prefetch = True
    loop.draws.before_set_up()
    # A source that is wrong should not cost a pass of training.
    data = loop.train_data
    if config.HasField("test_data_config"):
        with random_state.preserved():
            _ = loop.test_data
    loop.draws.catch_up(data, loop.step.pass_id)
    return loop


def _train_passes(loop: TrainingLoop, passes: range) -> int:
    stopper = Stopper(loop.step)
    with stopper.listening(), contextlib.closing(loop):
        while loop.step.pass_id < passes.stop:
            if not loop.step.batch:
                loop.start_pass()
            loop.draws.start_pass(loop.step.pass_id)
            _train_pass(loop, stopper)
            if stopper.should_stop:
                folder = loop.save_for_resuming()
                loop.log.warning(
                    f"Stopped after batch {loop.step.batch} of pass {loop.step.pass_id}. "
                    f"To go on, repeat the command with --init_model_path={shlex.quote(folder)}"
                )
                return 128 + stopper.signal_number
            if not loop.step.batch:
                raise ValueError(f"the training data has no samples in pass {loop.step.pass_id}")
            loop.finish_pass(ranks_share_data=True)
    return 128 + stopper.signal_number if loop.step.stop_requested else 0


def _saved_passes(config: Any, out: log.Log) -> Iterator[tuple[int, str]]:
    if flags.get("test_pass") < 0:
        raise ValueError("--job=test needs --init_model_path, --model_list or --test_pass")
    passes = range(flags.get("test_pass"), flags.get("num_passes"))
    pass_ids = [pass_id for pass_id in passes if pass_id % flags.get("saving_period") == 0]
    if not pass_ids:
        raise ValueError(
            f"no saved pass lies from --test_pass={passes.start} up to --num_passes={passes.stop}"
        )
    for pass_id in pass_ids:
        folder = pass_folders.folder_of(config.save_dir, pass_id)
        if flags.get("test_wait") and not pass_folders.is_complete(folder):
            out.info(log.OTHER, f"Waiting for parameters of pass {pass_id}")
            while not pass_folders.is_complete(folder):
                time.sleep(_WAIT_SECONDS)
        yield pass_id, pass_folders.require_complete(folder)


def _models(config: Any, out: log.Log) -> Iterator[tuple[int, str]]:
    if listing := flags.get("model_list"):
        if not (folders := read_file_list(Path(listing))):
            raise ValueError(f"the model list {listing} names no folder")
        return enumerate(folders)
    if config.init_model_path:
        return enumerate([config.init_model_path])
    return _saved_passes(config, out)


@contextlib.contextmanager
def _output_writers(ranks: Ranks) -> Iterator[list[Callable[[list[Signal]], None]]]:
    """Those of `--predict_output_dir` and `--feat_file`. Each rank writes its own rows."""
    many = ranks.size > 1
    suffix = f"rank-{ranks.rank if many else flags.get('trainer_id'):05}"
    writers: list[Callable[[list[Signal]], None]] = []
    with contextlib.ExitStack() as files:
        if folder := flags.get("predict_output_dir"):
            os.makedirs(folder, exist_ok=True)
            text = files.enter_context(open(os.path.join(folder, suffix), "w"))
            writers.append(functools.partial(write_predictions, text))
        if path := flags.get("feat_file"):
            binary = files.enter_context(open(f"{path}.{suffix}" if many else path, "ab"))
            writers.append(functools.partial(write_features, binary))
        yield writers


def test(config: Any, ranks: Ranks) -> int:
    out = log.Log(ranks.rank)
    for evaluator in config.model_config.evaluators:
        if evaluator.result_file and ranks.size > 1:
            evaluator.result_file += f".rank-{ranks.rank:05}"
    network = Network(config.model_config, get_device(), trainable=False)
    data = ConfigData(config, network, ranks, is_train=False, shuffle=False)
    scorer = Scorer(network)  # One for all models, so that each adds to the generated text.
    writers = None
    with contextlib.ExitStack() as files:
        for pass_id, folder in _models(config, out):
            load_checked(network, folder, out)
            if writers is None:  # Only now, so that a wrong model keeps the last run's results.
                writers = files.enter_context(_output_writers(ranks))
            scorer.restart()
            for number, batch in enumerate(data.read_pass(), 1):
                scorer.add(batch.size, batch.args, batch.total_size)
                for write in writers if batch.size else ():
                    write(network.last_run.outputs)
                if number % flags.get("log_period") == 0:
                    out.info(log.TEST_BATCH, f" Batch={number} {scorer.total(ranks)}")
            scores = scorer.total(ranks)
            if not scores.samples:
                raise ValueError("the test data has no samples")
            out.info(log.TEST_PASS, f" Pass={pass_id} {scores} Eval: {scores.evaluator}")
    return 0


def _first_batch(config: Any, ranks: Ranks) -> tuple[TrainingLoop, Batch, Iterator[Batch]]:
    loop = start_training(config, Network(config.model_config, get_device()), ranks)
    batches = loop.train_data.read_pass()
    if (batch := next(batches, None)) is None:
        raise ValueError("the training data has no samples")
    return loop, batch, batches


def time_batches(config: Any, ranks: Ranks) -> int:
    """Time `--test_period` steps on one batch or, with `--feed_data`, on fresh ones."""
    count = flags.get("test_period") or _TIMED_BATCHES
    with flags.overridden(test_period=0, saving_period_by_batches=0):
        loop, batch, batches = _first_batch(config, ranks)
    loop.log.info(log.OTHER, "Burning time...")
    for _ in range(_WARM_UP_BATCHES):
        loop.train_batch(batch.size, batch.args)
    loop.network.device.synchronize()
    loop.log.info(log.OTHER, "Burning time end.")
    seconds: dict[str, list[float]] = {"GetData": [], "FwdBwd": []}
    for _ in range(count):
        if flags.get("feed_data"):
            began = time.perf_counter()
            if (fresh := next(batches, None)) is None:
                break
            batch = fresh
            seconds["GetData"].append(time.perf_counter() - began)
        began = time.perf_counter()
        loop.train_batch(batch.size, batch.args)
        loop.network.device.synchronize()
        seconds["FwdBwd"].append(time.perf_counter() - began)
    loop.step.check_costs()
    for name, times in seconds.items():
        if times:
            total = sum(times)
            spans = {
                "total": total,
                "avg": total / len(times),
                "max": max(times),
                "min": min(times),
            }
            figures = "".join(f" {key}={1000 * span:<10g}" for key, span in spans.items())
            loop.log.info(log.TIMING, f"Stat={name:<30}{figures} count={len(times)}")
    return 0


def check_gradient(config: Any) -> int:
    """Compare each parameter's gradient on the first batch with finite differences."""
    loop, batch, _ = _first_batch(config, Ranks())
    loop.log.info(log.OTHER, f"original cost={row_costs(loop.network, batch.args).sum():g}")
    wrong = []
    for check in check_gradients(loop.network, batch.args):
        agrees = check.error <= _GRADIENT_TOLERANCE
        figures = {
            "step": check.step,
            "cost1": check.costs[0],
            "cost2": check.costs[1],
            "true_delta": check.numeric * check.step,
            "analytic_delta": check.analytic * check.step,
        }
        fields = " ".join(f"{key}={figure:<12g}" for key, figure in figures.items())
        mark = "" if agrees else " ***"
        loop.log.info(log.OTHER, f"{check.parameter:<19} {fields} diff={check.error:g}{mark}")
        if not agrees:
            wrong.append(check.parameter)
    if wrong:
        raise ArithmeticError(f"the gradient check fails for {', '.join(wrong)}")
    return 0
