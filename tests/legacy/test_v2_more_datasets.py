"""The data sets of translation, roles, ratings, ranking and images, on small made archives."""

import gzip
import io
import random
import struct
import zipfile
import zlib

import numpy as np
import pytest

from paddle_compat import Feeder, integer_value, integer_value_sequence
from paddle_compat.datasets import FormatError
from paddle_compat.legacy.v2 import dataset
from paddle_compat.legacy.v2.dataset import (
    _files,
    common,
    conll05,
    flowers,
    imdb,
    movielens,
    mq2007,
    sentiment,
    voc2012,
    wmt14,
)
from paddle_compat.legacy.v2.minibatch import batch
from paddle_compat.legacy.v2.reader import creator
from support.legacy import output, run, tar_of, write

pytestmark = pytest.mark.filterwarnings("ignore:.*differs from the published file")

# In the orders of CPython 2.7's sets and dicts.
TITLES = {"story": 0, "toy": 1, "misérables": 2, "les": 3}
CATEGORIES = {"Comedy": 0, "Drama": 1, "Animation": 2}
WORDS = ["film", "bad", "!?", "'", ",", "t", "isn"]


@pytest.fixture(autouse=True)
def put(tmp_path, monkeypatch):
    def offline(url, target, md5sum):
        raise OSError("offline")

    monkeypatch.setattr(_files, "_fetch_once", offline)
    monkeypatch.setattr(common, "DATA_HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("NLTK_DATA", raising=False)
    return lambda name, content: write(tmp_path, {name: content})


def zip_of(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def rar_of(name, content):
    """A RAR 4 archive with one stored file."""

    def block(kind, flags, fields):
        header = struct.pack("<BHH", kind, flags, 7 + len(fields)) + fields
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    size = len(content)
    entry = struct.pack("<IIBIIBBHI", size, size, 3, zlib.crc32(content), 0, 20, 48, len(name), 0)
    return b"Rar!\x1a\x07\0" + block(115, 0, bytes(6)) + block(116, 0x8000, entry + name) + content


def encoded(image, kind):
    data = io.BytesIO()
    image.save(data, kind)
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("conll05", "conll05st/conll05st-tests.tar.gz"),
        ("flowers", "flowers/102flowers.tgz"),
        ("movielens", "movielens/ml-1m.zip"),
        ("mq2007", "MQ2007/7b6dbbe2-842c-11e4-a536-bcaec51b9163_MQ2007.rar"),
        ("sentiment", "corpora/movie_reviews.zip"),
        ("voc2012", "voc2012/VOCtrainval_11-May-2012.tar"),
        ("wmt14", "wmt14/wmt14.tgz"),
    ],
)
def test_a_missing_file_is_named_with_its_place(tmp_path, name, file):
    with pytest.raises(OSError, match=f"put it at {tmp_path / file}"):
        getattr(dataset, name).fetch()


def test_imdb_is_a_reader_and_also_the_samples(put):
    reviews = {"aclImdb/train/pos/1.txt": b"a a", "aclImdb/train/neg/1.txt": b"b"}
    put("imdb/aclImdb_v1.tar.gz", tar_of(reviews))
    words, samples = {"a": 0, "<unk>": 1}, [([0, 0], 0), ([1], 1)]
    for reader in (imdb.train(words), lambda: imdb.train(words)):
        assert [list(batch(reader, 10)()) for _ in range(2)] == [[samples]] * 2
        with Feeder(reader, [integer_value_sequence(2), integer_value(2)], 1) as feeder:
            assert [len(list(feeder)) for _ in range(2)] == [2, 2]
    once = imdb.train(words)
    assert [next(once), *once] == samples


def test_wmt14(put):
    pairs = b"le chat\tthe cat\r\nno tab\n" + b"le " * 79 + b"\tthe\nchat x\tcat\n"
    files = {
        "wmt14/src.dict": b"<s>\n<e>\n<unk>\nle\nchat\n",
        "wmt14/trg.dict": b"<s>\n<e>\n<unk>\ncat\nthe\n",
        "wmt14/train/train": pairs,
        "wmt14/gen/gen": b"le\tthe\n",
    }
    put("wmt14/wmt14.tgz", tar_of(files))
    assert list(wmt14.train(5)()) == [
        ([0, 3, 4, 1], [0, 4, 3], [4, 3, 1]),
        ([0, 4, 2, 1], [0, 3], [3, 1]),
    ]
    assert list(wmt14.gen(4)()) == [([0, 3, 1], [0, 2], [2, 1])]
    assert wmt14.get_dict(4)[1][3] == "cat"
    assert wmt14.get_dict(9, reverse=False)[0]["chat"] == 4
    with pytest.raises(FileNotFoundError, match="holds no file test/test"):
        next(wmt14.test(5)())


def put_conll05(put, props):
    put("conll05st/wordDict.txt", "<unk>\nbos\neos\nhe\nran\n")
    put("conll05st/verbDict.txt", "fall\nrun\n")
    put("conll05st/targetDict.txt", "O\nB-V\nB-A0\nI-A0\n")
    member = "conll05st-release/test.wsj/{0}/test.wsj.{0}.gz".format
    files = {member("words"): b"he\nran\nand\nthen\nfell\n\noh\n\n", member("props"): props}
    put("conll05st/conll05st-tests.tar.gz", tar_of({n: gzip.compress(t) for n, t in files.items()}))


def test_conll05(put):
    put_conll05(put, b"- (A0*) (A0*\nrun (V*) *\n- * *)\n- * *\nfall * (V*)\n\n-\n\n")
    ran, fell = conll05.test()()
    assert ran[0] == fell[0] == [3, 4, 0, 0, 0]
    assert ran[1:] == (*([n] * 5 for n in (1, 3, 4, 0, 0, 1)), [1, 1, 1, 1, 0], [2, 1, 0, 0, 0])
    assert fell[1:] == (*([n] * 5 for n in (0, 0, 0, 2, 2, 0)), [0, 0, 1, 1, 1], [2, 3, 3, 0, 1])


@pytest.mark.parametrize("props", [b"- *\nrun (V*)\n", b"- *\nrun V\n- *\n- *\n- *\n\n-\n"])
def test_conll05_refuses_roles_that_do_not_fit(put, props):
    put_conll05(put, props)
    with pytest.raises(FormatError, match="the sentence at line 1"):
        list(conll05.test()())


MOVIES = {
    "ml-1m/movies.dat": b"1::Toy Story (1995)::Animation|Comedy\n"
    b"5::Les Mis\xe9rables (1998)::Drama\n",
    "ml-1m/users.dat": b"1::F::1::10::48067\n7::M::56::16::70072\n",
    "ml-1m/ratings.dat": b"".join(
        b"%d::5::%d::97\n" % (1 + n % 2 * 6, n % 5 + 1) for n in range(40)
    ),
}


def test_movielens(put):
    put("movielens/ml-1m.zip", zip_of(MOVIES))
    assert movielens.get_movie_title_dict() == TITLES
    assert movielens.movie_categories() == CATEGORIES
    assert (movielens.max_user_id(), movielens.max_movie_id(), movielens.max_job_id()) == (7, 5, 16)
    film = [5, [CATEGORIES["Drama"]], [TITLES["les"], TITLES["misérables"]]]
    train, test = list(movielens.train()()), list(movielens.test()())
    assert train[:2] == [[1, 1, 0, 10, *film, [-3.0]], [7, 0, 6, 16, *film, [-1.0]]]
    draws = random.Random(0)
    assert 0 < len(test) == 40 - len(train) == sum(draws.random() < 0.1 for _ in range(40))
    assert repr(movielens.user_info()[7]) == "<UserInfo id(7), gender(M), age(56), job(16)>"


def test_a_data_set_converts_itself_to_recordio(put, tmp_path):
    put("movielens/ml-1m.zip", zip_of(MOVIES))
    movielens.convert(str(tmp_path))
    converted = creator.recordio(str(tmp_path / "movielens_test-00000"))
    assert sorted(converted()) == sorted(movielens.test()()) != []


def test_movielens_names_a_bad_line(put):
    put("movielens/ml-1m.zip", zip_of({**MOVIES, "ml-1m/ratings.dat": b"1::1::5::0\n1::9::5::0\n"}))
    with pytest.raises(FormatError, match=r"ratings\.dat, line 2"):
        list(movielens.train()())


@pytest.mark.subprocess
def test_a_python_2_program_gets_byte_strings_with_the_same_ids(put, tmp_path):
    put("movielens/ml-1m.zip", zip_of(MOVIES))
    source = (
        r"import paddle.v2 as p; print p.dataset.movielens.get_movie_title_dict()['mis\xe9rables']"
    )
    shown = output(run(tmp_path, "-c", source, PADDLE_COMPAT_DATA_HOME=str(tmp_path)))
    assert int(shown) == TITLES["misérables"]


def judged(*rows):
    features = " ".join(f"{number}:{{0}}" for number in range(1, 47))
    lines = (f"{s} qid:{q} {features.format(i)} #docid = {i}\r\n" for i, (q, s) in enumerate(rows))
    return "".join(lines).encode()


@pytest.mark.parametrize("packed", [False, True])
def test_mq2007(put, packed):
    content = judged((10, 0), (10, 2), (10, 0), (11, 0), (12, 1))
    if packed:
        pytest.importorskip("rarfile")
        put(
            "MQ2007/" + mq2007.URL.split("/")[-1],
            rar_of(b"MQ2007\\MQ2007\\Fold1\\train.txt", content),
        )
    else:
        put("MQ2007/MQ2007/MQ2007/Fold1/train.txt", content)
    pairs = [(label.tolist(), a[0], b[45]) for label, a, b in mq2007.train()]
    assert pairs == [([1], 1, 0), ([1], 1, 2)]
    lists = list(mq2007.train(format="listwise", shuffle=False))
    assert [(s.tolist(), f[:, 0].tolist()) for s, f in lists] == [
        ([[2], [0], [0]], [1, 0, 2]),
        ([[1]], [4]),
    ]
    assert sorted(sample[:2] for sample in mq2007.train(format="plain_txt")) == [(10, 2), (12, 1)]
    assert sorted(score for score, _ in mq2007.train(format="pointwise")) == [1, 2]


def test_mq2007_refuses_a_short_line_and_an_unknown_format(put):
    put("MQ2007/MQ2007/Fold1/test.txt", judged((1, 1)) + b"1 qid:1 1:0.5\n")
    with pytest.raises(FormatError, match="line 2: expected 46 features"):
        next(mq2007.test())
    with pytest.raises(ValueError, match="format must be one of"):
        next(mq2007.test(format="list"))


@pytest.mark.parametrize("packed", [False, True])
def test_sentiment(put, monkeypatch, packed):
    texts = {"neg/a": "bad , bad film", "neg/b": "isn't", "pos/a": "film film !?", "pos/b": "film"}
    files = {f"movie_reviews/{name}.txt": text for name, text in texts.items()}
    for name, content in ({"movie_reviews.zip": zip_of(files)} if packed else files).items():
        put(f"corpora/{name}", content)
    monkeypatch.setattr(sentiment, "NUM_TRAINING_INSTANCES", 3)
    ids = dict(sentiment.get_word_dict())
    assert list(ids) == WORDS
    assert list(sentiment.train()) == [
        ([1, ids[","], 1, 0], 0),
        ([0, 0, ids["!?"]], 1),
        ([ids["isn"], ids["'"], ids["t"]], 0),
    ]
    assert list(sentiment.test()()) == [([0], 1)]


def test_flowers(put, tmp_path):
    matlab, image = pytest.importorskip("scipy.io"), pytest.importorskip("PIL.Image")
    red = encoded(image.new("RGB", (8, 8), (200, 0, 0)), "PNG")
    put("flowers/102flowers.tgz", tar_of({f"jpg/image_0000{n}.jpg": red for n in (3, 1, 2)}))
    matlab.savemat(tmp_path / "flowers/imagelabels.mat", {"labels": [[77, 1, 102, 5]]})
    matlab.savemat(tmp_path / "flowers/setid.mat", {"tstid": [[1, 3]], "trnid": 2, "valid": 4})
    assert list(flowers.train(mapper=lambda sample: sample)()) == [(red, 101), (red, 76)]
    ((pixels, label),) = flowers.test(use_xmap=False)()
    assert (pixels.shape, pixels.dtype, label) == ((3 * 224 * 224,), np.float32, 0)
    assert pixels[:: 224 * 224] == pytest.approx([-103.94, -116.78, 200 - 123.68])
    with pytest.raises(FormatError, match=r"lacks 1 images, such as jpg/image_00004\.jpg"):
        list(flowers.valid()())


def test_voc2012(put):
    image = pytest.importorskip("PIL.Image")
    classes = image.frombytes("P", (3, 2), bytes([0, 1, 2, 20, 255, 0]))
    classes.putpalette([value for n in range(256) for value in (255 - n, 0, n)])
    files = {
        voc2012.SET_FILE.format("trainval"): b"a\r\n",
        voc2012.SET_FILE.format("val"): b"b\n",
        voc2012.DATA_FILE.format("a"): encoded(image.new("RGB", (3, 2), (9, 8, 7)), "PNG"),
        voc2012.LABEL_FILE.format("a"): encoded(classes, "PNG"),
    }
    put("voc2012/VOCtrainval_11-May-2012.tar", gzip.decompress(tar_of(files)))
    ((pixels, labels),) = voc2012.train()()
    assert pixels.tolist() == [[[9, 8, 7]] * 3] * 2
    assert labels.tolist() == [[0, 1, 2], [20, 255, 0]]
    with pytest.raises(FileNotFoundError, match=r"JPEGImages/b\.jpg"):
        list(voc2012.val()())
