"""Wherever a format has a checksum, a flipped bit gives the same samples or an error."""

import bz2
import gzip
import io
import lzma
import os
import pickle
import random
import zipfile

import numpy as np
import pytest

from paddle_compat.datasets import FormatError, read_dataset
from support.data_files import idx_bytes, npy_bytes, samples_of, tar_bytes, write

X, Y = np.arange(4, dtype=np.uint8).reshape(2, 2), np.array([1, 0], np.uint8)
IDX = {"train-images": idx_bytes(X), "train-labels": idx_bytes(Y)}
TABLE = b"label,a\n1,2\n0,3\n"
# EVERY_BIT=1 flips them all, which takes minutes.
MOST_FLIPS = 10**9 if os.environ.get("EVERY_BIT") else 100


def zip_bytes(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


ARCHIVES = {
    "a.npz": zip_bytes({"x.npy": npy_bytes(X), "y.npy": npy_bytes(Y)}),
    "b.npz": zip_bytes({"y.npy": npy_bytes(Y), "x.npy": npy_bytes(X)}, zipfile.ZIP_STORED),
    "idx.zip": zip_bytes(IDX),
    "table.zip": zip_bytes({"t.csv": TABLE}),
    "pickle.zip": zip_bytes({"t.pkl": pickle.dumps((X, Y))}),
    "idx.tar.gz": tar_bytes(IDX),
    "idx.tar.xz": tar_bytes(IDX, "w:xz"),
    "t.csv.gz": gzip.compress(TABLE),
    "t.csv.bz2": bz2.compress(TABLE),
    "t.pkl.xz": lzma.compress(pickle.dumps((X, Y))),
}


def assert_no_silent_change(path, content, bits):
    expected = samples_of(read_dataset(write(path, content)))
    refused = 0
    for bit in random.Random(0).sample(bits, min(MOST_FLIPS, len(bits))):
        damaged = bytearray(content)
        damaged[bit // 8] ^= 1 << bit % 8
        try:
            found = samples_of(read_dataset(write(path, bytes(damaged))))
        except FormatError:
            refused += 1
        else:
            assert found == expected, f"bit {bit}"
    assert refused > 10


@pytest.mark.filterwarnings("ignore:.*not Unicode")
@pytest.mark.parametrize("name", ARCHIVES)
def test_archives(tmp_path, name):
    assert_no_silent_change(tmp_path / name, ARCHIVES[name], range(8 * len(ARCHIVES[name])))


def test_the_last_header_of_a_tar_whose_member_is_all_zeros(tmp_path):
    content = tar_bytes({**IDX, "notes": b"\0"}, "w")
    assert_no_silent_change(tmp_path / "a.tar", content, range(8 * 2048, 8 * 2560))
