import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from paddle_compat.training.loop import TrainingLoop
from support.trainer_project import COMMAND, messages, saved_values
from support.training import assert_same

STATE = "training_state.zip"
SETUPS = ["method=adam", "method=rmsprop", "method=rmsprop,provider=cached"]


def signal_before_step(monkeypatch, count, number=signal.SIGTERM):
    train_batch = TrainingLoop.train_batch

    def signalled(loop, *batch):
        if loop.updates.clock.steps == count:
            monkeypatch.setattr(TrainingLoop, "train_batch", train_batch)
            signal.raise_signal(number)
        return train_batch(loop, *batch)

    monkeypatch.setattr(TrainingLoop, "train_batch", signalled)


def figures(log):
    lines = [line for line in messages(log) if line.startswith(("Pass", "Batch", "Test"))]
    return [float(x) for line in lines for x in re.findall(r"=(\S+)", line)]


@pytest.mark.parametrize("setup", SETUPS)
def test_start_pass_goes_on_exactly(train, device, setup):
    settings = f"--config_args={setup}"
    train(settings, "--num_passes=3", "--save_dir=whole")
    train(settings, "--num_passes=1", "--save_dir=parts")
    train(settings, "--num_passes=1", "--save_dir=parts", "--start_pass=1")
    named = ["--init_model_path=parts/pass-00001", "--start_pass=2"]
    train(settings, "--num_passes=1", "--save_dir=rest", *named)
    assert_same(saved_values("rest/pass-00002"), saved_values("whole/pass-00002"))


@pytest.mark.parametrize("seed", range(9))
def test_a_run_stopped_anywhere_ends_like_one_that_was_not(train, monkeypatch, seed):
    draw = random.Random(seed)
    batch = draw.choice([3, 4, 7])
    common = [f"--config_args={SETUPS[seed % 3]},batch={batch}", "--num_passes=3", "--log_period=2"]
    common += [
        f"--{name}={draw.choice([0, 2])}" for name in ("saving_period_by_batches", "test_period")
    ]
    common += [f"--saving_period={draw.choice([1, 2])}", f"--save_only_one={draw.choice([0, 1])}"]
    whole = train(*common, "--save_dir=whole")
    logs, resume = "", []
    for step in sorted(draw.sample(range(3 * -(-23 // batch)), 2)):
        number = draw.choice([signal.SIGTERM, signal.SIGINT])
        signal_before_step(monkeypatch, step, number)
        log = train(*common, "--save_dir=parts", *resume, status=128 + number)
        resume = re.findall(r"--init_model_path=\S+", log)
        logs += log
    logs += train(*common, "--save_dir=parts", *resume)
    assert_same(saved_values("parts/pass-00002"), saved_values("whole/pass-00002"))
    assert figures(logs) == pytest.approx(figures(whole), 1e-5)


@pytest.mark.parametrize("setup", SETUPS)
def test_a_periodic_save_goes_on_exactly(train, setup):
    common = [f"--config_args={setup}", "--saving_period_by_batches=2"]
    train(*common, "--num_passes=2", "--save_dir=whole")
    shutil.copytree("whole/pass-00001-001", "killed/pass-00001-001")
    log = train(*common, "--num_passes=1", "--save_dir=killed", "--start_pass=1")
    assert "Going on after batch 3 of pass 1" in log
    assert_same(saved_values("killed/pass-00001"), saved_values("whole/pass-00001"))


def test_a_drawn_seed_is_kept(train, monkeypatch):
    common = ["--seed=0", "--num_passes=2", "--saving_period_by_batches=2"]
    train(*common, "--save_dir=whole")
    train(*common, "--save_dir=rest", "--init_model_path=whole/pass-00000-001")
    assert_same(saved_values("rest/pass-00001"), saved_values("whole/pass-00001"))


def test_a_stopped_pass_is_entered_only_on_request_and_with_the_same_settings(train, monkeypatch):
    signal_before_step(monkeypatch, 2)
    train("--save_dir=out", status=128 + signal.SIGTERM)

    def goes_on(*words):
        shutil.rmtree("out/pass-00000", ignore_errors=True)
        return "Going on" in train("--save_dir=out", "--num_passes=1", *words)

    assert not goes_on()
    assert not goes_on("--start_pass=0", "--config_args=rate=0.01")
    assert goes_on("--init_model_path=out/pass-00000-001", "--config_args=rate=0.01")
    assert goes_on("--start_pass=0")
    with pytest.raises(ValueError, match=r"batches of 4.*batches of 5"):
        goes_on("--init_model_path=out/pass-00000-001", "--config_args=batch=5")


def test_without_its_state_a_model_goes_on_with_a_fresh_optimizer(train):
    train("--num_passes=1", "--save_dir=kept")
    shutil.copytree("kept", "bare")
    os.remove(f"bare/pass-00000/{STATE}")
    for name in ("kept", "bare"):
        train("--num_passes=1", "--start_pass=1", f"--save_dir={name}", "--config_args=batch=23")
    before = saved_values("kept/pass-00000")["table"]
    kept, bare = (saved_values(f"{name}/pass-00001")["table"] - before for name in ("kept", "bare"))
    first_adam_step = 0.05 / 1.23**0.5  # The schedule starts again too.
    assert np.median(abs(bare)) == pytest.approx(first_adam_step, 1e-3)
    assert np.median(abs(kept)) != pytest.approx(first_adam_step, 1e-1)


def test_a_named_save_is_continued_without_a_warning(train):
    common = ["--num_passes=1", "--saving_period_by_batches=2", "--save_dir=out"]
    train(*common)
    shutil.move("out/pass-00000", "whole")
    log = train(*common, "--start_pass=0", "--init_model_path=out/pass-00000-001")
    assert "Going on after batch 3" in log
    assert "not continued" not in log
    assert_same(saved_values("out/pass-00000"), saved_values("whole"))


def test_the_state_of_another_optimizer_is_left_with_a_warning(train):
    train("--num_passes=1")
    log = train("--num_passes=1", "--start_pass=1", "--config_args=method=rmsprop")
    assert "another network or optimizer" in log


def test_a_parameter_file_that_was_replaced_wins_over_the_state(train):
    from paddle_compat.nn import parameter_file

    train("--num_passes=1", "--save_dir=out", "--config_args=method=rmsprop")
    parameter_file.write("out/pass-00000/table", np.full(60, 9, np.float32))
    train(
        "--num_passes=2", "--start_pass=1", "--save_dir=out", "--config_args=method=rmsprop,rate=0"
    )
    assert saved_values("out/pass-00002")["table"].min() > 8


def test_a_damaged_state_is_named(train):
    train("--num_passes=1", "--save_dir=out")
    path = Path("out/pass-00000", STATE)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match=f"out/pass-00000/{STATE}.*Remove that file"):
        train("--start_pass=1", "--save_dir=out")


@pytest.mark.parametrize("version", ["", "version-2"])
def test_the_stored_checkpoint_of_each_version_goes_on(train, version):
    stored = Path(__file__).parent / "formats"
    common = ["--config_args=method=rmsprop", "--num_passes=1", "--save_dir=out"]
    common += ["--saving_period_by_batches=2"]
    log = train(*common, f"--init_model_path={stored / version / 'pass-00000-001'}")
    assert "Going on after batch 3 of pass 0" in log
    assert "has changed" not in log
    assert_same(saved_values("out/pass-00000"), saved_values(stored / "pass-00000"), 1e-5)


@pytest.mark.subprocess
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_breaks_into_a_slow_provider(train, number):
    provider = Path("digits_provider.py")
    stall = "        if i == 20: open('stalled', 'w').close(); time.sleep(100)\n"
    provider.write_text(
        "import time\n" + provider.read_text().replace("        noise", stall + "        noise")
    )
    with subprocess.Popen([*COMMAND, "--save_dir=out"], stderr=subprocess.PIPE, text=True) as child:
        try:
            while not Path("stalled").exists() and child.poll() is None:
                time.sleep(0.02)
            child.send_signal(number)
            _, log = child.communicate(timeout=30)
        finally:
            child.kill()
    assert child.returncode == 128 + number
    assert "Traceback" not in log
    assert Path(re.findall(r"--init_model_path=(\S+)", log)[0], "done").exists()
