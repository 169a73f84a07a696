"""Cuts the window positions of a batch into panels, each small enough to unfold at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from paddle_compat.base.geometry import Image

Item = TypeVar("Item")


class Panel(NamedTuple):
    """Whole images, or whole lines of one image, or a piece of one line."""

    first_image: int
    images: int
    top: int
    lines: int
    left: int
    width: int


def _ranges(length: int, longest: int) -> Iterator[tuple[int, int]]:
    """The starts and lengths of as few pieces as it takes."""
    pieces = -(-length // longest)
    step = -(-length // max(pieces, 1)) or 1
    for start in range(0, length, step):
        yield start, min(step, length - start)


def cut_panels(batch_size: int, positions: Image, most_positions: int) -> list[list[Panel]]:
    """The panels, in bundles that share no image and so can be worked on side by side."""
    regions = [
        (*lines, *piece)
        for lines in _ranges(positions.height, max(most_positions // positions.width, 1))
        for piece in _ranges(positions.width, most_positions)
    ]
    return [
        [Panel(*images, *region) for region in regions]
        for images in _ranges(batch_size, max(most_positions // positions.pixels, 1))
    ]


def share_out(items: Sequence[Item], count: int) -> list[Sequence[Item]]:
    """At most `count` consecutive parts of about one length, none of them empty."""
    count = min(count, len(items))
    return [
        items[len(items) * part // count : len(items) * (part + 1) // count]
        for part in range(count)
    ]
