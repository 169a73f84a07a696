"""Damaged files give samples or an error that names them. FUZZ_ROUNDS makes the run longer."""

import gzip
import io
import os
import pickle
import random
import warnings

import numpy as np
import pytest

from paddle_compat.datasets import FormatError, read_csv, read_dataset
from support.data_files import (
    cifar_bytes,
    idx_bytes,
    memory_cap,
    npy_bytes,
    python2_pickle,
    random_bytes,
    tar_bytes,
    write,
)

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "120"))
X, Y = random_bytes(3, 2, 4), np.array([2, 0, 1])
CIFAR = cifar_bytes(random_bytes(1, 3072), [3])
TOKENS = [
    b"\xff" * 4,
    b"\0" * 4,
    b"\x7f\xff\xff\xff",
    b"-",
    b'"',
    b"\n",
    b";",
    b",",
    b"9" * 40,
    b"(",
]


def npz_bytes():
    file = io.BytesIO()
    np.savez_compressed(file, x=X, y=Y)
    return file.getvalue()


SEEDS = {
    "a-idx3-ubyte": idx_bytes(X),
    "a-idx3-ubyte.gz": gzip.compress(idx_bytes(X), mtime=0),
    "commas.csv": b"label,p0,p1\n3,0.5,255\n7,12,-1e3\n",
    "semicolons.csv": b'Title\r\n"a";"class";b\r\n0,5;3;1.200\r\n1;7;2\r\n',
    "data_batch_1.bin": CIFAR,
    "cifar.tar": tar_bytes({"c/data_batch_1.bin": CIFAR}, "w")[:6144],
    "data_batch_1": python2_pickle({"data": X, "labels": Y.tolist()}),
    "text.pkl": pickle.dumps({"data": X, "labels": Y, "other": {np.float32(1)}}, 0),
    "new.pkl": pickle.dumps((X, Y), 5),
    "a.npy": npy_bytes(X),
    "a.npz": npz_bytes(),
}


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(min(len(content), rng.choice([16, 200, 10_000])) + 1)
        token = rng.choice([rng.randbytes(1), rng.randbytes(1), rng.choice(TOKENS)])
        other = rng.randrange(len(content) + 1)
        start, stop, replacement = rng.choice(
            [
                *[(at, at + len(token), token)] * 4,
                (at, at, token),
                (at, at + rng.randrange(1, 9), b""),
                (at, len(content), b""),
                (at, at, content[other : other + 20]),
            ]
        )
        content[start:stop] = replacement
    return bytes(content)


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files(tmp_path, name):
    assert len(read_dataset(write(tmp_path / name, SEEDS[name]))) > 0
    rng = random.Random(name)
    refusals = 0
    with memory_cap(32), warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", f".*{name}", UserWarning)  # ours, which name the file
        for _ in range(ROUNDS):
            try:
                dataset = read_dataset(write(tmp_path / name, damaged(SEEDS[name], rng)))
                sizes = [len(sample[0]) for sample in dataset]
            except (FormatError, FileNotFoundError) as error:
                assert name in str(error)
                refusals += 1
            else:
                assert sizes == [dataset.size] * len(dataset)
    assert refusals > ROUNDS // 10


@pytest.mark.filterwarnings("ignore:.*as a title")
def test_random_tables_in_random_dialects_come_back_exactly(tmp_path):
    rng = random.Random(0)
    for _ in range(ROUNDS):
        width, delimiter = rng.randint(1, 6), rng.choice(",;\t| ")
        mark = "." if delimiter == "," else rng.choice(".,")
        rows = [
            [
                rng.randrange(10),
                *(rng.randint(-999, 999) / rng.choice([1, 4]) for _ in range(width)),
            ]
            for _ in range(rng.randint(1, 5))
        ]
        lines = [delimiter.join(f"{value:g}".replace(".", mark) for value in row) for row in rows]
        if rng.random() < 0.5:
            lines.insert(0, delimiter.join(["label", *(f"p{i}" for i in range(width))]))
        if rng.random() < 0.5:
            lines.insert(
                0, rng.choice(["Results", "All the digits that we scanned in May 2024", "# note"])
            )
        lines.insert(rng.randint(0, len(lines)), "")
        text = rng.choice(["\n", "\r\n"]).join(lines)
        path = write(tmp_path / "t.csv", text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))
        assert [[label, *values] for values, label in read_csv(path)] == rows, text
