"""Each `programs/NAME.out` is what CPython 2.7.18, with NumPy 1.16, printed for `NAME.py2`."""

from pathlib import Path

import pytest

from support.legacy import output, run

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.py2"))


@pytest.mark.subprocess
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_program_prints_what_python_2_printed(program, tmp_path):
    if b"PIL" in program.read_bytes():
        pytest.importorskip("PIL")
    expected = program.with_suffix(".out").read_text("utf-8", "surrogateescape")
    assert output(run(tmp_path, program)).split("\n") == expected.split("\n")
