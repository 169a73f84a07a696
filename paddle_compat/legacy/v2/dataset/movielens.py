"""MovieLens 1M, by GroupLens Research: a million ratings of films.

A sample is the user's id, sex, age group and job; the film's id, categories and title words; and
`[rating]`, from -3 to 5.
"""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from paddle_compat.datasets.source import Source
from paddle_compat.legacy.v2.dataset import _files, common
from paddle_compat.legacy.v2.dataset.common import Reader
from paddle_compat.python2 import finder
from paddle_compat.python2.runtime import sets, strings

__all__ = [
    "age_table",
    "convert",
    "get_movie_title_dict",
    "max_job_id",
    "max_movie_id",
    "max_user_id",
    "movie_categories",
    "movie_info",
    "test",
    "train",
    "user_info",
]

URL = "http://files.grouplens.org/datasets/movielens/ml-1m.zip"
MD5 = "c4d9eecfca2ab87c1945afe126590906"

age_table = [1, 18, 25, 35, 45, 50, 56]

# Empty until a function needs them.
MOVIE_INFO: dict[int, MovieInfo] = {}
USER_INFO: dict[int, UserInfo] = {}
MOVIE_TITLE_DICT: dict[str, int] = {}
CATEGORIES_DICT: dict[str, int] = {}
_loaded = ""  # the checksum of the archive that they hold

_YEAR = re.compile(r"\(\d+\)$")
Record = TypeVar("Record")


def _codec() -> tuple[str, str]:
    return ("ascii", "surrogateescape") if finder.is_installed() else ("latin-1", "strict")


def _title_words(title: str) -> list[str]:
    """Only ASCII letters are lowered, as in Python 2."""
    return [word.decode(*_codec()) for word in title.encode(*_codec()).lower().split()]


class MovieInfo:
    def __init__(self, index: int | str, categories: list[str], title: str) -> None:
        self.index, self.categories, self.title = int(index), categories, title

    def value(self) -> list[Any]:
        """The film's part of a sample."""
        words = [MOVIE_TITLE_DICT[word] for word in _title_words(self.title)]
        return [self.index, [CATEGORIES_DICT[name] for name in self.categories], words]

    def __repr__(self) -> str:
        return f"<MovieInfo id({self.index}), title({self.title}), categories({self.categories})>"


class UserInfo:
    def __init__(self, index: int | str, gender: str, age: int | str, job_id: int | str) -> None:
        self.index, self.is_male, self.job_id = int(index), gender == "M", int(job_id)
        self.age = age_table.index(int(age))

    def value(self) -> list[int]:
        """The user's part of a sample."""
        return [self.index, int(not self.is_male), self.age, self.job_id]

    def __repr__(self) -> str:
        gender, age = "M" if self.is_male else "F", age_table[self.age]
        return f"<UserInfo id({self.index}), gender({gender}), age({age}), job({self.job_id})>"


def _records(path: str, name: str, make: Callable[..., Record]) -> Iterator[Record]:
    """`make` applied to the fields of each line of a table."""
    source = Source(path, f"ml-1m/{name}.dat")
    for number, line in enumerate(_files.zipped_lines(source), start=1):
        try:
            if line:
                yield make(*line.decode(*_codec()).split("::"))
        except (TypeError, ValueError, KeyError):
            raise source.error(f"not a valid record: {line[:80]!r}", number) from None


def _numbered_as_in_a_set(words: Iterable[str]) -> dict[str, int]:
    """0.11 numbered them in the order of a Python 2 set, and saved models depend on it."""
    by_bytes = {strings.from_bytes(word.encode(*_codec())): word for word in words}
    return {by_bytes[key]: number for number, key in enumerate(sets.Set(list(by_bytes)))}


def _load() -> str:
    global _loaded, MOVIE_INFO, USER_INFO, MOVIE_TITLE_DICT, CATEGORIES_DICT
    path = common._locate(URL, "movielens", MD5)
    if _loaded == common.md5file(path):
        return path

    def movie(index: str, title: str, categories: str) -> MovieInfo:
        return MovieInfo(index, categories.split("|"), _YEAR.sub("", title))

    def user(index: str, gender: str, age: str, job: str, postcode: str) -> UserInfo:
        return UserInfo(index, gender, age, job)

    movies = list(_records(path, "movies", movie))
    USER_INFO = {each.index: each for each in _records(path, "users", user)}
    MOVIE_INFO = {each.index: each for each in movies}
    MOVIE_TITLE_DICT = _numbered_as_in_a_set(w for each in movies for w in _title_words(each.title))
    CATEGORIES_DICT = _numbered_as_in_a_set(name for each in movies for name in each.categories)
    _loaded = common.md5file(path)
    return path


def _reader(is_test: bool, rand_seed: int, test_ratio: float) -> Reader:
    def rating(user: str, movie: str, stars: str, time: str) -> tuple[UserInfo, MovieInfo, float]:
        return USER_INFO[int(user)], MOVIE_INFO[int(movie)], float(stars) * 2 - 5

    def reader() -> Iterator[list[Any]]:
        draw = random.Random(rand_seed).random
        for user, movie, score in _records(_load(), "ratings", rating):
            if (draw() < test_ratio) == is_test:
                yield [*user.value(), *movie.value(), [score]]

    return reader


def train(*, rand_seed: int = 0, test_ratio: float = 0.1) -> Reader:
    """The ratings that `test` leaves, given the same arguments."""
    return _reader(False, rand_seed, test_ratio)


def test(*, rand_seed: int = 0, test_ratio: float = 0.1) -> Reader:
    return _reader(True, rand_seed, test_ratio)


def get_movie_title_dict() -> dict[str, int]:
    _load()
    return MOVIE_TITLE_DICT


def movie_categories() -> dict[str, int]:
    _load()
    return CATEGORIES_DICT


def movie_info() -> dict[int, MovieInfo]:
    _load()
    return MOVIE_INFO


def user_info() -> dict[int, UserInfo]:
    _load()
    return USER_INFO


def max_movie_id() -> int:
    return max(movie_info())


def max_user_id() -> int:
    return max(user_info())


def max_job_id() -> int:
    return max(user.job_id for user in user_info().values())


@common._fetcher
def fetch() -> None:
    common._locate(URL, "movielens", MD5)


convert = common._converter("movielens", movielens_train=train, movielens_test=test)
