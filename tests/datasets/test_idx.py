import bz2
import gzip
import lzma
import os
import pickle
import zipfile

import numpy as np
import pytest

from paddle_compat import Feeder
from paddle_compat.datasets import FormatError, read_dataset, read_idx, read_train_test
from support.data_files import idx_bytes, memory_cap, random_bytes, samples_of, tar_bytes, write

IMAGES = random_bytes(2, 3, 4)
EXPECTED = [(IMAGES[0].ravel().tolist(), 7), (IMAGES[1].ravel().tolist(), 1)]


def write_pair(folder, name="train-{}-idx{}-ubyte", pack=bytes, images=IMAGES, labels=(7, 1)):
    write(folder / name.format("labels", 1), pack(idx_bytes(labels)))
    return write(folder / name.format("images", 3), pack(idx_bytes(images)))


@pytest.mark.parametrize(
    "name",
    ["train-{}-idx{}-ubyte", "train-{}.idx{}-ubyte", "train-{}-idx{}-ubyte.gz", "Train_{}.dat"],
)
@pytest.mark.parametrize(
    "pack",
    [
        bytes,
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda raw: gzip.compress(gzip.compress(raw)),
    ],
)
def test_r40_neither_the_name_nor_the_compression_matters(tmp_path, name, pack):
    images = write_pair(tmp_path, name, pack)
    for dataset in (read_idx(images), read_idx(tmp_path), read_dataset(tmp_path)):
        assert samples_of(dataset) == samples_of(dataset) == EXPECTED
        assert (len(dataset), dataset.shape, dataset.num_classes) == (2, (3, 4), 8)


def test_a_gzip_of_several_members(tmp_path):
    write_pair(tmp_path, pack=lambda raw: gzip.compress(raw[:9]) + gzip.compress(raw[9:]))
    assert samples_of(read_idx(tmp_path)) == EXPECTED


@pytest.mark.parametrize("place", ["", "MNIST/raw"])
def test_splits_are_found_beside_their_packed_copies(tmp_path, place):
    write_pair(tmp_path / place)
    write_pair(tmp_path / place, "train-{}-idx{}-ubyte.gz", gzip.compress)
    write_pair(tmp_path / place, "t10k-{}-idx{}-ubyte", labels=(3, 4))
    train, test = read_train_test(tmp_path)
    assert samples_of(train) == EXPECTED
    assert [label for _, label in test] == [3, 4]
    with pytest.raises(FileNotFoundError, match="validation"):
        read_idx(tmp_path, split="validation")


def test_each_file_in_a_folder_of_its_own_name(tmp_path):
    for name, values in [("train-images-idx3-ubyte", IMAGES), ("train-labels-idx1-ubyte", [7, 1])]:
        write(tmp_path / name / name, idx_bytes(values))
    assert samples_of(read_dataset(tmp_path)) == EXPECTED


def test_archives(tmp_path):
    files = {
        "d/train-images-idx3-ubyte.gz": gzip.compress(idx_bytes(IMAGES)),
        "d/train-labels-idx1-ubyte": idx_bytes([7, 1]),
    }
    with zipfile.ZipFile(tmp_path / "d.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    assert samples_of(read_dataset(tmp_path / "d.zip")) == EXPECTED
    assert samples_of(read_dataset(write(tmp_path / "d.tgz", tar_bytes(files)))) == EXPECTED


def test_two_data_sets_in_a_folder_are_ambiguous(tmp_path):
    write_pair(tmp_path, "emnist-digits-train-{}-idx{}-ubyte")
    letters = write_pair(tmp_path, "emnist-letters-train-{}-idx{}-ubyte", labels=(2, 2))
    with pytest.raises(FormatError, match=r"more than one.*digits.*letters"):
        read_idx(tmp_path)
    assert [label for _, label in read_idx(letters)] == [2, 2]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_r41_a_saved_web_page(tmp_path, pack):
    path = write(tmp_path / "train-images-idx3-ubyte.gz", pack(b"<html><body>404</body></html>\n"))
    for place in (path, tmp_path):
        with pytest.raises(FormatError, match=r"idx3-ubyte.gz: .*HTML.*download the file again"):
            read_dataset(place)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty: expected .* 8 bytes, found 0"),
        (idx_bytes(IMAGES)[:9], "expected .* 16 bytes, found 9"),
        (idx_bytes(IMAGES, shape=(3, 3, 4)), "expected 52 bytes, found 40"),
        (idx_bytes(IMAGES) + b"x", "expected 40 bytes, but .* 41"),
        (b"\x03\x08\0\0" + bytes(20), "not an IDX file.*03 08 00 00"),
    ],
)
def test_r42_wrong_sizes(tmp_path, pack, content, message):
    with pytest.raises(FormatError, match=f"a-idx3-ubyte: .*{message}"):
        read_dataset(write(tmp_path / "a-idx3-ubyte", pack(content)))


def test_a_cut_download_and_a_wrong_checksum(tmp_path):
    packed = gzip.compress(idx_bytes(random_bytes(50, 28, 28)))
    with pytest.raises(FormatError, match=r"cut.gz.*truncated"):
        read_idx(write(tmp_path / "cut.gz", packed[:-500]))
    flipped = packed[:-100] + bytes([packed[-100] ^ 1]) + packed[-99:]
    with pytest.raises(FormatError, match=r"bad.gz.*damaged"):
        list(read_idx(write(tmp_path / "bad.gz", flipped)))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("shape", [(2**32 - 1, 28, 28), (1, 2**31, 2**31), (2**32 - 1, 0)])
def test_a_header_that_claims_too_much_costs_no_memory(tmp_path, pack, shape):
    path = write(tmp_path / "big", pack(idx_bytes([], shape=shape)))
    with memory_cap(16), pytest.raises(FormatError):
        read_idx(path)


@pytest.mark.parametrize("trailer_lies", [False, True])
def test_a_gzip_that_expands_past_its_header(tmp_path, trailer_lies):
    bomb = gzip.compress(idx_bytes(IMAGES)) + gzip.compress(bytes(1 << 22)) * 500
    path = write(tmp_path / "bomb", bomb + gzip.compress(bytes(40)) * trailer_lies)
    with memory_cap(16), pytest.raises(FormatError, match="goes on"):
        next(iter(read_idx(path)))


def test_r43_emnist_is_transposed(tmp_path):
    image = np.zeros((1, 28, 28))
    image[0, 2, 9] = 255

    def lit(dataset):
        return np.argwhere(dataset.arrays()[0].reshape(28, 28)).tolist()

    mnist = write(tmp_path / "images", idx_bytes(image))
    emnist = write(tmp_path / "emnist-images", idx_bytes(image))
    assert lit(read_idx(mnist)) == lit(read_idx(emnist, emnist=False)) == [[2, 9]]
    assert lit(read_idx(emnist)) == lit(read_idx(mnist, emnist=True)) == [[9, 2]]


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "f4", "f8"])
def test_every_element_type(tmp_path, dtype):
    path = write(tmp_path / "values", idx_bytes([[-3, 100], [5, 0]], dtype))
    assert samples_of(read_idx(path)) == [([-3, 100],), ([5, 0],)]


def test_labels_that_do_not_belong(tmp_path):
    images = write_pair(tmp_path, labels=(1, 2, 3))
    labels = tmp_path / "train-labels-idx1-ubyte"
    with pytest.raises(FormatError, match=r"2 samples, but .* 3 labels"):
        read_idx(images)
    with pytest.raises(FormatError, match="swapped"):
        read_idx(labels, images)
    labels.unlink()
    with pytest.raises(FileNotFoundError, match="no labels file"):
        read_idx(tmp_path)


def test_a_file_cut_after_it_was_opened(tmp_path):
    images = write_pair(tmp_path)
    dataset = read_idx(images)
    os.truncate(images, 30)
    with pytest.raises(FormatError, match="truncated"):
        list(dataset)


def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(FormatError, match="pipe"):
        read_dataset(tmp_path / "pipe")


def test_a_pass_through_feeder_streams(tmp_path):
    images, labels = random_bytes(20_050, 28, 28), np.arange(20_050) % 10
    write_pair(tmp_path, images=images, labels=labels)
    dataset = pickle.loads(pickle.dumps(read_idx(tmp_path).scaled(2 / 255, -1)))
    feeder = Feeder(dataset, batch_size=100)
    assert len(feeder) == 201
    with memory_cap(8):
        for index, (pixels, ids) in enumerate(feeder):
            rows = slice(100 * index, 100 * index + 100)
            assert (
                abs(np.asarray(pixels) - (images[rows].reshape(-1, 784) / 127.5 - 1)).max() < 1e-6
            )
            assert list(ids) == labels[rows].tolist()
    assert index == 200


@pytest.mark.parametrize(
    ("reply", "cause"), [("<h1>Forbidden</h1>", "HTML"), ("404: Not Found", "text '404: Not")]
)
def test_a_servers_short_reply_is_recognised(tmp_path, reply, cause):
    with pytest.raises(FormatError, match=cause):
        read_idx(write(tmp_path / "train-images-idx3-ubyte.gz", reply))
