import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from paddle_compat import swig_paddle as api
from support.trainer_project import COMMAND, SAMPLES, messages, run_apart, saved_values
from support.training import assert_same


def names_in(folder):
    return sorted(os.listdir(folder))


def forms(log):
    return [re.sub(r"=\d*\.\d+|(?<=evaluator)=\d", "=X", line) for line in messages(log)]


def test_a_pass_is_logged_tested_and_saved(train, device):
    log = train("--num_passes=1", "--log_period=4", "--save_dir=out")
    error = "classification_error_evaluator=X"
    assert forms(log) == [
        f"Batch=4 samples=16 AvgCost=X CurrentCost=X Eval: {error}  CurrentEval: {error}",
        f"Pass=0 Batch=6 samples={SAMPLES} AvgCost=X Eval: {error}",
        f"Test samples=5 cost=X Eval: {error}",
        "Saving parameters to ./out/pass-00000",
    ]
    others = set(names_in("out/pass-00000")) - saved_values("out/pass-00000").keys()
    assert others == {"config.py", "done", "path.txt", "training_state.zip"}
    assert Path("out/pass-00000/path.txt").read_text() == "config.py"
    assert Path("out/pass-00000/config.py").read_text() == Path("config.py").read_text()


def test_it_learns_and_the_seed_decides_the_run(train):
    log = train("--num_passes=5", "--save_dir=a")
    costs = [float(cost) for cost in re.findall(r"Test samples=5 cost=(\S+)", log)]
    assert costs[-1] < costs[0] / 2
    train("--num_passes=5", "--save_dir=b")
    train("--num_passes=5", "--save_dir=c", "--seed=2")
    a, b, c = (saved_values(f"{name}/pass-00004") for name in "abc")
    assert_same(a, b)
    assert not np.allclose(a["table"], c["table"])


@pytest.mark.parametrize(
    ("words", "folders"),
    [
        (["--saving_period=2"], ["00000", "00002"]),
        (["--save_only_one"], ["00002"]),
        (["--save_only_one", "--saving_period=2", "--saving_period_by_batches=2"], ["00002"]),
        (["--num_passes=1", "--saving_period_by_batches=2"], ["00000", "00000-001", "00000-002"]),
    ],
)
def test_which_folders_are_kept(train, words, folders):
    train("--num_passes=3", "--save_dir=out", *words)
    assert names_in("out") == [f"pass-{name}" for name in folders]


def test_the_test_period_counts_batches(train):
    assert train("--num_passes=1", "--test_period=2").count("Test samples=5") == 4


def test_the_test_job_scores_saved_models(train):
    log = train("--num_passes=3", "--save_dir=out", "--config_args=method=rmsprop")
    costs = re.findall(r"Test samples=5 cost=(\S+)", log)

    def scored(*words):
        found = re.findall(r"Pass=(\d) samples=5 AvgCost=(\S+) Eval", train("--job=test", *words))
        return [(int(number), costs.index(cost)) for number, cost in found]

    Path("models").write_text("out/pass-00002\r\n\r\nout/pass-00000\r\n")
    assert scored("--model_list=models") == [(0, 2), (1, 0)]
    assert scored("--init_model_path=out/pass-00001") == [(0, 1)]
    assert scored("--config=", "--init_model_path=out/pass-00001") == [(0, 1)]
    assert scored("--test_pass=1", "--num_passes=3", "--save_dir=out") == [(1, 1), (2, 2)]


def test_the_test_job_waits_for_a_pass(train, monkeypatch):
    train("--num_passes=1", "--save_dir=out")
    os.rename("out", "later")
    monkeypatch.setattr("time.sleep", lambda seconds: os.rename("later", "out"))
    log = train("--job=test", "--test_pass=0", "--num_passes=1", "--save_dir=out", "--test_wait=1")
    assert [line.split()[0] for line in messages(log)] == ["Waiting", "Loading", "Pass=0"]


def test_predictions_are_written_in_order(train, device):
    train("--num_passes=6", "--save_dir=out")
    model = ["--job=test", "--init_model_path=out/pass-00005", "--config_args=predict=1"]
    train(*model, "--predict_output_dir=said", "--feat_file=features")
    lines = Path("said/rank-00000").read_text().splitlines()
    assert all(re.fullmatch(r"\S+ \S+ \S+;", line) for line in lines)
    scores = np.array([line[:-1].split() for line in lines], float)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2, 0, 1]
    np.testing.assert_allclose(np.fromfile("features", "<f4"), scores.ravel(), 1e-5)


def test_the_time_job_times_and_saves_nothing(train):
    log = train("--job=time", "--test_period=3", "--feed_data", "--save_dir=out")
    stats = re.findall(r"Stat=(\w+) +total=\S+ +avg=\S+ +max=\S+ +min=\S+ +count=(\d)", log)
    assert stats == [("GetData", "3"), ("FwdBwd", "3")]
    assert not Path("out").exists()


def test_the_gradient_check_passes_and_can_fail(train, monkeypatch):
    from paddle_compat.nn.network import Network

    log = train("--job=checkgrad")
    fields = r"step=\S+ +cost1=(\S+) +cost2=(\S+) +true_delta=(\S+) +analytic_delta=\S+ +diff="
    first, second, delta = np.array(re.findall(fields, log), float).T
    assert len(delta) == 4
    np.testing.assert_allclose((first - second) / 2, delta, atol=1e-5)
    assert "***" not in log
    backward = Network.backward

    def faulty(network, run):
        backward(network, run)
        network.weights[0].grad.write(2 * network.weights[0].grad.read())

    monkeypatch.setattr(Network, "backward", faulty)
    with pytest.raises(ArithmeticError, match=r"fails for table$"):
        train("--job=checkgrad")


def test_the_gradient_check_allows_for_a_costs_coefficient(train):
    config = Path("config.py")
    config.write_text(config.read_text().replace("(scores, label)", "(scores, label, coeff=0.5)"))
    assert "***" not in train("--job=checkgrad")


def test_a_missing_parameter_follows_the_strategy(train):
    train("--num_passes=1", "--save_dir=out")
    os.remove("out/pass-00000/table")
    start = ["--init_model_path=out/pass-00000", "--num_passes=1", "--config_args=rate=0"]
    with pytest.raises(FileNotFoundError, match="'table'"):
        train(*start)
    train(*start, "--load_missing_parameter_strategy=zero", "--save_dir=next")
    assert not saved_values("next/pass-00000")["table"].any()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--job=fly"], "--job must be one of"),
        (["num_passes=2"], "'num_passes=2' is not a flag"),
        (["--config="], "no config was given"),
        (["--config=", "--init_model_path=."], "path.txt naming its config"),
        (["--job=test"], "needs --init_model_path"),
        (["--job=test", "--test_pass=0"], "pass-00000 was not found"),
        (["--init_model_path=nowhere"], "nowhere was not found"),
        (["--predict_output_dir=said"], "needs --job=test"),
        (["--save_dir=train.txt"], "train.txt"),
        (["--config_args=provider=lost"], "'lost'"),
        (["--local=0", "--num_gradient_servers=4"], "mpiexec -n 4|needs mpi4py"),
    ],
)
def test_mistakes_are_named(train, words, message):
    with pytest.raises((ValueError, OSError, api.UnsupportError), match=message):
        train(*words)


def test_no_samples_is_an_error(train):
    Path("train.txt").write_text("0")
    with pytest.raises(ValueError, match="no samples"):
        train()


def test_a_failing_test_does_not_lose_the_pass(train):
    Path("test.txt").write_text("five")
    with pytest.raises(ValueError, match="five"):
        train("--save_dir=out")
    assert names_in("out") == ["pass-00000"]


def test_a_nan_cost_overwrites_no_checkpoint(train):
    train("--num_passes=1", "--save_dir=out")
    good = saved_values("out/pass-00000")
    with pytest.raises(FloatingPointError, match="batch 2 of pass 0"):
        train("--save_dir=out", "--config_args=rate=1e39")
    assert_same(saved_values("out/pass-00000"), good)


def test_a_trainer_can_be_made_from_flags_and_read_the_configs_data(train, monkeypatch, request):
    import py_paddle  # noqa: F401

    monkeypatch.syspath_prepend(os.getcwd())
    request.addfinalizer(lambda: sys.modules.pop("digits_provider"))
    api.initPaddle("--config=config.py", "--config_args=width=7", "--save_dir=out")
    trainer = api.Trainer.createByCommandLine()
    trainer.startTrain()
    for _ in range(2):
        trainer.startTrainPass()
        assert trainer.forwardOneBatch(3)
        assert trainer.getLayerOutput("__fc_layer_0__").getSlotValue(0).shape == (3, 7)
        sizes = []
        while trainer.trainOneBatch(8):
            sizes.append(len(trainer.getForwardOutput()[0]["value"]))
        assert sizes == [8, 8, 4]
        trainer.finishTrainPass()
    assert names_in("out") == ["pass-00000", "pass-00001"]


@pytest.mark.subprocess
def test_an_error_in_a_python2_provider_is_one_message_with_its_line(train):
    with open("digits_provider.py", "a") as file:
        file.write("print 'half of 3 is', 3 / 2\nundefined_name\n")
    done = run_apart()
    assert (done.returncode, done.stdout) == (1, "half of 3 is 1\n")
    assert "Traceback" not in done.stderr
    assert re.search(r"error: name 'undefined_name'.*\n.*digits_provider.py, line 18", done.stderr)


@pytest.mark.subprocess
def test_a_terminal_gets_a_progress_bar_for_dots(train):
    import pty
    import subprocess

    ours, theirs = pty.openpty()  # It has no size, which must not hide the bar.
    subprocess.run([*COMMAND, "--num_passes=2"], stderr=theirs, check=True, timeout=120)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert re.search(r"pass 1: +0%.* 0/6", shown)
    assert "Pass=1 Batch=6" in shown
    assert "..." not in shown
