"""The one routine that crops and mirrors images, and the views made with it.

Images are planar with the cases last, `(channels, height, width, cases)`, and crops come back as
float32 with one case in each column. A `mean` is an image of the full size. Its centre is what is
subtracted, wherever the crop came from.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from paddle_compat.devices.cpu import CPU, host_view
from paddle_compat.devices.tensor import FLOAT, INT, ITEM_SIZE, Tensor

# Top and left in units of the border, and whether the view is mirrored.
_CORNERS = ((0, 0), (0, 2), (1, 1), (2, 0), (2, 2))
TEN_VIEWS = tuple((top, left, mirror) for mirror in (False, True) for top, left in _CORNERS)
CENTRE = TEN_VIEWS[2]
_STRIP_BYTES = 1 << 18
_FEWEST_CASES = 16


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
    """Cut `height` x `width` from each image. A place is one value for all, or one per case.

    With one place for all, the crops can be written to `out`.
    """
    channels, full_height, full_width, cases = images.shape
    top, left, mirror = np.broadcast_arrays(tops, lefts, mirrors)
    inside = (top >= 0) & (top + height <= full_height) & (left >= 0) & (left + width <= full_width)
    if min(height, width) < 1 or not inside.all():
        raise ValueError(f"a {height} x {width} crop falls outside {full_height} x {full_width}")
    if mean is None:
        centre = np.zeros((channels, height, width, 1), np.float32)
    else:
        centre = centre_of(mean.reshape(images.shape[:3]), height, width)[..., None]
    if top.ndim and top.shape != (cases,):
        raise ValueError(f"{cases} cases need one place or {cases}, not {top.shape}")
    if top.ndim and cases:
        return host_view(_gather(images, top, left, mirror, centre))

    if out is None:
        out = np.empty((centre.size, cases), np.float32)
    if cases:
        window = images[:, top : top + height, left : left + width]
        planes = out.reshape(channels, height, width, cases)
        np.subtract(window[:, :, ::-1] if mirror else window, centre, planes, dtype=np.float32)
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
    images: np.ndarray, tops: np.ndarray, lefts: np.ndarray, mirrors: np.ndarray, centre: np.ndarray
) -> Tensor:
    """Neighbouring cases read different rows, so a strip of them is first copied into the cache."""
    channels, full_height, full_width, cases = images.shape
    _, height, width, _ = centre.shape
    is_bytes = images.dtype == np.uint8
    dtype = np.dtype(np.uint8 if is_bytes else np.float32)
    kernel = CPU.kernels.crop_bytes if is_bytes else CPU.kernels.crop_floats
    plane_bytes = full_height * full_width * dtype.itemsize
    strip = min(cases, max(_STRIP_BYTES // plane_bytes, _FEWEST_CASES))
    if plane_bytes * strip >= 2**31:
        raise ValueError(f"images of {full_height} x {full_width} are too large to crop")
    scratch = CPU.empty(1, plane_bytes * strip // ITEM_SIZE + 1, INT if is_bytes else FLOAT)
    plane: np.ndarray = np.ndarray((full_height, full_width, strip), dtype, host_view(scratch))

    firsts = tops.astype(np.int64) * full_width + lefts + np.where(mirrors, width - 1, 0)
    corners = CPU.from_host(firsts * strip + np.arange(cases) % strip)
    steps = CPU.from_host(np.where(mirrors, -strip, strip))
    means = CPU.from_host(centre)
    pixels = height * width
    out = CPU.empty(channels * pixels, cases)
    for channel, start in itertools.product(range(channels), range(0, cases, strip)):
        stop = min(start + strip, cases)
        plane[..., : stop - start] = images[channel, :, :, start:stop]
        target = out.row_slice(channel * pixels, (channel + 1) * pixels).col_slice(start, stop)
        places = corners.row_slice(start, stop), steps.row_slice(start, stop)
        mean = means.row_slice(channel, channel + 1)
        kernel(*target.shape, target, cases, scratch, full_width * strip, width, *places, mean)
    return out
