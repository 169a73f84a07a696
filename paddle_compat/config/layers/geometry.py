"""The sizes of images, and of the windows that slide over them. Pairs are (x, y)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from paddle_compat.config.attributes import ExtraLayerAttribute
from paddle_compat.config.graph import LayerOutput, Link, add_layer
from paddle_compat.config.values import as_list, positive, whole

Extent = int | Sequence[int]


@dataclass(frozen=True)
class Image:
    channels: int
    width: int
    height: int

    @property
    def size(self) -> int:
        return self.channels * self.width * self.height

    def image_conf(self) -> dict[str, int]:
        return {"channels": self.channels, "img_size": self.width, "img_size_y": self.height}


def image_of(owner: str, layer: LayerOutput, channels: int | None) -> Image:
    """A layer's output as an image. One that has no recorded width is taken to be square."""
    if channels is None:
        channels = layer.num_filters
    if channels is None:
        raise ValueError(f"{owner!r} needs num_channels, since {layer.name!r} does not say")
    pixels = layer.size // positive(channels, f"{owner!r}: num_channels")
    width = layer.width or max(math.isqrt(pixels), 1)
    image = Image(channels, width, layer.height or pixels // width)
    if image.size != layer.size:
        raise ValueError(
            f"{owner!r} cannot read the {layer.size} values of {layer.name!r} as {channels} "
            f"channels of {image.height} x {image.width}; check num_channels, and give a data "
            "layer that is not square a height and a width"
        )
    return image


def add_image_layer(
    name: str, layer_type: str, link: Link, output: Image, extra: ExtraLayerAttribute | None
) -> LayerOutput:
    return add_layer(
        name,
        layer_type,
        [link],
        output.size,
        extra,
        channels=output.channels,
        height=output.height,
        width=output.width,
    )


def pair(what: str, x: Extent, y: int | None, minimum: int = 1) -> tuple[int, int]:
    """An option given as one number, as an `(x, y)` pair, or with a separate `..._y`."""
    sides = [whole(side, what) for side in (*as_list(x), *([] if y is None else [y]))]
    if len(sides) not in (1, 2):
        raise ValueError(f"{what} must be one number or two, not {sides}")
    if min(sides) < minimum:
        raise ValueError(f"{what} must be at least {minimum}, not {min(sides)}")
    return sides[0], sides[-1]


@dataclass(frozen=True)
class Window:
    size: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[int, int]
    dilation: tuple[int, int] = (1, 1)

    def _span(self, axis: int) -> int:
        return (self.size[axis] - 1) * self.dilation[axis] + 1

    def slide(self, owner: str, image: Image, channels: int, round_up: bool = False) -> Image:
        """The image of the window's positions. `round_up` counts a last, partial one."""
        sides = []
        for axis, side in enumerate((image.width, image.height)):
            room = side + 2 * self.padding[axis] - self._span(axis)
            steps, rest = divmod(room, self.stride[axis])
            sides.append(1 + steps + bool(round_up and rest))
        return self._result(owner, image, Image(channels, *sides))

    def spread(self, owner: str, image: Image, channels: int) -> Image:
        """The smallest image that `slide` would turn into this one."""
        sides = [
            (side - 1) * self.stride[axis] + self._span(axis) - 2 * self.padding[axis]
            for axis, side in enumerate((image.width, image.height))
        ]
        return self._result(owner, image, Image(channels, *sides))

    def _result(self, owner: str, image: Image, result: Image) -> Image:
        if result.width < 1 or result.height < 1:
            raise ValueError(
                f"{owner!r}: a {self._span(1)} x {self._span(0)} window with padding "
                f"{self.padding[1]} x {self.padding[0]} leaves nothing of a "
                f"{image.height} x {image.width} image"
            )
        return result
