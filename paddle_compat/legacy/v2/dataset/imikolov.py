"""The Penn Treebank text as Mikolov prepared it, as n-grams or as sentences of word ids."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from paddle_compat.legacy.v2.dataset import _files, common
from paddle_compat.legacy.v2.dataset.common import Reader
from paddle_compat.python2.runtime.strings import to_bytes

__all__ = ["DataType", "build_dict", "convert", "test", "train"]

URL = "http://www.fit.vutbr.cz/~imikolov/rnnlm/simple-examples.tgz"
MD5 = "30177ea32e27c525793142b6bf2c8e2d"

_TRAIN = "./simple-examples/data/ptb.train.txt"
_TEST = "./simple-examples/data/ptb.valid.txt"
_START, _END = "<s>", "<e>"


class DataType:
    NGRAM = 1  # a sample is n ids
    SEQ = 2  # a sample is a sentence, and the same one word later


def _lines(filename: str) -> list[bytes]:
    (text,) = _files.named_members(common._locate(URL, "imikolov", MD5), filename)
    return text.splitlines()


def word_count(f: Iterable[Any], word_freq: dict[str, int] | None = None) -> dict[str, int]:
    """Adds the words of some lines to `word_freq`; `<s>` and `<e>` count once a line."""
    counts = Counter[str]() if word_freq is None else word_freq
    for line in f:
        for word in (*_files.words_of(to_bytes(line)), _START, _END):
            counts[word] = counts.get(word, 0) + 1
    return counts


def build_dict(min_word_freq: int = 50) -> dict[str, int]:
    """Ids for the words seen more than `min_word_freq` times."""
    return _files.number_words(word_count(_lines(_TRAIN) + _lines(_TEST)), min_word_freq)


def reader_creator(filename: str, word_idx: Mapping[str, int], n: int, data_type: int) -> Reader:
    """`n` is the length of an n-gram; or, if positive, the longest sentence that is kept."""
    if data_type not in (DataType.NGRAM, DataType.SEQ):
        raise ValueError(f"data_type must be DataType.NGRAM or DataType.SEQ, not {data_type!r}")
    if data_type == DataType.NGRAM and n < 1:
        raise ValueError(f"an n-gram needs n of at least 1, not {n}")
    unknown = word_idx["<unk>"]

    def reader() -> Iterator[tuple[Any, ...]]:
        for words in map(_files.words_of, _lines(filename)):
            ids = [word_idx.get(word, unknown) for word in (_START, *words, _END)]
            if data_type == DataType.NGRAM:
                yield from (tuple(ids[start : start + n]) for start in range(len(ids) - n + 1))
            elif n <= 0 or len(ids) - 1 <= n:
                yield ids[:-1], ids[1:]

    return reader


def train(word_idx: Mapping[str, int], n: int, data_type: int = DataType.NGRAM) -> Reader:
    return reader_creator(_TRAIN, word_idx, n, data_type)


def test(word_idx: Mapping[str, int], n: int, data_type: int = DataType.NGRAM) -> Reader:
    return reader_creator(_TEST, word_idx, n, data_type)


@common._fetcher
def fetch() -> None:
    common._locate(URL, "imikolov", MD5)


convert = common._converter(
    "imikolov",
    imikolov_train=lambda: train(build_dict(), 5),
    imikolov_test=lambda: test(build_dict(), 5),
)
