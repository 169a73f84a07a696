"""The sizes of images and windows, as a config gives them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from paddle_compat.base.geometry import Image
from paddle_compat.config.drafts import Draft
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.values import as_list, positive, whole

Extent = int | Sequence[int]


def image_conf(image: Image) -> dict[str, int]:
    return {"channels": image.channels, "img_size": image.width, "img_size_y": image.height}


def image_of(owner: str, layer: LayerOutput, channels: int | None) -> Image:
    """A layer's output as an image. One that has no recorded width is taken to be square."""
    if channels is None:
        channels = layer.num_filters
    if channels is None:
        raise ValueError(f"{owner!r} needs num_channels, since {layer.name!r} does not say")
    pixels = layer.size // positive(channels, f"{owner!r}: num_channels")
    width = layer.width or max(math.isqrt(pixels), 1)
    image = Image(channels, layer.height or pixels // width, width)
    if image.size != layer.size:
        raise ValueError(
            f"{owner!r} cannot read the {layer.size} values of {layer.name!r} as {channels} "
            f"channels of {image.height} x {image.width}; check num_channels, and give a data "
            "layer that is not square a height and a width"
        )
    return image


def volume_conf(owner: str, layer: LayerOutput, channels: int | None) -> dict[str, int]:
    """The channels and sides of a layer's output as a volume, under their names in a message."""
    channels = layer.num_filters if channels is None else channels
    if not channels or channels * layer.depth * layer.height * layer.width != layer.size:
        raise ValueError(
            f"{owner!r} cannot read the {layer.size} values of {layer.name!r} as {channels} "
            f"channels of {layer.depth} x {layer.height} x {layer.width}; check num_channels, and "
            "give the data layer a depth, a height and a width"
        )
    return {**image_conf(Image(channels, layer.height, layer.width)), "img_size_z": layer.depth}


def input_image(layer: Draft, channels: int | None) -> Image:
    """The one input of an image layer."""
    return image_of(layer.name, layer.inputs(1)[0], channels)


def pair(what: str, x: Extent, y: int | None, minimum: int = 1) -> tuple[int, int]:
    """(height, width) of an option given as one number, as `(x, y)`, or with a `..._y`."""
    sides = [whole(side, what) for side in (*as_list(x), *([] if y is None else [y]))]
    if len(sides) not in (1, 2):
        raise ValueError(f"{what} must be one number or two, not {sides}")
    if min(sides) < minimum:
        raise ValueError(f"{what} must be at least {minimum}, not {min(sides)}")
    return sides[-1], sides[0]


@contextmanager
def named(owner: str) -> Iterator[None]:
    """Put a layer's name before the geometry's errors."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{owner!r}: {error}") from None
