import gzip
import pickle
import tarfile

import numpy as np
import pytest

from paddle_compat.datasets import FormatError, read_cifar, read_dataset
from support.data_files import (
    cifar_bytes,
    memory_cap,
    python2_pickle,
    random_bytes,
    samples_of,
    tar_bytes,
    write,
    write_batch_folder,
)

PIXELS = random_bytes(6, 3072)
NAMES = [f"class{i}" for i in range(100)]


def expected(rows, labels):
    return list(zip(PIXELS[rows].tolist(), labels, strict=True))


def cifar10_files(form):
    parts = {"data_batch_2": (slice(2, 4), [2, 9]), "test_batch": (slice(4, 6), [4, 5])}
    parts["data_batch_1"] = (slice(0, 2), [0, 1])  # The official archive is not in order either.
    if form == "binary":
        files = {f"{name}.bin": cifar_bytes(PIXELS[rows], y) for name, (rows, y) in parts.items()}
        return {**files, "batches.meta.txt": "\n".join([*NAMES[:10], "", ""]).encode()}
    files = {name: {"data": PIXELS[rows], "labels": y} for name, (rows, y) in parts.items()}
    files["batches.meta"] = {"label_names": NAMES[:10], "num_vis": 3072}
    return {name: python2_pickle(content) for name, content in files.items()}


def cifar100_files(form):
    if form == "binary":
        return {
            "train.bin": cifar_bytes(PIXELS[:2], [19, 3], [99, 40]),
            "fine_label_names.txt": "\r\n".join(NAMES).encode(),
            "coarse_label_names.txt": "\n".join(NAMES[:20]).encode(),
        }
    train = {"data": PIXELS[:2], "coarse_labels": [19, 3], "fine_labels": [99, 40]}
    meta = {"fine_label_names": NAMES, "coarse_label_names": NAMES[:20]}
    return {"train": python2_pickle(train), "meta": python2_pickle(meta)}


def store(folder, files, how):
    files = {f"cifar/{name}": content for name, content in files.items()}
    files["cifar/readme.html"] = b"<meta HTTP-EQUIV='REFRESH'>"
    if how == "archive":
        return write(folder / "cifar.tar.gz", tar_bytes(files))
    for name, content in files.items():
        write(folder / name, gzip.compress(content) if how == "gzipped" else content)
    return folder


@pytest.mark.parametrize("how", ["folder", "gzipped", "archive"])
@pytest.mark.parametrize("form", ["binary", "python"])
class TestOfficialForms:
    def test_cifar10(self, tmp_path, form, how):
        path = store(tmp_path, cifar10_files(form), how)
        train = read_dataset(path)
        assert samples_of(train) == expected(slice(0, 4), [0, 1, 2, 9])
        assert (len(train), train.shape, train.label_names) == (4, (3, 32, 32), NAMES[:10])
        assert samples_of(read_cifar(path, split="test")) == expected(slice(4, 6), [4, 5])
        with pytest.raises(FormatError, match="coarse"):
            read_cifar(path, coarse=True)

    def test_cifar100(self, tmp_path, form, how):
        path = store(tmp_path, cifar100_files(form), how)
        fine, coarse = read_dataset(path), read_cifar(path, coarse=True)
        assert samples_of(fine) == expected(slice(0, 2), [99, 40])
        assert samples_of(coarse) == expected(slice(0, 2), [19, 3])
        assert (fine.label_names, coarse.num_classes) == (NAMES, 20)


def test_r45_python2_strings_need_no_option(tmp_path):
    content = python2_pickle({"data": PIXELS[:2], "labels": [3, 8]})
    with pytest.raises(UnicodeDecodeError):
        pickle.loads(content)
    for name in ("data_batch_1", "anything"):
        assert samples_of(read_dataset(write(tmp_path / name, content))) == expected([0, 1], [3, 8])


def test_a_renamed_binary_file_is_known_by_its_size(tmp_path):
    path = write(tmp_path / "pictures", cifar_bytes(PIXELS[:2], [1, 2], [50, 60]))
    assert samples_of(read_dataset(path)) == expected([0, 1], [50, 60])


def test_a_cuda_convnet_folder(tmp_path):
    write_batch_folder(tmp_path, {1: (PIXELS[:2].T, [0, 1]), 2: (PIXELS[2:].T, [2, 3, 4, 0])})
    assert samples_of(read_dataset(tmp_path)) == expected(slice(6), [0, 1, 2, 3, 4, 0])


def test_a_pickle_of_three_splits(tmp_path):
    splits = tuple((PIXELS[i : i + 2], np.array([i, i])) for i in (0, 2, 4))
    path = write(tmp_path / "mnist.pkl.gz", gzip.compress(python2_pickle(splits)))
    assert samples_of(read_dataset(path)) == expected([0, 1], [0, 0])
    assert samples_of(read_dataset(path, split="test")) == expected([4, 5], [4, 4])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (cifar_bytes(PIXELS[:2], [0, 1])[:-1], "expected 6146 bytes, found 6145"),
        (b"", "expected 3073 bytes, found 0"),
        (cifar_bytes(PIXELS[:2], [0, 10]), "sample 1 has class 10"),
        (python2_pickle({"data": PIXELS[:2], "labels": [1, 2, 3]}), "2 samples but 3 labels"),
        (python2_pickle({"data": PIXELS[:2], "labels": [1, 2]})[:999], r"byte \d+: truncated"),
    ],
    ids=range(5),
)
def test_damaged_batches(tmp_path, content, message):
    with pytest.raises(FormatError, match=f"data_batch_1.bin.*{message}"):
        list(read_cifar(write(tmp_path / "data_batch_1.bin", content)))


def test_a_missing_batch_is_not_passed_over(tmp_path):
    for number in (1, 3):
        write(tmp_path / f"data_batch_{number}.bin", cifar_bytes(PIXELS[:1], [0]))
    with pytest.raises(FormatError, match="data_batch_2 is missing"):
        read_cifar(tmp_path)


@pytest.mark.parametrize(("mode", "size"), [("w:gz", 9000), ("w", 9000), ("w", 7168), ("w", 7200)])
def test_a_cut_archive(tmp_path, mode, size):
    path = write(tmp_path / "cut.tar", tar_bytes(cifar10_files("binary"), mode)[:size])
    with pytest.raises(FormatError, match=r"cut.tar.*truncated"):
        read_cifar(path)


def test_a_huge_name_in_an_archive_costs_no_memory(tmp_path):
    header = tarfile.TarInfo("name")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 1 << 30
    content = gzip.compress(header.tobuf(tarfile.GNU_FORMAT)) + gzip.compress(bytes(1 << 22)) * 256
    with memory_cap(16), pytest.raises(FormatError, match="a header declares"):
        read_cifar(write(tmp_path / "cifar.tar.gz", content))
