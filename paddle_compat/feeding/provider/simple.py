"""`SimpleData`: text files with a label and then a sample's values on each line."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from paddle_compat.base.text import Decoder
from paddle_compat.feeding.input_types import dense_vector, integer_value
from paddle_compat.feeding.provider.declaration import CacheType, Provider, provider

_LABELS = 2**31 - 1  # the source does not say; the layer that reads a label checks it


def simple_provider(data_config: Any, files: list[str], is_train: bool) -> Provider:
    """Its slots are the values and the label. `buffer_capacity` is the size of the shuffle pool."""
    if data_config.feat_dim < 1 or data_config.context_len < 0:
        raise ValueError("SimpleData needs a feat_dim from 1 up, and a context_len from 0 up")
    size = data_config.feat_dim * (2 * data_config.context_len + 1)

    @provider(
        [dense_vector(size), integer_value(_LABELS)],
        pool_size=data_config.buffer_capacity,
        cache=CacheType.CACHE_PASS_IN_MEM,
    )
    def SimpleData(settings: Provider, path: str) -> Iterator[tuple[np.ndarray, int]]:
        for number, line in enumerate(_lines(path), start=1):
            if fields := line.split():
                try:
                    yield _sample(fields, size)
                except ValueError as error:
                    raise ValueError(f"{path}, line {number}: {error}") from None

    made: Provider = SimpleData(files, is_train=is_train)
    return made


def _lines(path: str) -> list[str]:
    with open(path, "rb") as stream:
        text = "".join(Decoder(path, warn=False).decode(stream))
    return text.removeprefix("\ufeff").split("\n")


def _sample(fields: list[str], size: int) -> tuple[np.ndarray, int]:
    if len(fields) != size + 1:
        raise ValueError(
            f"expected a label and {size} values between spaces, but there are {len(fields)} fields"
        )
    label = float(fields[0])
    if not label.is_integer():
        raise ValueError(f"the label must be a whole number, not {fields[0]!r}")
    return np.array(fields[1:], np.float32), int(label)
