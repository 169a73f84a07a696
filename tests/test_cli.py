"""What every subcommand shares."""

import os
import subprocess
import sys

import pytest

from paddle_compat import cli


def test_usage_lists_the_commands(capsys):
    assert cli.main(["--help"]) == 0
    usage = capsys.readouterr().out
    assert all(f"  {name}" in usage for name in cli.COMMANDS)
    assert cli.main(["trian"]) == 2
    assert "unknown command 'trian'" in capsys.readouterr().err


def test_an_error_is_one_message_unless_a_traceback_is_asked_for(capsys, monkeypatch, tmp_path):
    command = ["inspect", str(tmp_path / "missing")]
    assert cli.main(command) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("paddle-compat inspect: error:")
    monkeypatch.setenv("PADDLE_COMPAT_TRACEBACK", "1")
    with pytest.raises(FileNotFoundError):
        cli.main(command)


@pytest.mark.subprocess
def test_output_that_nobody_reads_ends_quietly():
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "paddle_compat", "check", "--names"]
    done = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE, text=True)
    os.close(write_end)
    assert (done.returncode, done.stderr) == (141, "")
