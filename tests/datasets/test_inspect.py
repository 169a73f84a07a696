import numpy as np
import pytest
from PIL import Image

from paddle_compat.cli import main
from support.data_files import cifar_bytes, idx_bytes, npy_bytes, write, write_image


def inspect(capsys, *arguments):
    status = main(["inspect", *map(str, arguments)])
    return status, *capsys.readouterr()


def test_each_split_is_described(tmp_path, capsys):
    for split, labels in [("train", [0, 2, 2]), ("t10k", [1])]:
        write(tmp_path / f"{split}-labels-idx1-ubyte", idx_bytes(labels))
        pixels = np.full((len(labels), 2, 3), [1, 2, 9])
        write(tmp_path / f"{split}-images-idx3-ubyte", idx_bytes(pixels))
    status, out, _ = inspect(capsys, tmp_path)
    train, test = out.split("\n\n")
    assert status == 0
    assert train.splitlines()[1:] == [
        "samples  3",
        "shape    2 x 3",
        "values   uint8, 1 to 9, mean 4",
        "labels   2 classes",
        "  0  1  " + "#" * 20,
        "  2  2  " + "#" * 40,
    ]
    assert "t10k" in test
    assert "samples  1\n" in test


def test_the_picture_has_one_class_a_row_in_true_colour(tmp_path, capsys):
    red, blue = np.repeat([255, 0, 0], 1024), np.repeat([0, 0, 255], 1024)
    path = write(tmp_path / "data_batch_1.bin", cifar_bytes([blue, red], [5, 1]))
    assert inspect(capsys, path, "--picture", tmp_path / "sheet.png")[0] == 0
    with Image.open(tmp_path / "sheet.png") as sheet:
        colours = [sheet.getpixel((sheet.width - 30, y)) for y in (30, 100)]
    assert colours == [(255, 0, 0), (0, 0, 255)]


def test_images_of_mixed_sizes(tmp_path, capsys):
    for name, side in [("cat", 4), ("dog", 5)]:
        write_image(tmp_path / name / "x.png", np.zeros((side, side), np.uint8))
    _, out, _ = inspect(capsys, tmp_path, "--picture", tmp_path / "sheet.png")
    assert "resized" in out
    assert "1 dog  1" in out


def test_values_that_are_not_finite_are_counted(tmp_path, capsys):
    path = write(tmp_path / "x", npy_bytes(np.array([[1, np.nan], [3, np.inf]])))
    _, out, _ = inspect(capsys, path, "--picture", tmp_path / "sheet.png")
    assert "1 to 3, mean 2\n         2 values are NaN or infinite\nlabels   none" in out


def test_options_reach_the_reader_or_are_refused(tmp_path, capsys):
    path = write(tmp_path / "t.csv", "1,2,7\n")
    assert "  7  1  #" in inspect(capsys, path, "--label", "-1")[1]
    with pytest.raises(SystemExit):
        inspect(capsys, path, "--coarse")
    assert "--coarse does not apply" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"), [(None, "No such file"), (b"", "empty"), (b"\x01\x02\x03", "01 02 03")]
)
def test_a_bad_path_gives_one_line(tmp_path, capsys, content, message):
    path = tmp_path / "thing" if content is None else write(tmp_path / "thing", content)
    status, out, error = inspect(capsys, path)
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert message in error
    assert "thing" in error


def test_a_labels_file_by_itself_has_a_histogram(tmp_path, capsys):
    path = write(tmp_path / "train-labels-idx1-ubyte", idx_bytes([7, 7]))
    assert "labels   1 class\n  7  2  #" in inspect(capsys, path)[1]
