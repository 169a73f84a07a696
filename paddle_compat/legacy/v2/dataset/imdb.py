"""Film reviews, by Maas and others. A sample is a list of word ids, and 0 if it praises, else 1."""

from __future__ import annotations

import functools
import itertools
import re
import string
from collections import Counter
from collections.abc import Iterator, Mapping

from paddle_compat.legacy.v2._archives import tar_members
from paddle_compat.legacy.v2.dataset import _files, common
from paddle_compat.legacy.v2.dataset.common import Reader

__all__ = ["build_dict", "convert", "test", "train", "word_dict"]

URL = "http://ai.stanford.edu/%7Eamaas/data/sentiment/aclImdb_v1.tar.gz"
MD5 = "7c2ac02c03563afcf9b574c7e56c153a"

_PUNCTUATION = string.punctuation.encode()


def _reviews(*patterns: re.Pattern[str]) -> Iterator[tuple[str, list[str]]]:
    path = common._locate(URL, "imdb", MD5)
    found = tar_members(path, lambda name: any(pattern.match(name) for pattern in patterns))
    for name, text in found:
        yield name, _files.words_of(text.translate(None, _PUNCTUATION).lower())


def tokenize(pattern: re.Pattern[str]) -> Iterator[list[str]]:
    """The lower-case words, without punctuation, of each review whose file name matches."""
    return (words for _, words in _reviews(pattern))


def build_dict(pattern: re.Pattern[str], cutoff: int) -> dict[str, int]:
    """Ids for the words that those reviews use more than `cutoff` times."""
    return _files.number_words(Counter(itertools.chain.from_iterable(tokenize(pattern))), cutoff)


def word_dict() -> dict[str, int]:
    return build_dict(re.compile(r"aclImdb/(train|test)/(pos|neg)/.*\.txt$"), 150)


def reader_creator(
    pos_pattern: re.Pattern[str],
    neg_pattern: re.Pattern[str],
    word_idx: Mapping[str, int],
    buffer_size: int = 1000,
) -> Reader:
    """A reader that gives the two kinds of review in turn."""
    unknown = word_idx["<unk>"]

    @functools.cache  # unpacking the archive takes longer than a pass of most networks
    def load() -> tuple[list[list[int]], list[list[int]]]:
        by_label: tuple[list[list[int]], list[list[int]]] = ([], [])
        for name, words in _reviews(pos_pattern, neg_pattern):
            ids = [word_idx.get(word, unknown) for word in words]
            by_label[0 if pos_pattern.match(name) else 1].append(ids)
        if not any(by_label):
            raise FileNotFoundError(f"the IMDB archive has no file like {pos_pattern.pattern}")
        return by_label

    def reader() -> Iterator[tuple[list[int], int]]:
        for pair in itertools.zip_longest(*load()):
            yield from ((list(ids), label) for label, ids in enumerate(pair) if ids is not None)

    return _files.ReaderOrSamples(reader)


def _split(name: str, word_idx: Mapping[str, int]) -> Reader:
    positive, negative = (re.compile(rf"aclImdb/{name}/{kind}/.*\.txt$") for kind in ("pos", "neg"))
    return reader_creator(positive, negative, word_idx)


def train(word_idx: Mapping[str, int]) -> Reader:
    return _split("train", word_idx)


def test(word_idx: Mapping[str, int]) -> Reader:
    return _split("test", word_idx)


@common._fetcher
def fetch() -> None:
    common._locate(URL, "imdb", MD5)


convert = common._converter(
    "imdb", imdb_train=lambda: train(word_dict()), imdb_test=lambda: test(word_dict())
)
