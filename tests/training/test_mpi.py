"""Two real ranks."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from paddle_compat import swig_paddle as api
from paddle_compat.training import ranks
from support.trainer_project import messages, run_apart, saved_values
from support.training import assert_same, classifier

pytestmark = pytest.mark.subprocess


def run_program(mpiexec, folder, *words):
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    return subprocess.run(
        [*mpiexec, sys.executable, "-m", "support.mpi_programs", *words],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=90,
    )


@pytest.mark.parametrize("program", ["agree", "agree_by_messages"])
def test_ranks_end_with_the_values_of_one_process(mpiexec, device, tmp_path, program):
    if device.is_gpu and program == "agree":
        pytest.skip("a GPU's gradients always go by messages")
    done = run_program(mpiexec, tmp_path, program, f"--use_gpu={device.is_gpu}")
    assert (done.returncode, done.stdout.count("agreed")) == (0, 2), done.stderr
    assert done.stderr.count("Pass=1 Batch=5 samples=13 ") == 2  # Once for each config.


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("raises", "ZeroDivisionError"),
        ("exits", "same calls|ended while"),
        ("nan", "NaN in batch 2"),
    ],
)
def test_when_one_rank_fails_all_stop(mpiexec, tmp_path, program, message):
    done = run_program(mpiexec, tmp_path, program)
    assert done.returncode != 0
    assert re.search(message, done.stderr)
    assert "went on" not in done.stdout


def numbers(log):
    return [float(x) for line in messages(log) for x in re.findall(r"=([\d.e-]+)", line)]


def add_to_provider(line):
    provider = Path("digits_provider.py")
    text = provider.read_text().replace("        noise", f"        {line}\n        noise")
    provider.write_text(f"import os\nfrom mpi4py import MPI\n{text}")


def test_the_command_gives_the_log_and_the_model_of_one_process(mpiexec, train):
    Path("train.txt").write_text("21")  # The last batch is one sample, so a rank has none.
    common = ["--config_args=batch=5,method=rmsprop", "--num_passes=2", "--log_period=2"]
    alone = train(*common, "--save_dir=one")
    done = run_apart(*common, "--save_dir=two", launcher=mpiexec)
    assert done.returncode == 0, done.stderr
    assert_same(saved_values("two/pass-00001"), saved_values("one/pass-00001"), 1e-5)
    assert numbers(done.stderr) == pytest.approx(numbers(alone), 1e-4)


def test_a_signal_to_one_rank_saves_a_checkpoint_that_any_number_can_continue(mpiexec, train):
    common = ["--num_passes=2", "--save_dir=out"]
    train("--num_passes=2", "--save_dir=whole")
    original = Path("digits_provider.py").read_text()
    add_to_provider("if i == 15 and MPI.COMM_WORLD.rank == 1: os.kill(os.getpid(), 15)")
    stopped = run_apart(*common, launcher=mpiexec)
    assert stopped.returncode != 0
    resume = re.findall(r"--init_model_path=\S+", stopped.stderr)
    assert resume == ["--init_model_path=./out/pass-00000-001"], stopped.stderr
    Path("digits_provider.py").write_text(original)
    assert run_apart(*common, *resume, launcher=mpiexec).returncode == 0
    train(*common, *resume, "--save_dir=alone")
    for folder in ("out", "alone"):
        assert_same(saved_values(f"{folder}/pass-00001"), saved_values("whole/pass-00001"), 1e-5)


def test_an_error_in_one_ranks_provider_ends_the_command(mpiexec, train):
    add_to_provider("assert i < 15 or MPI.COMM_WORLD.rank == 0, 'bad sample'")
    done = run_apart(launcher=mpiexec)
    assert done.returncode != 0
    assert "error on rank 1: bad sample" in done.stderr


@pytest.mark.parametrize(
    ("name", "counts"), [("train", (40, 25)), ("train", (8, 12)), ("test", (7, 5))]
)
def test_ranks_whose_providers_give_different_amounts_are_refused(mpiexec, train, name, counts):
    Path(f"{name}.txt").write_text(str(max(counts)))
    add_to_provider(f"if name == '{name}.txt' and i == {counts}[MPI.COMM_WORLD.rank]: return")
    done = run_apart("--num_passes=1", "--save_dir=out", launcher=mpiexec)
    assert done.returncode != 0
    assert "different numbers of samples" in done.stderr
    assert Path("out/pass-00000").exists() == (name == "test")


def test_ranks_whose_providers_give_other_samples_get_a_warning(mpiexec, train):
    add_to_provider("i += MPI.COMM_WORLD.rank")
    assert "give different samples" in run_apart("--num_passes=1", launcher=mpiexec).stderr


def test_ranks_that_are_given_only_a_port_are_one_job(mpiexec, train):
    if b"HYDRA" not in subprocess.check_output([mpiexec[0], "--version"]):
        pytest.skip("-pmi-port is an option of MPICH")
    done = run_apart("--num_passes=1", launcher=[mpiexec[0], "-pmi-port", *mpiexec[1:]])
    assert (done.returncode, done.stderr.count("Pass=0 ")) == (0, 1), done.stderr
    assert "different samples" not in done.stderr


@pytest.mark.parametrize(
    ("variables", "several"),
    [
        ({"PMIX_RANK": "0", "SLURM_STEP_NUM_TASKS": "2", "SLURM_NTASKS": "2"}, True),
        ({"PMIX_RANK": "0", "SLURM_STEP_NUM_TASKS": "1", "SLURM_NTASKS": "8"}, False),
        ({"PMIX_RANK": "1"}, True),
        ({"SLURM_NTASKS": "8"}, False),  # The script of a batch job is one process.
    ],
)
def test_the_launchers_are_recognised(monkeypatch, variables, several):
    monkeypatch.setattr(os, "environ", variables)
    assert ranks.is_one_of_several() == several


def test_without_mpi4py_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    monkeypatch.setattr(ranks, "_world", ranks._world.__wrapped__)
    with pytest.raises(api.UnsupportError, match=r"paddle-compat\[mpi\]"):
        api.ParameterUpdater.createRemoteUpdater(classifier().opt_config, 1, False)
