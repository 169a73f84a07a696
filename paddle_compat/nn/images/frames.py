"""Where the image geometry meets a batch and a device."""

from __future__ import annotations

import numpy as np

from paddle_compat.base.geometry import LARGEST, Image, Window, show
from paddle_compat.devices.base import Device
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.signals import Signal


def image_of(declared: Image, signal: Signal) -> Image:
    """The shape of a signal's values: the declared one, unless it brings its own frame."""
    cols = signal.dense_width()
    height, width = signal.frame
    image = Image(declared.channels, height or declared.height, width or declared.width).checked()
    if cols != image.size:
        raise ValueError(
            f"input {signal.name!r} has {cols} values a row, expected {image.size} for {image}"
        )
    return image


def read_image(declared: Image, signal: Signal) -> tuple[Tensor, Image]:
    return signal.dense(), image_of(declared, signal)


def upload_window(window: Window, device: Device, image: Image, positions: Image) -> Tensor:
    """The `Windows` of `swig/kernels/windows.h`."""
    numbers = [image.channels]
    for axis, (side, count) in enumerate(zip(image.frame, positions.frame, strict=True)):
        if side + 2 * window.padding[axis] + window.span(axis) > LARGEST:
            raise ValueError(
                f"a {show(image.frame)} image with padding {show(window.padding)} and a "
                f"{window.span(0)} x {window.span(1)} window has a side beyond {LARGEST}"
            )
        numbers += [side, count, *(pair[axis] for pair in window)]
    return device.from_host(np.array(numbers, np.int32))
