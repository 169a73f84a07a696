"""`paddle.v2.image`. An image is `(height, width, 3)` in blue-green-red order, or grey.

The legacy module used OpenCV, whose conventions are kept, because models were trained on them.
"""

from __future__ import annotations

import itertools
import os
import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paddle_compat.base import atomic
from paddle_compat.datasets.images import open_image
from paddle_compat.legacy.v2._archives import for_program, tar_members
from paddle_compat.python2.runtime.strings import to_bytes

__all__ = [
    "batch_images_from_tar",
    "center_crop",
    "left_right_flip",
    "load_and_transform",
    "load_image",
    "load_image_bytes",
    "random_crop",
    "resize_short",
    "simple_transform",
    "to_chw",
]

_CUBIC = -0.75  # the slope of OpenCV's cubic kernel at 1


def load_image(file: Any, is_color: bool = True) -> np.ndarray:
    pixels = open_image(file, "RGB" if is_color else "L")
    return np.ascontiguousarray(pixels[:, :, ::-1] if is_color else pixels[:, :, 0])


def load_image_bytes(bytes: Any, is_color: bool = True) -> np.ndarray:
    return load_image(memoryview(to_bytes(bytes)).tobytes(), is_color)


def _resample(image: np.ndarray, size: int) -> np.ndarray:
    """Along the first axis, from the four nearest pixels; the edges repeat."""
    positions = (np.arange(size) + 0.5) * len(image) / size - 0.5
    taps = np.floor(positions).astype(int)[:, None] + np.arange(-1, 3)
    distance = np.abs(positions[:, None] - taps)
    near = ((_CUBIC + 2) * distance - (_CUBIC + 3)) * distance**2 + 1
    far = _CUBIC * (distance - 1) * (distance - 2) ** 2
    weights = np.where(distance <= 1, near, far).astype(np.float32)
    return np.einsum("nk,nk...->n...", weights, image[taps.clip(0, len(image) - 1)])


def resize_short(im: np.ndarray, size: int) -> np.ndarray:
    """Scales the shorter side to `size`.

    As in 0.11, height and width then change places: a tall picture comes out wide.
    """
    if im.ndim not in (2, 3) or size < 1 or not im.size:
        raise ValueError(f"cannot resize an image of shape {im.shape} to {size}")
    short = min(im.shape[:2])
    width, height = (size * side // short for side in im.shape[:2])
    resized = _resample(_resample(im, height).swapaxes(0, 1), width).swapaxes(0, 1)
    if im.dtype.kind in "iu":
        limits = np.iinfo(im.dtype)
        resized = np.rint(resized).clip(limits.min, limits.max)
    return np.ascontiguousarray(resized[:, :, 0] if im.shape[2:] == (1,) else resized, im.dtype)


def to_chw(im: np.ndarray, order: Sequence[int] = (2, 0, 1)) -> np.ndarray:
    if im.ndim != len(order):
        raise ValueError(f"the order {tuple(order)} does not fit an image of shape {im.shape}")
    return im.transpose(order)


def _margins(im: np.ndarray, size: int) -> tuple[int, int]:
    if not 0 < size <= min(im.shape[:2]):
        raise ValueError(f"a {size} x {size} crop does not fit in {im.shape[0]} x {im.shape[1]}")
    return im.shape[0] - size, im.shape[1] - size


def center_crop(im: np.ndarray, size: int, is_color: bool = True) -> np.ndarray:
    top, left = (margin // 2 for margin in _margins(im, size))
    return im[top : top + size, left : left + size]


def random_crop(im: np.ndarray, size: int, is_color: bool = True) -> np.ndarray:
    top, left = (np.random.randint(margin + 1) for margin in _margins(im, size))
    return im[top : top + size, left : left + size]


def left_right_flip(im: np.ndarray, is_color: bool = True) -> np.ndarray:
    return im[:, ::-1]


def simple_transform(
    im: np.ndarray,
    resize_size: int,
    crop_size: int,
    is_train: bool,
    is_color: bool = True,
    mean: ArrayLike | None = None,
) -> np.ndarray:
    """Resizes, crops and subtracts `mean`: float32 with the channels first.

    For training the crop is at a random place, and mirrored half of the time.
    """
    im = resize_short(im, resize_size)
    im = random_crop(im, crop_size) if is_train else center_crop(im, crop_size)
    if is_train and np.random.randint(2) == 0:
        im = left_right_flip(im)
    im = np.ascontiguousarray(to_chw(im) if im.ndim == 3 else im, np.float32)
    if mean is not None:
        mean = np.asarray(mean, np.float32)
        im -= mean.reshape(-1, *[1] * (im.ndim - 1)) if mean.ndim == 1 else mean
    return im


def load_and_transform(
    filename: str,
    resize_size: int,
    crop_size: int,
    is_train: bool,
    is_color: bool = True,
    mean: ArrayLike | None = None,
) -> np.ndarray:
    im = load_image(filename, is_color)
    return simple_transform(im, resize_size, crop_size, is_train, is_color, mean)


def batch_images_from_tar(
    data_file: str, dataset_name: str, img2label: Mapping[str, Any], num_per_batch: int = 1024
) -> str:
    """Saves the members named in `img2label` as pickles of `data` and `label` lists, once.

    Returns the path of a file that lists the pickles.
    """
    folder = Path(f"{data_file}_batch", dataset_name)
    listing = folder.with_name(f"{dataset_name}.txt")
    if folder.exists() and listing.exists():
        return str(listing)
    folder.mkdir(parents=True, exist_ok=True)
    images = tar_members(data_file, img2label.__contains__)
    lines: list[bytes] = []
    while batch := list(itertools.islice(images, num_per_batch)):
        data = [for_program(content) for _, content in batch]
        path = folder / f"batch_{len(lines)}"
        path.write_bytes(pickle.dumps({"data": data, "label": [img2label[n] for n, _ in batch]}))
        lines.append(os.fsencode(path.absolute()) + b"\n")
    # The list comes last and at once: it is what says that the work is done.
    with atomic.new_file(listing) as file:
        file.writelines(lines)
    return str(listing)
