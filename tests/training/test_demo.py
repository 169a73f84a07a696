import re

import numpy as np
import pytest

from paddle_compat import cli
from paddle_compat.training.parameter_tar import read_tar

pytest.importorskip("matplotlib")


def demo(capsys, *words):
    status = cli.main(["demo", *words])
    return status, *capsys.readouterr()


def accuracy_in(out):
    return float(re.fullmatch(r"test accuracy (\d\.\d{3})", out.splitlines()[-1])[1])


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_learns_the_digits_and_saves_the_model_and_a_picture(capsys):
    from matplotlib.image import imread

    status, out, err = demo(capsys)
    assert status == 0, err
    assert accuracy_in(out) >= 0.9
    sizes = [values.size for _, values in read_tar("demo-output/model.tar").values()]
    assert sizes == [78400, 100, 10000, 100, 1000, 10]
    left, right = np.array_split(imread("demo-output/result.png"), 2, axis=1)
    assert min(left.std(), right.std()) > 0.02


def test_it_takes_other_data_sorted_by_class_on_any_device(capsys, device, tmp_path):
    labels = np.repeat([0, 1, 2], 150)
    noise = np.random.default_rng(0).integers(0, 3, (len(labels), 6))
    np.savetxt("data.csv", np.column_stack([labels, noise + 9 * np.eye(6)[labels]]), "%d", ",")
    words = ["--data", "data.csv", "--device", device.name, "--output", "a/b", "--passes", "5"]
    status, out, err = demo(capsys, *words)
    assert status == 0, err
    assert f"6-100-100-3 on 360 samples, on {device.name}" in out
    assert accuracy_in(out) >= 0.95
    assert (tmp_path / "a/b/result.png").exists()


@pytest.mark.parametrize(("option", "value"), [("--data", "nowhere"), ("--device", "abacus")])
def test_a_mistake_is_one_message(capsys, option, value):
    status, out, err = demo(capsys, option, value)
    assert (status, out) == (1, "")
    assert value in err
    assert "Traceback" not in err
