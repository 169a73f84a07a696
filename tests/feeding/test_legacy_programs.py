"""Feeding under its legacy names, and from Python 2 programs."""

import subprocess
import sys

import pytest

from support.feeding import run_program

pytestmark = pytest.mark.subprocess

HELPER = """
def third(number):
    return number / 3
"""

PROGRAM = """
import paddle.v2 as paddle
import helper
from paddle_compat import Feeder, integer_value

def work(line):
    import helper as again
    return helper.third(int(line)) + again.third(4) + len(map(str, xrange(1))), len(line) / 2

lines = paddle.reader.creator.text_file("lines.txt")
numbers = paddle.reader.firstn(lines, 2)
for batch in Feeder(numbers, [integer_value(99)] * 2, 2, map=work, workers=1):
    print batch[0].getData(), batch[1].getData()
print list(lines())[2] == "\\xe9"
"""


def test_workers_keep_python_2_meaning(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER)
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "lines.txt").write_bytes(b"7\n100\n\xe9\n")
    command = [sys.executable, "-m", "paddle_compat", "run", "program.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("[4, 35] [0, 1]\nTrue\n", "")


def test_r35_the_legacy_names_need_no_gpu(no_gpu, tmp_path):
    (tmp_path / "lines.txt").write_bytes("\ufeffé\r\nb".encode())
    program = f"""
        from py_paddle import swig_paddle, DataProviderConverter, DataProviderWrapperConverter
        from paddle.trainer.PyDataProvider2 import *
        from paddle.trainer.PyDataProviderWrapper import IndexSlot
        from paddle.v2.reader.decorator import chain
        from paddle.v2.reader.creator import np_array, text_file
        import numpy
        print(DataProviderConverter([dense_slot(2)])([([1, 2],)]).getSlotValue(0).getData())
        rows = chain(np_array(numpy.eye(2)), np_array(numpy.ones((1, 1))))
        print(DataProviderWrapperConverter(False, [IndexSlot(2)])(rows()).getSlotIds(0).getData())
        print(ascii(list(text_file({str(tmp_path / "lines.txt")!r})())), "pycuda" in sys.modules)
    """
    assert run_program(program) == "[1.0, 2.0]\n[1, 0, 1]\n['\\xe9', 'b'] False\n"
