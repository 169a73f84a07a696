"""2,000 film reviews, by Pang and Lee, as NLTK packs them. It does not need NLTK itself.

A sample is a list of word ids, and 1 if it praises, else 0.
"""

from __future__ import annotations

import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from paddle_compat.datasets.source import reporting_damage
from paddle_compat.legacy.v2.dataset import _files, common
from paddle_compat.python2.runtime import ordering

__all__ = ["convert", "get_word_dict", "test", "train"]

URL = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/movie_reviews.zip"
MD5 = "155de2b77c6834dd8eea7cbe88e93acb"
NUM_TRAINING_INSTANCES = 1600
NUM_TOTAL_INSTANCES = 2000

_REVIEW = re.compile(r"(?:movie_reviews/)?((?:neg|pos)/[^./][^/]*\.txt)")
_WORD = re.compile(r"\w+|[^\w\s]+")  # NLTK's rule for this corpus

Sample = tuple[list[int], int]


def _corpus() -> Path:
    """The unpacked folder or the zip, also where NLTK may have put it."""
    of_nltk = [*os.environ.get("NLTK_DATA", "").split(os.pathsep), "~/nltk_data"]
    for home in filter(None, (common.DATA_HOME, *of_nltk)):
        folder = Path(home, "corpora", "movie_reviews").expanduser()
        if folder.is_dir():
            return folder
        if home != common.DATA_HOME and folder.with_suffix(".zip").is_file():
            return folder.with_suffix(".zip")
    return Path(common._locate(URL, "corpora", MD5))


def _texts(corpus: Path) -> Iterator[tuple[str, bytes]]:
    if corpus.is_dir():
        for path in corpus.glob("*/*.txt"):
            yield path.relative_to(corpus).as_posix(), path.read_bytes()
        return
    with reporting_damage(str(corpus)), zipfile.ZipFile(corpus) as archive:
        yield from ((name, archive.read(name)) for name in archive.namelist())


def _reviews() -> dict[str, list[str]]:
    """The words of each review, by its name, such as `neg/cv000_29416.txt`."""
    corpus = _corpus()
    reviews = {
        match[1]: _WORD.findall(text.decode("utf-8-sig", "replace").lower())
        for name, text in sorted(_texts(corpus))
        if (match := _REVIEW.fullmatch(name))
    }
    if not reviews:
        raise FileNotFoundError(f"{corpus} holds no reviews in folders `neg` and `pos`")
    return reviews


def _numbered(reviews: Iterable[list[str]]) -> list[tuple[str, int]]:
    counts = Counter(word for words in reviews for word in words)
    # Words that tie keep the order of a Python 2 dict, as saved models expect.
    words = sorted(ordering.ordered(counts, counts), key=lambda word: -counts[word])
    return [(word, number) for number, word in enumerate(words)]


def _in_turn(names: Iterable[str]) -> list[str]:
    negative, positive = ([n for n in names if n.startswith(kind)] for kind in ("neg", "pos"))
    return [name for pair in zip(negative, positive, strict=False) for name in pair]


def get_word_dict() -> list[tuple[str, int]]:
    """Pairs of a word and its id, the commonest first."""
    return _numbered(_reviews().values())


def sort_files() -> list[str]:
    """The names of a negative and a positive review in turn, while there are both."""
    return _in_turn(_reviews())


def load_sentiment_data() -> list[Sample]:
    reviews = _reviews()
    ids = dict(_numbered(reviews.values()))
    return [
        ([ids[word] for word in reviews[name]], int(name.startswith("pos")))
        for name in _in_turn(reviews)
    ]


def reader_creator(data: Sequence[Sequence[Any]]) -> _files.ReaderOrSamples:
    return _files.ReaderOrSamples(lambda: ((list(sample[0]), sample[1]) for sample in data))


def train() -> _files.ReaderOrSamples:
    return reader_creator(load_sentiment_data()[:NUM_TRAINING_INSTANCES])


def test() -> _files.ReaderOrSamples:
    return reader_creator(load_sentiment_data()[NUM_TRAINING_INSTANCES:])


@common._fetcher
def fetch() -> None:
    _corpus()


download_data_if_not_yet = fetch


convert = common._converter("sentiment", sentiment_train=train, sentiment_test=test)
