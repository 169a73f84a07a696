"""A picture of a data set's first samples, one class a row."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from paddle_compat.datasets import images
from paddle_compat.datasets.source import PathLike
from paddle_compat.datasets.summary import EXAMPLES_PER_CLASS, Summary

_TILE = 64
_GAP = 4


def draw_sheet(summary: Summary, path: PathLike) -> None:
    library = images.pillow()
    from PIL import ImageDraw, ImageFont

    rows = _rows(summary)
    if not rows:
        raise ValueError("there are no samples to draw")
    try:
        font = ImageFont.load_default(14)
    except (TypeError, ImportError):  # Pillow before 10.1, or built without FreeType
        font = ImageFont.load_default()
    left = _GAP + max(round(font.getlength(caption)) + 3 * _GAP for caption, _ in rows)
    tiles = [[_tile(summary, sample) for sample in samples] for _, samples in rows]
    width, height = (side + _GAP for side in tiles[0][0].size)
    height = max(height, 20)
    size = (left + width * max(map(len, tiles)), _GAP + height * len(rows))
    sheet = library.new("RGB", size, "white")
    for row, (caption, _) in enumerate(rows):
        top = _GAP + row * height
        ImageDraw.Draw(sheet).text((2 * _GAP, top + height // 2 - 10), caption, "black", font)
        for column, tile in enumerate(tiles[row]):
            sheet.paste(tile, (left + column * width, top))
    sheet.save(path)


def _rows(summary: Summary) -> list[tuple[str, list[np.ndarray]]]:
    if samples := summary.examples.get(None):
        starts = range(0, len(samples), EXAMPLES_PER_CLASS)
        return [("", samples[start : start + EXAMPLES_PER_CLASS]) for start in starts]
    labels = sorted(label for label in summary.examples if label is not None)
    captions = [summary.caption(label)[:30].encode("latin1", "replace") for label in labels]
    return [
        (caption.decode("latin1"), summary.examples[label])
        for caption, label in zip(captions, labels, strict=True)
    ]


def _tile(summary: Summary, sample: np.ndarray) -> Any:
    library = images.pillow()
    pixels = _as_image(sample, summary.dataset.shape).astype(np.float64)
    span = summary.highest - summary.lowest
    with np.errstate(all="ignore"):
        pixels = np.nan_to_num((pixels - summary.lowest) / (span if span > 0 else 1))
    image = library.fromarray((pixels.clip(0, 1) * 255).round().astype(np.uint8))
    longest = max(image.size)
    zoom = _TILE // longest or _TILE / longest  # Whole multiples keep small images crisp.
    size = tuple(max(1, round(side * zoom)) for side in image.size)
    return image.resize(size, library.Resampling.NEAREST if zoom >= 1 else None)


def _as_image(sample: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Grey `(height, width)` or colour `(height, width, 3)`. A flat sample may be a square."""
    sides = [side for side in shape if side > 1]
    if len(sides) == 3 and sides[0] in (3, 4):
        return sample.reshape(sides)[:3].transpose(1, 2, 0)
    if len(sides) == 3 and sides[2] in (3, 4):
        return sample.reshape(sides)[:, :, :3]
    if len(sides) > 1:
        return sample.reshape(-1, sides[-1])
    side = math.isqrt(sample.size // 3)
    if side > 1 and 3 * side * side == sample.size:
        return sample.reshape(3, side, side).transpose(1, 2, 0)
    side = math.isqrt(sample.size)
    return sample.reshape(side if side * side == sample.size else 1, -1)
