import subprocess
import sys

import pytest

from paddle_compat.legacy.utils import plotcurve

pytest.importorskip("matplotlib")

LOG = """\
I0101 Batch=300 samples=30000 AvgCost=0.9 CurrentCost=0.9 Eval: error=0.5
I0101 Pass=0 Batch=600 samples=60000 AvgCost=0.6 Eval: error=0.2
I0101 Test samples=10000 cost=0.5 Eval: error=0.3
I0101 Pass=1 Batch=600 samples=60000 AvgCost=4e-05 Eval: error=0.1
"""


def test_curves_follow_the_passes_even_if_the_last_has_no_test():
    assert plotcurve._read_curves(["AvgCost", "error"], LOG.splitlines()) == {
        "AvgCost": {0: 0.6, 1: 4e-05},
        "error": {0: 0.2, 1: 0.1},
        "Test AvgCost": {0: 0.5},
        "Test error": {0: 0.3},
    }


@pytest.mark.subprocess
def test_the_module_is_a_filter_from_a_log_to_a_picture():
    command = [sys.executable, "-m", "paddle.utils.plotcurve"]
    result = subprocess.run(command, input=LOG.encode(), capture_output=True, check=True)
    assert result.stdout.startswith(b"\x89PNG")


def test_an_unknown_key_is_named_and_an_earlier_picture_kept(tmp_path, capsys):
    log, picture = tmp_path / "train.log", tmp_path / "curve.svg"
    log.write_text(LOG)
    plotcurve.main(["-i", str(log), "-o", str(picture), "error"])
    with pytest.raises(SystemExit, match="1"):
        plotcurve.main(["-i", str(log), "-o", str(picture), "auc"])
    assert "has auc" in capsys.readouterr().err
    assert "Test error" in picture.read_text()
