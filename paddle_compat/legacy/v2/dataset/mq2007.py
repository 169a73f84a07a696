"""MQ2007 of LETOR 4.0, by Qin and Liu: documents with 46 features and a relevance to a query.

Unlike in the other data sets, `train` and `test` are readers themselves, and are not called first.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from paddle_compat.datasets.source import FormatError
from paddle_compat.feeding import decorators
from paddle_compat.legacy.v2.dataset import _files, common

__all__ = ["test", "train"]

URL = (
    "http://www.bigdatalab.ac.cn/benchmark/upload/download_source/"
    "7b6dbbe2-842c-11e4-a536-bcaec51b9163_MQ2007.rar"
)
MD5 = "7be1640ae95c6408dab0ae7207bdc706"
_FEATURES = 46


class Query:
    """One document, as judged for one query."""

    def __init__(
        self,
        query_id: int = -1,
        relevance_score: int = -1,
        feature_vector: list[float] | None = None,
        description: str = "",
    ) -> None:
        self.query_id, self.relevance_score = query_id, relevance_score
        self.feature_vector = [] if feature_vector is None else feature_vector
        self.description = description

    def __str__(self) -> str:
        return " ".join(map(str, (self.relevance_score, self.query_id, *self.feature_vector)))


class QueryList(list[Query]):
    """The documents of one query."""

    def __init__(self, querylist: Iterable[Query] | None = None) -> None:
        super().__init__(querylist or ())
        if len({query.query_id for query in self}) > 1:
            raise ValueError("the documents of a QueryList must have one query_id")

    @property
    def query_id(self) -> int:
        return self[0].query_id if self else -1

    @property
    def querylist(self) -> list[Query]:
        return self


def _ranked(querylist: Iterable[Query]) -> list[Query]:
    return sorted(QueryList(querylist), key=lambda query: -query.relevance_score)


def gen_plain_txt(querylist: Iterable[Query]) -> Iterator[tuple[int, int, np.ndarray]]:
    for query in _ranked(querylist):
        yield query.query_id, query.relevance_score, np.array(query.feature_vector)


def gen_point(querylist: Iterable[Query]) -> Iterator[tuple[int, np.ndarray]]:
    return (sample[1:] for sample in gen_plain_txt(querylist))


def gen_pair(querylist: Iterable[Query], partial_order: str = "full") -> Iterator[Any]:
    """`([1], better, worse)` for every two documents that differ in relevance."""
    for better, worse in itertools.combinations(_ranked(querylist), 2):
        if better.relevance_score > worse.relevance_score:
            yield np.array([1]), np.array(better.feature_vector), np.array(worse.feature_vector)


def gen_list(querylist: Iterable[Query]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    ranked = _ranked(querylist)
    scores = np.array([[query.relevance_score] for query in ranked])
    yield scores, np.array([query.feature_vector for query in ranked])


def query_filter(querylists: Iterable[QueryList]) -> list[QueryList]:
    """Leaves out the queries that have no relevant document."""
    return [each for each in querylists if sum(query.relevance_score for query in each)]


def _parse(line: bytes) -> Query:
    """From `2 qid:10 1:0.05 2:0.00 ... #comment`."""
    fields, _, comment = line.partition(b"#")
    score, query, *features = (field.rpartition(b":")[2] for field in fields.split())
    if len(features) != _FEATURES:
        raise ValueError(f"expected {_FEATURES} features, found {len(features)}")
    values = list(map(float, features))
    return Query(int(query), int(score), values, _files.string_of(comment.strip()))


def _content(filepath: str) -> bytes:
    """From where 0.11 unpacked the archive, or else from the archive."""
    tail = filepath.replace("MQ2007/", "")
    for name in (filepath, f"MQ2007/{tail}", tail):
        if (path := Path(common.DATA_HOME, "MQ2007", name)).is_file():
            return path.read_bytes()
    archive = fetch()
    advice = f"or unpack it so that {path} exists"
    try:
        import rarfile
    except ImportError as error:
        raise ImportError(f"to read {archive}, pip install rarfile, {advice}") from error
    try:
        with rarfile.RarFile(archive) as members:
            for name in members.namelist():
                if name.replace("MQ2007/", "") == tail:
                    return bytes(members.read(name))
    except rarfile.RarCannotExec as error:
        raise OSError(f"to read {archive}, install unrar or bsdtar, {advice}") from error
    except rarfile.Error as error:
        raise FormatError(f"{archive}: the archive is truncated or damaged ({error})") from None
    raise FileNotFoundError(f"{archive} holds no file {filepath}")


def load_from_text(filepath: str, shuffle: bool = True, fill_missing: int = -1) -> list[QueryList]:
    """The queries of one file of the archive. `fill_missing` never had an effect."""
    queries = []
    for number, line in enumerate(_files.lines_of(_content(filepath)), start=1):
        try:
            queries += [_parse(line)] if line else []
        except ValueError as error:
            raise FormatError(f"{filepath}, line {number}: {error}") from None
    if not queries:
        raise FormatError(f"{filepath} is empty")
    runs = itertools.groupby(queries, key=lambda query: query.query_id)
    lists = [QueryList(run) for _, run in runs]
    if not shuffle:
        return lists
    return [lists[index] for index in decorators.shuffle(lambda: range(len(lists)), len(lists))()]


_FORMATS = {
    "pairwise": gen_pair,
    "listwise": gen_list,
    # As in 0.11, these two give only the best document of each query.
    "pointwise": lambda queries: itertools.islice(gen_point(queries), 1),
    "plain_txt": lambda queries: itertools.islice(gen_plain_txt(queries), 1),
}


def __reader__(
    filepath: str, format: str = "pairwise", shuffle: bool = True, fill_missing: int = -1
) -> Iterator[Any]:
    if format not in _FORMATS:
        raise ValueError(f"format must be one of {', '.join(_FORMATS)}, not {format!r}")
    for queries in query_filter(load_from_text(filepath, shuffle)):
        yield from _FORMATS[format](queries)  # type: ignore[operator]


train = functools.partial(__reader__, filepath="MQ2007/MQ2007/Fold1/train.txt")
test = functools.partial(__reader__, filepath="MQ2007/MQ2007/Fold1/test.txt")


@common._fetcher
def fetch() -> str:
    return common._locate(URL, "MQ2007", MD5)
