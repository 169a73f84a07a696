"""Boston house prices, by Harrison and Rubinfeld. A sample is 13 scaled features and a price."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from paddle_compat.datasets.source import Source
from paddle_compat.datasets.text import numbered_lines, quoted
from paddle_compat.legacy.v2.dataset import common
from paddle_compat.legacy.v2.dataset.common import Reader

__all__ = ["convert", "test", "train"]

URL = "https://archive.ics.uci.edu/ml/machine-learning-databases/housing/housing.data"
MD5 = "d4accdce7a25600298819f8e28e8d593"
URL_MODEL = "https://github.com/PaddlePaddle/book/raw/develop/01.fit_a_line/fit_a_line.tar"
MD5_MODEL = "52fc3da8ef3937822fcdd87ee05c0c9b"
feature_names = "CRIM ZN INDUS CHAS NOX RM AGE DIS RAD TAX PTRATIO B LSTAT".split()  # noqa: SIM905

# Set by `load_data`. Programs call that themselves to train on a file of their own.
UCI_TRAIN_DATA: Any = None
UCI_TEST_DATA: Any = None


def _read_table(source: Source, width: int) -> np.ndarray:
    """Numbers between spaces. A row may run over several lines, as in some published copies."""
    values: list[float] = []
    for number, line in numbered_lines(source):
        words = line.split()
        if len(values) % width + len(words) > width:
            raise source.error(f"the numbers do not make rows of {width}", number)
        for word in words:
            try:
                values.append(float(word))
            except ValueError:
                values.append(math.nan)
            if not math.isfinite(values[-1]):
                raise source.error(f"expected a number, found {quoted(word)}", number)
    if not values or len(values) % width:
        raise source.error(f"expected rows of {width} numbers, found {len(values)} numbers in all")
    return np.reshape(values, (-1, width))


def load_data(filename: str, feature_num: int = 14, ratio: float = 0.8) -> None:
    """Centres each feature, divides it by its range, and splits the rows, if not yet done."""
    global UCI_TRAIN_DATA, UCI_TEST_DATA
    if UCI_TRAIN_DATA is not None and UCI_TEST_DATA is not None:
        return
    table = _read_table(Source.of(filename), feature_num)
    features = table[:, :-1]
    ranges = np.ptp(features, axis=0)
    features -= features.sum(axis=0) / len(table)
    features /= np.where(ranges > 0, ranges, 1)
    UCI_TRAIN_DATA, UCI_TEST_DATA = np.split(table, [int(len(table) * ratio)])


def _load_published() -> None:
    if UCI_TRAIN_DATA is None or UCI_TEST_DATA is None:
        load_data(common._locate(URL, "uci_housing", MD5))


def train() -> Reader:
    _load_published()
    return lambda: ((row[:-1], row[-1:]) for row in UCI_TRAIN_DATA)


def test() -> Reader:
    _load_published()
    return lambda: ((row[:-1], row[-1:]) for row in UCI_TEST_DATA)


def model() -> Any:
    """The parameters of the published linear model."""
    from paddle_compat.legacy.v2.parameters import Parameters

    with open(common._locate(URL_MODEL, "fit_a_line.tar", MD5_MODEL), "rb") as file:
        return Parameters.from_tar(file)


@common._fetcher
def fetch() -> None:
    common._locate(URL, "uci_housing", MD5)


convert = common._converter("uci_housing", uci_housing_train=train, uci_houseing_test=test)
