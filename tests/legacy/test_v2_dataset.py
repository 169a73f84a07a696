import gzip
import hashlib
import http.server
import pickle
import re
import struct
import threading
import warnings

import numpy as np
import pytest

from paddle_compat.datasets import FormatError
from paddle_compat.legacy.v2.dataset import cifar, common, imdb, imikolov, mnist, uci_housing
from support.legacy import tar_of

pytestmark = pytest.mark.filterwarnings("ignore:.*differs from the published file")

PIXELS = np.arange(3 * 784).reshape(3, 784).astype(np.uint8)
IMAGES = gzip.compress(struct.pack(">4i", 2051, 3, 28, 28) + PIXELS.tobytes())
LABELS = gzip.compress(struct.pack(">2i", 2049, 3) + bytes([7, 0, 9]))


def md5(data):
    return hashlib.md5(data).hexdigest()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        self.server.requests.append(name)
        if name not in self.server.files:
            return self.send_error(404)
        content = self.server.files[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        breaks_off = len(self.server.requests) <= self.server.failures
        self.wfile.write(content[: len(content) // 2] if breaks_off else content)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """A local server, at which every address of the data sets points."""
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as local:
        local.files, local.requests, local.failures = {}, [], 0
        local.url = f"http://127.0.0.1:{local.server_port}/"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(common, "DATA_HOME", str(tmp_path))
        monkeypatch.setattr(uci_housing, "UCI_TRAIN_DATA", None)
        for module in (cifar, imdb, imikolov, mnist, uci_housing):
            for name in [name for name in vars(module) if "URL" in name]:
                monkeypatch.setattr(module, name, local.url + getattr(module, name).split("/")[-1])
        threading.Thread(target=local.serve_forever, args=(0.01,), daemon=True).start()
        yield local
        local.shutdown()


@pytest.fixture
def put(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)

    return write


def test_a_missing_file_is_fetched_once_with_a_progress_bar(server, tmp_path, capsys):
    server.files["a.bin"] = b"content"
    for _ in range(2):
        path = common.download(server.url + "a.bin", "mine", md5(b"content"))
    assert path == str(tmp_path / "mine" / "a.bin")
    assert [file.read_bytes() for file in (tmp_path / "mine").iterdir()] == [b"content"]
    assert server.requests == ["a.bin"]
    assert "a.bin: 100%" in capsys.readouterr().err


def test_a_transfer_that_breaks_off_is_tried_again(server):
    server.files["a.bin"], server.failures = b"content", 2
    assert common.md5file(common.download(server.url + "a.bin", "mine", None)) == md5(b"content")


@pytest.mark.parametrize(("files", "reason"), [({}, "Not Found"), ({"a.bin": b"x"}, md5(b"x"))])
def test_a_failed_fetch_says_what_to_put_where_and_loses_nothing(
    server, put, tmp_path, files, reason
):
    server.files = files
    put("mine/a.bin", b"older")
    with pytest.raises(RuntimeError, match=reason) as caught:
        common.download(server.url + "a.bin", "mine", md5(b"content"))
    assert f"put it at {tmp_path / 'mine' / 'a.bin'}" in str(caught.value)
    assert [file.read_bytes() for file in (tmp_path / "mine").iterdir()] == [b"older"]


def test_mnist_replaces_a_truncated_file(server, put, monkeypatch):
    server.files = {"t10k-images-idx3-ubyte.gz": IMAGES, "t10k-labels-idx1-ubyte.gz": LABELS}
    monkeypatch.setattr(mnist, "TEST_IMAGE_MD5", md5(IMAGES))
    monkeypatch.setattr(mnist, "TEST_LABEL_MD5", md5(LABELS))
    put("mnist/t10k-images-idx3-ubyte.gz", IMAGES[:-9])
    images, labels = zip(*mnist.test()(), strict=True)
    assert labels == (7, 0, 9)
    assert images[0].dtype == np.float32
    np.testing.assert_array_equal(images, PIXELS.astype(np.float32) / 255.0 * 2.0 - 1.0)


@pytest.mark.parametrize("folder", ["mnist/", ""])
def test_the_users_own_files_are_used_with_a_warning(server, put, folder):
    put(folder + "train-images-idx3-ubyte.gz", IMAGES)
    put(folder + "train-labels-idx1-ubyte", gzip.decompress(LABELS))
    with pytest.warns(UserWarning, match="train-images-idx3-ubyte.gz differs"):
        reader = mnist.train()
    assert [label for _, label in reader()] == [label for _, label in reader()] == [7, 0, 9]
    assert server.requests == []
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # it has said so once
        mnist.train()


def test_cifar_gives_its_batches_in_the_order_stored(put):
    def batch(value, key="labels"):
        return pickle.dumps({"data": np.full((2, 3072), value, np.uint8), key: [value, 0]}, 2)

    names = {"c/data_batch_2": batch(2), "c/test_batch": batch(9), "c/data_batch_1": batch(1)}
    put("cifar/cifar-10-python.tar.gz", tar_of(names))
    put("cifar/cifar-100-python.tar.gz", tar_of({"c/train": batch(99, "fine_labels")}))
    assert [label for _, label in cifar.train10()()] == [2, 0, 1, 0]
    pixels, label = next(iter(cifar.test10()()))
    assert (pixels.dtype, pixels.shape, pixels[0]) == (np.float32, (3072,), np.float32(9 / 255))
    assert type(label) is int
    assert [label for _, label in cifar.train100()()] == [99, 0]
    with pytest.raises(FileNotFoundError, match="no file with 'test'"):
        cifar.test100()


def test_housing_is_scaled_over_all_rows_and_then_split(put):
    put("uci_housing/housing.data", b"".join(b" %d" % row * 14 + b"\r\n" for row in range(5)))
    train, test = list(uci_housing.train()()), list(uci_housing.test()())
    assert [features[12] for features, _ in train] == [-0.5, -0.25, 0, 0.25]
    assert [(features.shape, price.tolist()) for features, price in test] == [((13,), [4])]


@pytest.mark.parametrize(
    ("text", "message"),
    [(b"1 " * 14 + b"\n1 x", "line 2: expected a number"), (b"1 " * 13, "found 13 numbers")],
)
def test_a_bad_housing_file_is_named(put, text, message):
    put("uci_housing/housing.data", text)
    with pytest.raises(FormatError, match=f"housing.data.*{message}"):
        uci_housing.train()


def test_imdb_alternates_the_labels_and_numbers_words_by_count(put):
    reviews = {
        "aclImdb/train/neg/1.txt": b"Bad, bad film!",
        "aclImdb/train/pos/1.txt": "A good caf\xe9 film.\n".encode(),
        "aclImdb/train/pos/2.txt": b"GOOD film",
        "aclImdb/train/unsup/1.txt": b"film",
    }
    put("imdb/aclImdb_v1.tar.gz", tar_of(reviews))
    words = imdb.build_dict(re.compile("aclImdb/train/(pos|neg)"), 1)
    assert words == {"film": 0, "bad": 1, "good": 2, "<unk>": 3}
    assert list(imdb.train(words)()) == [([3, 2, 3, 0], 0), ([1, 1, 0], 1), ([2, 0], 0)]
    assert next(imdb.tokenize(re.compile(".*pos"))) == ["a", "good", "caf\xe9", "film"]


def test_imikolov_gives_ngrams_and_sentences(put):
    texts = {"train": b" a b <unk> \n a \n", "valid": b" b a \n"}
    files = {f"./simple-examples/data/ptb.{name}.txt": text for name, text in texts.items()}
    put("imikolov/simple-examples.tgz", tar_of(files))
    words = imikolov.build_dict(2)
    assert words == {"<e>": 0, "<s>": 1, "a": 2, "<unk>": 3}
    assert list(imikolov.train(words, 4)()) == [(1, 2, 3, 3), (2, 3, 3, 0)]
    assert list(imikolov.train(words, 3, imikolov.DataType.SEQ)()) == [([1, 2], [2, 0])]
    assert list(imikolov.test(words, 4)()) == [(1, 3, 2, 0)]


def test_split_files_are_shared_among_trainers(tmp_path):
    common.split(lambda: range(10), 4, str(tmp_path / "%d.pickle"))
    parts = [list(common.cluster_files_reader(f"{tmp_path}/*.pickle", 2, n)()) for n in (0, 1)]
    assert parts == [[0, 1, 2, 3, 4, 9], [5, 6, 7, 8]]
