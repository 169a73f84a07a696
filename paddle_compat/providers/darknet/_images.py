"""Lists of paths and labels, and the images that they name."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle_compat.base.text import Decoder
from paddle_compat.datasets import images
from paddle_compat.datasets.source import PathLike, Source
from paddle_compat.datasets.text import numbered_lines
from paddle_compat.providers._checks import Seed, whole
from paddle_compat.providers.darknet._data import (
    adopt,
    data,
    draw,
    flat_buffer,
    is_latest,
    part_of,
)

Paths = Sequence[PathLike]
Labels = Sequence[str]


def get_paths(filename: PathLike) -> list[str]:
    """The lines of a file, without the blanks at their ends. Empty ones may only come last."""
    source = Source.of(filename)
    lines: list[str] = []
    decoder = Decoder(source.name, warn=False)  # Labels too are parts of file names.
    for number, line in numbered_lines(source, decoder):
        if not line.strip():
            continue
        if number != len(lines) + 1:
            raise source.error("a blank line would shift or match every label", len(lines) + 1)
        lines.append(decoder.as_file_name(line).rstrip())
    return lines


def get_labels(filename: PathLike) -> list[str]:
    """The lines of a file. A label's class is its position."""
    return get_paths(filename)


def fill_truth(path: PathLike, labels: Labels, k: int, truth: Any, *, strict: bool = False) -> None:
    """Set `truth[i]` to 1 if `labels[i]` occurs anywhere in `path`, else to 0, for `i < k`.

    Unless exactly one label matches, this warns, or with `strict` raises `ValueError`. With one
    class, no match is simply a negative example.
    """
    k = _count_among("k", k, labels, "labels")
    if isinstance(truth, list) and len(truth) < k:
        raise ValueError(f"truth has room for {len(truth)} values, but {k} are needed")
    target = truth if isinstance(truth, list) else flat_buffer("truth", truth, k)
    name = os.fspath(path)
    matches = [float(label in name) for label in labels[:k]]
    if sum(matches) != 1 and k > 1:
        found = [label for label in labels[:k] if label in name]
        problem = f"{name} should match one label, but matches {found or 'none'}"
        if strict:
            raise ValueError(problem)
        warnings.warn(problem, stacklevel=2)
    target[:k] = matches


def load_data_image_paths(
    paths: Paths,
    n: int,
    labels: Labels,
    k: int,
    h: int,
    w: int,
    *,
    style: str = "2014",
    strict: bool = False,
) -> data:
    """The first `n` images as three planes of `h` x `w`. If either is 0, they keep their size.

    The "2014" style gives blue, green and red from 0 to 255, cropped to the right proportions.
    The "latest" gives red, green and blue from 0 to 1, stretched.
    """
    latest = is_latest(style)
    chosen = paths[: _count_among("n", n, paths, "paths")]
    height, width = whole("h", h, 0), whole("w", w, 0)
    truths = np.zeros((len(chosen), _count_among("k", k, labels, "labels")), np.float32)
    for path, truth in zip(chosen, truths, strict=True):
        fill_truth(path, labels, k, truth, strict=strict)

    planes = np.empty((0, 3, height, width), np.float32)
    for row, path in enumerate(chosen):
        image = (_load_latest if latest else _load_2014)(path, height, width).transpose(2, 0, 1)
        if row == 0:
            planes = np.empty((len(chosen), *image.shape), np.float32)
        if image.shape != planes.shape[1:]:
            raise ValueError(
                f"{path} is {image.shape[1:]} pixels, but {chosen[0]} is {planes.shape[2:]}; "
                "give h and w to resize them"
            )
        planes[row] = image
    return adopt(planes.reshape(len(planes), np.prod(planes.shape[1:])), truths)


def load_data_random(
    n: int,
    paths: Paths,
    m: int,
    labels: Labels,
    k: int,
    h: int,
    w: int,
    *,
    style: str = "2014",
    strict: bool = False,
    rng: Seed = None,
) -> data:
    """`n` images drawn with replacement from the first `m` paths."""
    drawn = [paths[index] for index in draw(n, _count_among("m", m, paths, "paths"), rng)]
    return load_data_image_paths(drawn, n, labels, k, h, w, style=style, strict=strict)


def load_data_old(
    paths: Paths,
    n: int,
    m: int,
    labels: Labels,
    k: int,
    w: int,
    h: int,
    *,
    style: str = "2014",
    strict: bool = False,
    rng: Seed = None,
) -> data:
    """The latest darknet's `load_data_random`: `w` comes first, and `m = 0` draws nothing."""
    if m == 0:
        return load_data_image_paths(paths, n, labels, k, h, w, style=style, strict=strict)
    return load_data_random(n, paths, m, labels, k, h, w, style=style, strict=strict, rng=rng)


def load_data_image_pathfile(
    filename: PathLike,
    labels: Labels,
    k: int,
    h: int,
    w: int,
    *,
    style: str = "2014",
    strict: bool = False,
) -> data:
    """Every image that a file lists."""
    paths = get_paths(filename)
    return load_data_image_paths(paths, len(paths), labels, k, h, w, style=style, strict=strict)


def load_data_image_pathfile_part(
    filename: PathLike,
    part: int,
    total: int,
    labels: Labels,
    k: int,
    h: int,
    w: int,
    *,
    style: str = "2014",
    strict: bool = False,
) -> data:
    """Part number `part` of `total` nearly equal parts of the list."""
    paths = get_paths(filename)
    paths = paths[part_of(len(paths), part, total)]
    return load_data_image_paths(paths, len(paths), labels, k, h, w, style=style, strict=strict)


def load_data_image_pathfile_random(
    filename: PathLike,
    n: int,
    labels: Labels,
    k: int,
    h: int,
    w: int,
    *,
    style: str = "2014",
    strict: bool = False,
    rng: Seed = None,
) -> data:
    """`n` images drawn with replacement from the list."""
    paths = get_paths(filename)
    if not paths:
        raise ValueError(f"{filename}: cannot draw from an empty list")
    return load_data_random(
        n, paths, len(paths), labels, k, h, w, style=style, strict=strict, rng=rng
    )


def _count_among(name: str, count: int, items: Sequence[Any], what: str) -> int:
    count = whole(name, count, 0)
    if count > len(items):
        raise ValueError(f"{name} is {count}, but there are only {len(items)} {what}")
    return count


def _load_latest(path: PathLike, height: int, width: int) -> np.ndarray:
    image = images.open_image(path) / np.float32(255)
    if not (height and width) or image.shape[:2] == (height, width):
        return image
    return images.resize_by_corners(image, height, width)


def _load_2014(path: PathLike, height: int, width: int) -> np.ndarray:
    image = images.open_image(path)[:, :, ::-1]
    old_height, old_width = image.shape[:2]
    if not (height and width) or (old_height, old_width) == (height, width):
        return image
    kept_height = min(old_height, max(1, old_width * height // width))
    kept_width = min(old_width, max(1, old_height * width // height))
    top, left = (old_height - kept_height) // 2, (old_width - kept_width) // 2
    image = image[top : top + kept_height, left : left + kept_width]
    if height > kept_height and width > kept_width:
        return images.resize(image, height, width)
    return np.rint(images.resize_by_area(image, height, width))  # OpenCV resized to bytes.
