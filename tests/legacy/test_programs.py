"""Each `programs/NAME.out` is what CPython 2.7 printed for `NAME.py2`.

It had NumPy 1.16, SciPy 1.2, pandas 0.24 and Pillow 6; for `results_2017`, 1.13, 1.0, 0.21 and 4.3.
"""

from pathlib import Path

import pytest

from support.legacy import output, run

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.py2"))


@pytest.mark.subprocess
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_program_prints_what_python_2_printed(program, tmp_path):
    for package in ("PIL", "pandas", "scipy"):
        if package.encode() in program.read_bytes():
            pytest.importorskip(package)
    expected = program.with_suffix(".out").read_text("utf-8", "surrogateescape")
    assert output(run(tmp_path, program)).split("\n") == expected.split("\n")
