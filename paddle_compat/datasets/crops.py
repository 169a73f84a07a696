"""The one routine that crops and mirrors images, and the views made with it.

Images are planar with the cases last, `(channels, height, width, cases)`, and crops come back as
float32 with one case in each column. A `mean` is an image of the full size. Its centre is what is
subtracted, wherever the crop came from.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

# Top and left in units of the border, and whether the view is mirrored.
_CORNERS = ((0, 0), (0, 2), (1, 1), (2, 0), (2, 2))
TEN_VIEWS = tuple((top, left, mirror) for mirror in (False, True) for top, left in _CORNERS)
CENTRE = TEN_VIEWS[2]
_CASES_AT_ONCE = 2048


def crop(
    images: np.ndarray,
    tops: ArrayLike,
    lefts: ArrayLike,
    mirrors: ArrayLike,
    height: int,
    width: int,
    mean: np.ndarray | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Cut `height` x `width` from each image. A place is one value for all, or one per case."""
    channels, full_height, full_width, cases = images.shape
    top, left, mirror = np.broadcast_arrays(tops, lefts, mirrors)
    inside = (top >= 0) & (top + height <= full_height) & (left >= 0) & (left + width <= full_width)
    if min(height, width) < 1 or not inside.all():
        raise ValueError(f"a {height} x {width} crop falls outside {full_height} x {full_width}")
    if out is None:
        out = np.empty((channels * height * width, cases), np.float32)
    planes = out.reshape(channels, height, width, cases)
    if mean is None:
        centre = np.zeros((channels, height, width, 1), np.float32)
    else:
        centre = centre_of(mean.reshape(images.shape[:3]), height, width)[..., None]

    if top.ndim == 0:
        window = images[:, top : top + height, left : left + width]
        np.subtract(window[:, :, ::-1] if mirror else window, centre, planes, dtype=np.float32)
    elif cases:
        _gather(images, top, left, mirror, centre, planes)
    return out


def centre_of(image: np.ndarray, height: int, width: int) -> np.ndarray:
    top, left = (image.shape[1] - height) // 2, (image.shape[2] - width) // 2
    return image[:, top : top + height, left : left + width].astype(np.float32)


def random_crops(
    images: np.ndarray, border: int, rng: np.random.Generator, mean: np.ndarray | None = None
) -> np.ndarray:
    """Each case from its own place, and mirrored half of the time."""
    _, height, width, cases = images.shape
    tops, lefts = rng.integers(0, 2 * border, (2, cases), endpoint=True)
    mirrors = rng.random(cases) < 0.5
    return crop(images, tops, lefts, mirrors, height - 2 * border, width - 2 * border, mean)


def fixed_crops(
    images: np.ndarray,
    border: int,
    views: Sequence[tuple[int, int, bool]],
    mean: np.ndarray | None = None,
) -> np.ndarray:
    """View `v` of case `j` is column `v * cases + j`."""
    channels, height, width, cases = images.shape
    height, width = height - 2 * border, width - 2 * border
    out = np.empty((channels * height * width, len(views) * cases), np.float32)
    for index, (top, left, mirror) in enumerate(views):
        block = out[:, index * cases : (index + 1) * cases]
        crop(images, top * border, left * border, mirror, height, width, mean, block)
    return out


def _gather(
    images: np.ndarray,
    tops: np.ndarray,
    lefts: np.ndarray,
    mirrors: np.ndarray,
    centre: np.ndarray,
    planes: np.ndarray,
) -> None:
    """One table of offsets serves every row of the crops: only its starting point moves."""
    if not (images.flags.c_contiguous or np.moveaxis(images, 3, 0).flags.c_contiguous):
        images = np.ascontiguousarray(images)
    flat = images.ravel("K")
    channel_step, y_step, x_step, case_step = (step // images.itemsize for step in images.strides)
    channels, height, width, cases = planes.shape
    across = np.arange(width)[:, None]
    for start in range(0, cases, _CASES_AT_ONCE):
        some = slice(start, min(start + _CASES_AT_ONCE, cases))
        xs = lefts[some] + np.where(mirrors[some], width - 1 - across, across)
        offsets = tops[some] * y_step + xs * x_step + np.arange(start, some.stop) * case_step
        row = np.empty(offsets.shape, images.dtype)
        for channel, y in np.ndindex(channels, height):
            # The places were checked; any mode but "raise" spares NumPy a copy.
            flat[channel * channel_step + y * y_step :].take(offsets, out=row, mode="wrap")
            np.subtract(row, centre[channel, y], planes[channel, y, :, some], dtype=np.float32)
