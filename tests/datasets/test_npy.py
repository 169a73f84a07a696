import gzip

import numpy as np
import pytest

from paddle_compat import Feeder
from paddle_compat.datasets import FormatError, from_arrays, read_dataset, read_npy
from support.data_files import memory_cap, npy_bytes, random_bytes, samples_of, write

X, Y = random_bytes(3, 2, 4), np.array([2, 0, 1])
EXPECTED = list(zip(X.reshape(3, 8).tolist(), Y.tolist(), strict=True))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("values", [X, X.astype(">f8"), np.asfortranarray(X.astype("f2"))])
def test_npy(tmp_path, pack, values):
    path = write(tmp_path / "x.npy", pack(npy_bytes(values)))
    labels = write(tmp_path / "y.npy", npy_bytes(Y.astype(float)[:, None]))
    assert samples_of(read_npy(path, labels)) == samples_of(read_dataset(tmp_path)) == EXPECTED
    assert samples_of(read_dataset(path)) == [(row,) for row, _ in EXPECTED]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "names",
    [
        ("x", "y"),
        ("images", "labels"),
        ("arr_0", "arr_1"),
        ("X_train", "y_train"),
        ("trainX", "trainY"),
    ],
)
def test_npz_arrays_are_found_by_name(tmp_path, save, names):
    save(tmp_path / "d.npz", **dict(zip(names, (X, Y), strict=True)))
    assert samples_of(read_dataset(tmp_path / "d.npz")) == EXPECTED


def test_npz_splits_and_keys(tmp_path):
    path = tmp_path / "d.npz"
    np.savez(path, x_test=X, y_test=Y, x_train=X[:1], y_train=Y[:1])
    assert samples_of(read_npy(path, split="test")) == EXPECTED
    np.savez(path, a=X, b=Y)
    with pytest.raises(FormatError, match=r"\['a', 'b'\]; pass key="):
        read_npy(path)
    assert samples_of(read_npy(path, key="a", labels="b")) == EXPECTED
    np.savez(path, only=X)
    assert len(read_dataset(path)) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy_bytes(X)[:-1], "expected 152 bytes, found 151"),
        (
            npy_bytes(X).replace(b"(3, 2, 4), }" + b" " * 12, b"(3000000000000, 2, 4), }"),
            "truncated",
        ),
        (npy_bytes(np.array([{}, 1], object)), "dtype object"),
        (npy_bytes(np.float32(1)), "shape"),
        (npy_bytes(X).replace(b"'descr'", b"(descr'"), "header"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\x7f", "limit"),
        (b"", "not a NumPy file"),
    ],
    ids=range(7),
)
def test_bad_files(tmp_path, content, message):
    with memory_cap(16), pytest.raises(FormatError, match=f"bad.npy.*{message}"):
        read_dataset(write(tmp_path / "bad.npy", content))


def test_dense_targets_and_planar_pixels():
    pixels = random_bytes(2, 4, 5, 3)
    dataset = from_arrays(pixels, [[0.5, 1], [2, 3]]).transposed(2, 0, 1)
    ((values, targets),) = Feeder(dataset, batch_size=2)
    assert dataset.shape == (3, 4, 5)
    np.testing.assert_array_equal(values, pixels.transpose(0, 3, 1, 2).reshape(2, -1))
    np.testing.assert_array_equal(targets, [[0.5, 1], [2, 3]])


def test_changing_a_sample_does_not_change_the_next_pass():
    dataset = from_arrays(X.copy(), Y)
    for values, _ in dataset:
        values[:] = 0
    assert samples_of(dataset) == EXPECTED
