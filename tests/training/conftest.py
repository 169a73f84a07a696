import importlib.util
import os
import shutil
import sys

import pytest

from support.trainer_project import make_project, run_here


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Runs `paddle-compat train` in a fresh project, which is the working directory."""
    make_project(tmp_path)
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        found, log = run_here(monkeypatch, "--config=config.py", *words)
        assert found == status, log
        return log

    return run


@pytest.fixture
def mpiexec():
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    found = shutil.which("mpiexec", path=path)
    if not (found and importlib.util.find_spec("mpi4py")):
        assert not os.environ.get("CI"), "CI must have MPI"
        pytest.skip("needs mpi4py and mpiexec")
    return [found, "-n", "2"]
