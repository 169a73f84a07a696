"""Folders as downloads, archives and other tools leave them."""

import gzip
import io
import pickle
import zipfile

import numpy as np
import pytest

from paddle_compat.datasets import FormatError, read_dataset, read_train_test
from support.data_files import idx_bytes, npy_bytes, random_bytes, tar_bytes, write, write_image

TRAIN = random_bytes(5, 2, 2), np.array([0, 1, 2, 1, 0])
TEST = random_bytes(2, 2, 2, seed=1), np.array([1, 2])
ARRAYS = [*TRAIN, *TEST]
MNIST = [
    f"{split}-{kind}-ubyte"
    for split in ("train", "t10k")
    for kind in ("images-idx3", "labels-idx1")
]


def files(names, encode=idx_bytes):
    return dict(zip(names, map(encode, ARRAYS), strict=True))


def npz_bytes(*arrays, **named):
    file = io.BytesIO()
    np.savez(file, *arrays, **named)
    return file.getvalue()


def zip_bytes(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def table(values, labels):
    rows = np.column_stack([labels, values.reshape(len(values), -1)])
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def write_all(folder, contents):
    for name, content in contents.items():
        write(folder / name, content)
    return folder


def assert_splits(folder, ordered=True):
    for dataset, (values, labels) in zip(read_train_test(folder), (TRAIN, TEST), strict=True):
        found = [(label, row.tolist()) for row, label in dataset]
        expected = list(zip(labels.tolist(), values.reshape(-1, 4).tolist(), strict=True))
        assert found == expected if ordered else sorted(found) == sorted(expected)


LAYOUTS = {
    "split folders": files(["train/images", "train/labels", "test/images", "test/labels"]),
    "a second download": files([MNIST[0] + " (1)", *MNIST[1:]]),
    "side files": {**files(MNIST), MNIST[0] + ":Zone.Identifier": "[ZoneTransfer]"},
    "a project's root": files(f"data/MNIST/raw/{name}" for name in MNIST),
    "a tar": {"mnist.tar.gz": tar_bytes(files(MNIST)), "README": "digits"},
    "a zip with copies": {
        "archive.zip": zip_bytes(files(MNIST) | files(f"{name}/{name}" for name in MNIST))
    },
    "an npz": {
        "train_test.npz": npz_bytes(**files(["x_train", "y_train", "x_test", "y_test"], np.array)),
        "plot.png": b"",
    },
    "an npz an array": {
        **files(
            ["train-imgs.npz", "train-labels.npz", "test-imgs.npz", "test-labels.npz"], npz_bytes
        ),
        "classmap.csv": "index,char\n0,a\n",
    },
    "npy in split folders": files(
        ["train/x.npy", "train/y.npy", "test/x.npy", "test/y.npy"], npy_bytes
    ),
    "a pickle": {"mnist.pkl.gz": gzip.compress(pickle.dumps([TRAIN, TEST]))},
    "a pickle a split": {"a_train.p": pickle.dumps(TRAIN), "a_test.p": pickle.dumps(TEST)},
    "pickles in split folders": {"train/a.p": pickle.dumps(TRAIN), "test/a.p": pickle.dumps(TEST)},
    "text": {"train.txt": table(*TRAIN), "test.txt": table(*TEST), "README.txt": "See a.png."},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_both_splits_are_found(tmp_path, layout):
    assert_splits(write_all(tmp_path, LAYOUTS[layout]))


@pytest.mark.parametrize(
    "splits",
    [("mnist_png/training", "mnist_png/testing"), ("seg_train/seg_train", "seg_test/seg_test")],
)
@pytest.mark.filterwarnings("ignore:.*left out .*classes.csv")
def test_the_folders_around_the_classes_are_not_classes(tmp_path, splits):
    write(tmp_path / "classes.csv", "0,zero\n1,one\n")
    for split, (values, labels) in zip(splits, (TRAIN, TEST), strict=True):
        for index, label in enumerate(labels):
            write_image(tmp_path / split / str(label) / f"{index}.png", values[index])
    assert_splits(tmp_path, ordered=False)


def test_lists_in_a_folder_number_their_classes_alike(tmp_path):
    for split, (values, labels) in [("train", TRAIN), ("test", TEST)]:
        names = [f"img/{split}{index}.png" for index in range(len(labels))]
        for name, pixels in zip(names, values, strict=True):
            write_image(tmp_path / name, pixels)
        lines = (f"{name} {'abc'[label]}\n" for name, label in zip(names, labels, strict=True))
        write(tmp_path / f"{split}.txt", "".join(lines))
    assert_splits(tmp_path)


@pytest.mark.parametrize("missing", [0, 2])
def test_half_a_download_is_reported(tmp_path, missing):
    (write_all(tmp_path, files(MNIST)) / MNIST[missing]).unlink()
    with pytest.raises(FileNotFoundError, match=f"{MNIST[missing + 1]}: found no images file"):
        read_train_test(tmp_path)


def test_two_bundles_are_ambiguous(tmp_path):
    write_all(tmp_path, {"a.pkl": pickle.dumps(TRAIN), "b.pkl": pickle.dumps(TEST)})
    with pytest.raises(FormatError, match=r"more than one .*a\.pkl.*b\.pkl"):
        read_dataset(tmp_path)


def test_an_id_is_not_a_label(tmp_path):
    assert read_dataset(write(tmp_path / "t.csv", "ImageId,a,b\n1,5,6\n")).num_classes is None


def test_an_option_of_another_format_is_refused(tmp_path):
    with pytest.raises(TypeError, match="'label' does not apply"):
        read_dataset(write_all(tmp_path, files(MNIST)), label=0)
