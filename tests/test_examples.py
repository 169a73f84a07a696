import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))
# What an example must print, where it promises a result.
PROMISES = {"attention.py": r"(9\d|100)\.\d% of 1,000 held-out"}


@pytest.mark.subprocess
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_example_runs(example, tmp_path):
    if "import torch" in example.read_text(encoding="utf-8") and not find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    done = subprocess.run(
        [sys.executable, str(example)], cwd=tmp_path, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    assert re.search(PROMISES.get(example.name, r"\S"), done.stdout), done.stdout
    assert "Traceback" not in done.stderr


def test_there_are_examples():
    assert EXAMPLES
