import re

import numpy as np
import pytest

from paddle_compat import cli, datasets
from paddle_compat.training.saving.parameter_tar import read_tar
from support.data_files import random_bytes, write_image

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
    digits, labels = datasets.read_digits("test").arrays()
    pixels = (digits.reshape(len(digits), -1) / digits.max()).astype(np.float32)
    session = pytest.importorskip("onnxruntime").InferenceSession("demo-output/model.onnx")
    [scores] = session.run(["scores"], {"pixels": pixels})
    assert (scores.argmax(axis=1) == labels).mean() == pytest.approx(accuracy_in(out), abs=5e-4)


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


def test_it_takes_the_label_from_a_given_column_or_from_one_hot_rows(capsys):
    labels = np.arange(30) % 3
    np.savetxt("data.csv", np.column_stack([np.zeros(30), np.ones(30), labels]), "%d", ",")
    np.savez("data.npz", x=np.ones((30, 2)), y=np.eye(3)[labels])
    for words in (["data.csv", "--label", "-1"], ["data.npz"]):
        status, out, err = demo(capsys, "--passes", "1", "--data", *words)
        assert status == 0, err
        assert "2-100-100-3 on 24 samples" in out


def test_images_of_mixed_sizes_are_resized(capsys, tmp_path):
    for index in range(10):
        write_image(tmp_path / f"in/{index % 2}/{index}.png", random_bytes(4, 4 + index))
    status, out, err = demo(capsys, "--passes", "1", "--data", "in")
    assert status == 0, err
    assert "3072-100-100-2 on 8 samples" in out


@pytest.mark.parametrize(
    ("value", "labels", "cause"), [(np.nan, [0, 1] * 5, "NaN"), (1, [1] * 10, "the same class")]
)
def test_data_that_cannot_be_learned_is_refused(capsys, value, labels, cause):
    np.savez("data.npz", x=np.full((10, 2), value), y=labels)
    status, _, err = demo(capsys, "--data", "data.npz")
    assert status == 1
    assert cause in err
