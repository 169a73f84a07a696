"""The sizes of images, and of the windows that slide over them. Pairs are (height, width)."""

from __future__ import annotations

from typing import Any, NamedTuple

Pair = tuple[int, int]

# Kernels find their way within one image in 32 bits, and may add two such numbers.
LARGEST = 2**30 - 1


def paired(conf: Any, y_field: str, x_field: str) -> Pair:
    """Two fields of a config message. Older configs give only the horizontal one."""
    x = getattr(conf, x_field)
    return getattr(conf, y_field) if conf.HasField(y_field) else x, x


def show(pair: Pair) -> str:
    return f"{pair[0]} x {pair[1]}"


class Image(NamedTuple):
    channels: int
    height: int
    width: int

    @classmethod
    def of(cls, conf: Any) -> Image:
        """From a config message with `channels` and `img_size`."""
        return cls(conf.channels, *paired(conf, "img_size_y", "img_size")).checked()

    def __str__(self) -> str:
        return f"{self.channels} channels of {show(self.frame)}"

    @property
    def frame(self) -> Pair:
        return self.height, self.width

    @property
    def pixels(self) -> int:
        return self.height * self.width

    @property
    def size(self) -> int:
        return self.channels * self.height * self.width

    def checked(self) -> Image:
        if min(self) < 1 or self.size > LARGEST:
            raise ValueError(f"an image must hold 1 to {LARGEST} values, but this has {self}")
        return self


class Window(NamedTuple):
    size: Pair
    stride: Pair
    padding: Pair
    dilation: Pair = (1, 1)

    def checked(self) -> Window:
        for name, pair in self._asdict().items():
            least = 0 if name == "padding" else 1
            if min(pair) < least or max(pair) > LARGEST:
                raise ValueError(
                    f"its window's {name} is {show(pair)}, expected {least} to {LARGEST} each way"
                )
        return self

    def span(self, axis: int) -> int:
        """From the window's first pixel to its last."""
        return (self.size[axis] - 1) * self.dilation[axis] + 1

    def slide(self, image: Image, channels: int, round_up: bool = False) -> Image:
        """The image of the window's positions. `round_up` counts a last, partial one."""
        sides = []
        for axis, side in enumerate(image.frame):
            room = side + 2 * self.padding[axis] - self.span(axis)
            steps, rest = divmod(room, self.stride[axis])
            sides.append(1 + steps + bool(round_up and rest))
        return self._result(image, Image(channels, *sides))

    def spread(self, image: Image, channels: int) -> Image:
        """The smallest image that `slide` turns into this one."""
        sides = [
            (side - 1) * self.stride[axis] + self.span(axis) - 2 * self.padding[axis]
            for axis, side in enumerate(image.frame)
        ]
        return self._result(image, Image(channels, *sides))

    def _result(self, image: Image, result: Image) -> Image:
        if min(result.frame) < 1:
            raise ValueError(
                f"a {self.span(0)} x {self.span(1)} window with padding {show(self.padding)} "
                f"leaves nothing of a {show(image.frame)} image"
            )
        return result.checked()
