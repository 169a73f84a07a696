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
