"""Ctrl-C at any line of training is not swallowed, and leaves a whole number of steps."""

import gc
import os
import random
import re
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from paddle_compat import swig_paddle as api
from paddle_compat.base.interrupts import HeldInterrupt
from paddle_compat.config.builder import reset_ambient
from paddle_compat.training import jobs
from support import training, v2_models
from support.trainer_project import run_here, saved_values
from support.v2_models import new_network  # noqa: F401

MOMENTS = int(os.environ.get("PADDLE_COMPAT_FUZZ", "300")) // 3
BATCHES = [[1, 2, 3], [4, 5, 6], [7, 8, 9], [1, 5, 9], [2, 4, 8]]


class CtrlC:
    """Sends SIGINT when the given number of lines has run."""

    def __init__(self, line=-1):
        self.line, self.lines = line, 0

    def _trace(self, frame, event, argument):
        self.lines += 1
        if self.lines == self.line:
            signal.raise_signal(signal.SIGINT)
        return self._trace

    def during(self, work, *args):
        previous = sys.gettrace()
        gc.disable()  # Other tests' garbage would add lines to some runs.
        sys.settrace(self._trace)
        try:
            return work(*args)
        finally:
            sys.settrace(previous)
            gc.enable()


def interrupted_runs(start):
    """`start()` gives the work and its subject. Yields each subject after its interruption."""
    start()[0]()  # The first run also fills caches.
    (counter := CtrlC()).during(start()[0])
    for line in random.Random(0).sample(range(1, counter.lines), min(MOMENTS, counter.lines - 1)):
        work, subject = start()
        with pytest.raises(KeyboardInterrupt):
            CtrlC(line).during(work)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        yield subject


def values_of(machine):
    return np.concatenate([*training.values_of(machine).values()]).tolist()


def test_v2():
    def start(steps=None):
        reset_ambient()
        model = v2_models.classifier()
        trainer = v2_models.trainer_for(model)
        batches = list(v2_models.batches())[:steps]
        return (lambda: trainer.train(lambda: batches, 1, lambda event: None)), (model, trainer)

    def values(model):
        return np.concatenate([model.parameters["w"], model.parameters["b"]]).tolist()

    whole = [values(start()[1][0])]
    for steps in range(1, 5):
        work, (model, _) = start(steps)
        work()
        whole.append(values(model))
    seen = set()
    for model, trainer in interrupted_runs(start):
        seen.add(done := whole.index(values(model)))
        if rest := list(v2_models.batches())[done:]:
            trainer.train(rest.copy)
        assert values(model) == whole[-1]
    assert len(seen) >= 4


def test_trainer():
    config = training.classifier(dropout=0.2, learning_method=training.h.AdamOptimizer())
    batches = [training.batch_of(ids) for ids in BATCHES]

    def steps(trainer, batches):
        for args in batches:
            trainer.trainOneDataBatch(3, args)

    def start():
        machine = training.machine_of(config)
        trainer = api.Trainer.create(config, machine)
        return (lambda: steps(trainer, batches)), (machine, trainer)

    machine, trainer = start()[1]
    whole = [values_of(machine)]
    for args in batches:
        steps(trainer, [args])
        whole.append(values_of(machine))
    for machine, trainer in interrupted_runs(start):
        steps(trainer, batches[whole.index(values_of(machine)) :])
        assert values_of(machine) == whole[-1]


def test_an_updater_and_a_programs_own_loop():
    config = training.classifier(learning_method=training.h.MomentumOptimizer(0.5))
    batches = [training.batch_of(ids) for ids in BATCHES]

    def start(steps=None):
        machine, out = training.machine_of(config), api.Arguments.createArguments(0)
        updater = api.ParameterUpdater.createLocalUpdater(config.opt_config)
        updater.init(machine)

        def work():
            for args in batches[:steps]:
                machine.forward(args, out, updater.startBatch(3))
                machine.backward()
                updater.finishBatch(out.sum())

        return work, machine

    whole = []
    for work, machine in map(start, range(len(batches) + 1)):
        work()
        whole.append(values_of(machine))
    assert all(values_of(machine) in whole for machine in interrupted_runs(start))


def test_the_command(train, monkeypatch):
    common = ["--config=config.py", "--num_passes=2", "--config_args=batch=12"]
    job = jobs.train

    def run(ctrl_c, folder):
        with monkeypatch.context() as patch:
            patch.setattr(jobs, "train", lambda *args: ctrl_c.during(job, *args))
            return run_here(monkeypatch, *common, f"--save_dir={folder}")

    run(CtrlC(), "whole")
    run(counter := CtrlC(), "whole-again")
    resumed = 0
    for line in random.Random(0).sample(range(1, counter.lines), MOMENTS // 8):
        try:
            status, log = run(ctrl_c := CtrlC(line), line)
        except KeyboardInterrupt:  # Training had not begun, or was over.
            assert len(list(Path(str(line)).glob("*"))) in (0, 2)
            continue
        assert status == (128 + signal.SIGINT if ctrl_c.lines >= line else 0)
        if resume := re.findall(r"--init_model_path=\S+", log):
            train(*common, f"--save_dir={line}", *resume)
            resumed += 1
        training.assert_same(saved_values(f"{line}/pass-00001"), saved_values("whole/pass-00001"))
    assert resumed


def test_an_interrupt_in_a_finalizer_is_not_lost():
    class Doomed:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt), HeldInterrupt() as held:
        held.let_through(lambda: Doomed() and None)


def test_pressing_again_later_breaks_through(monkeypatch):
    reached = []
    with pytest.raises(KeyboardInterrupt), HeldInterrupt():
        for now in (0.0, 0.1, 5.0):
            monkeypatch.setattr(time, "monotonic", lambda now=now: now)
            signal.raise_signal(signal.SIGINT)
            reached.append(now)
    assert reached == [0.0, 0.1]
