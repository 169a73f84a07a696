"""The methods of PIL's images that now give other pixels than those a model was trained on."""

from __future__ import annotations

from typing import Any

from paddle_compat.python2.runtime.operators import round_half_away

_NEAREST, _BICUBIC = 0, 3


def resize(image: Any, size: Any, resample: int = _NEAREST, *args: Any) -> Any:
    return image.resize(tuple(size), resample, *args)


def crop(image: Any, box: Any = None) -> Any:
    return image.crop(None if box is None else [int(round_half_away(edge)) for edge in box])


def thumbnail(image: Any, size: Any, resample: int = _BICUBIC) -> None:
    """It rounded the sides down, and resampled in one step."""
    width, height = image.size
    if width > size[0]:
        width, height = int(size[0]), int(max(height * size[0] // width, 1))
    if height > size[1]:
        width, height = int(max(width * size[1] // height, 1)), int(size[1])
    if (width, height) != image.size:
        image.draft(None, (width, height))
        small = image.resize((width, height), resample)
        vars(image).update(vars(small), info=image.info)


METHODS: dict[str, Any] = {method.__name__: method for method in (crop, resize, thumbnail)}
