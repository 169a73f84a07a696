"""Every kernel under a checker of races and bounds.

`make test` runs this file after the suite, whose launches it replays: see `support/launches.py`.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from paddle_compat.devices.kernel_source import kernel_specs
from support import launches
from support.back_ends import require_card, require_device, skip_or_fail

pytestmark = [pytest.mark.subprocess, pytest.mark.timeout(600)]

FAULTY_LAUNCHES = """
from support.launches import open_with_exact_sizes

device = open_with_exact_sizes("opencl")
device.kernels.fill(1, 7, device.zeros(2, 3), 0.0)
device.kernels.copy_columns(2, 1, device.zeros(1, 1), 0, device.from_host([1.0, 2.0]), 1)
device.synchronize()
"""


def run_python(checker, *arguments):
    tests = str(Path(__file__).parents[1])
    search_path = os.pathsep.join(filter(None, [tests, os.environ.get("PYTHONPATH")]))
    result = subprocess.run(
        [*checker, sys.executable, *arguments],
        env=os.environ | {"PYTHONPATH": search_path, "PYOPENCL_NO_CACHE": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.splitlines()


def replay_every_kernel(checker, kind):
    assert launches.folder(), "set TEST_LAUNCHES here and for a run of the whole suite before"
    lines = run_python(checker, "-m", "support.launches", kind, launches.folder())
    missing = [name for name in kernel_specs() if f"ran: {name}" not in lines]
    return lines, missing


@pytest.fixture
def oclgrind(tmp_path):
    require_device("opencl")
    if not shutil.which("oclgrind"):
        skip_or_fail("oclgrind", "it is not installed")
    return ["oclgrind", "--data-races", "--log", tmp_path / "log"]


def test_oclgrind_finds_nothing_in_any_kernel(oclgrind, tmp_path):
    lines, missing = replay_every_kernel(oclgrind, "opencl")
    assert "device: Oclgrind" in lines
    # Oclgrind exits with 0 whatever it finds.
    assert (tmp_path / "log").read_text() == ""
    assert not missing, f"no test launches these kernels on a GPU, with a small grid: {missing}"


def test_oclgrind_would_find_a_race_and_a_stray_write(oclgrind, tmp_path):
    run_python(oclgrind, "-c", FAULTY_LAUNCHES)
    log = (tmp_path / "log").read_text()
    assert "Invalid write" in log
    assert "data race" in log


def test_every_kernel_is_replayed_on_the_double(cuda):
    """What the next test does, without the checker. The kit's rehearsal runs it."""
    if os.environ.get("TEST_CUDA_DOUBLE") != "1":
        pytest.skip("only a rehearsal records launches on the double")
    assert replay_every_kernel([], "cuda")[1] == []


@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_compute_sanitizer_finds_nothing_in_any_kernel(tool):
    require_card()
    if not shutil.which("compute-sanitizer"):
        skip_or_fail("compute-sanitizer", "it is not on PATH")
    checker = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
    # The bindings ask the driver for functions that it may lack, which is no fault of ours.
    checker += ["--report-api-errors", "no"]
    _, missing = replay_every_kernel(checker, "cuda")
    assert not missing
