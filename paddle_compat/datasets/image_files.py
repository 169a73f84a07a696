"""A data set with one file an image, however the files were found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from paddle_compat.datasets import images
from paddle_compat.datasets.dataset import (
    Block,
    Dataset,
    check_samples,
    count_classes,
    rows_per_block,
)
from paddle_compat.datasets.source import FormatError

_IMAGES_THAT_DECIDE_THE_MODE = 100


class MixedImagesError(FormatError):
    """The images differ in size or in colour, and the caller has not said which to use."""


def dataset_of_files(
    title: str,
    files: list[str],
    classes: list[int] | None,
    label_names: Sequence[str] | None,
    size: int | tuple[int, int] | None,
    mode: str | None,
    seed: int | None,
    decisions: dict[str, str] | None = None,
) -> Dataset:
    if not files:
        raise FormatError(f"{title}: found no images ({', '.join(images.EXTENSIONS)})")
    labels = None if classes is None else np.array(classes, np.int64)
    if seed is not None:
        order = np.random.RandomState(seed).permutation(len(files))
        files = [files[index] for index in order]
        labels = None if labels is None else labels[order]
    spread = files[:: -(-len(files) // _IMAGES_THAT_DECIDE_THE_MODE)]
    seems_grey = mode is None and all(map(images.is_grey, spread))
    mode = mode or ("L" if seems_grey else "RGB")
    height, width, channels = images.open_image(files[0], mode).shape
    if size is not None:
        height, width = (size, size) if isinstance(size, int) else size
    shape = (channels, height, width)
    check_samples(title, (len(files), *shape), np.dtype(np.uint8))
    load = partial(_load, mode, height, width, size is not None, seems_grey)
    blocks = partial(_blocks, files, labels, load, rows_per_block(channels * height * width))
    decided = {**(decisions or {}), "mode": mode}.copy
    return Dataset(title, blocks, shape, len(files), label_names, count_classes(labels), decided)


def _load(
    mode: str, height: int, width: int, stretch: bool, must_be_grey: bool, file: str
) -> np.ndarray:
    if must_be_grey and not images.is_grey(file):
        raise MixedImagesError(f"{file}: a colour image among grey ones; pass mode='RGB' or 'L'")
    image = images.open_image(file, mode)
    if image.shape[:2] != (height, width) and not stretch:
        raise MixedImagesError(
            f"{file}: expected {height} x {width} pixels like the first image, found "
            f"{image.shape[0]} x {image.shape[1]}; pass size= to resize them all"
        )
    return images.resize(image, height, width).transpose(2, 0, 1).ravel()


def _blocks(
    files: list[str], labels: np.ndarray | None, load: partial[np.ndarray], step: int
) -> Iterator[Block]:
    for start in range(0, len(files), step):
        rows = slice(start, start + step)
        yield np.stack(list(map(load, files[rows]))), None if labels is None else labels[rows]
