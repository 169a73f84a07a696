"""`paddle.utils.image_util`. An array is `(channels, height, width)`; a grey one has two axes."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle_compat.datasets import crops
from paddle_compat.datasets.images import pillow
from paddle_compat.datasets.source import ZIP_SIGNATURES, Source
from paddle_compat.datasets.unpickle import load_pickle
from paddle_compat.python2.runtime.strings import to_bytes
from paddle_compat.python2.stdlib.streams import BytesIO as StringIO

Image = pillow()

# `np`, `Image` and `StringIO` were handed on by `import *`, and programs count on them.
__all__ = [
    "Image",
    "ImageTransformer",
    "StringIO",
    "crop_img",
    "decode_jpeg",
    "flip",
    "load_image",
    "load_meta",
    "np",
    "oversample",
    "preprocess_img",
    "resize_image",
]


def load_image(img_path: Any, is_color: bool = True) -> Any:
    """A Pillow image, in the colours that it was stored in."""
    image = Image.open(img_path)
    image.load()
    return image


def resize_image(img: Any, target_size: int) -> Any:
    """A Pillow image, scaled so that its shorter side is `target_size`."""
    scale = target_size / min(img.size)
    return img.resize([int(side * scale + 0.5) for side in img.size], Image.Resampling.LANCZOS)


def decode_jpeg(jpeg_string: Any) -> np.ndarray:
    pixels = np.array(load_image(io.BytesIO(to_bytes(jpeg_string))))
    return pixels.transpose(2, 0, 1) if pixels.ndim == 3 else pixels


def flip(im: np.ndarray) -> np.ndarray:
    return im[..., ::-1]


def crop_img(im: np.ndarray, inner_size: int, color: bool = True, test: bool = True) -> np.ndarray:
    """A float64 square: the centre if `test`, else at random and mirrored half of the time.

    A smaller image is first centred on zeros.
    """
    if im.ndim != (3 if color else 2):
        raise ValueError(f"an image of shape {im.shape} does not go with color={color}")
    missing = [max(inner_size - side, 0) for side in im.shape[-2:]]
    padding = [(0, 0)] * (im.ndim - 2) + [(gap // 2, gap - gap // 2) for gap in missing]
    padded = np.pad(im, padding) if any(missing) else im
    margins = [side - inner_size for side in padded.shape[-2:]]
    top, left = (margin // 2 if test else np.random.randint(margin + 1) for margin in margins)
    window = padded[..., top : top + inner_size, left : left + inner_size]
    if not test and np.random.randint(2) == 0:
        window = flip(window)
    return (np.broadcast_to(window, (3, *window.shape[1:])) if color else window).astype(np.float64)


def preprocess_img(
    im: np.ndarray, img_mean: Any, crop_size: int, is_train: bool, color: bool = True
) -> np.ndarray:
    """A crop less the mean, flat."""
    window = crop_img(im.astype(np.float32), crop_size, color, test=not is_train)
    window -= img_mean
    return window.flatten()


def load_meta(meta_path: Any, mean_img_size: int, crop_size: int, color: bool = True) -> np.ndarray:
    """The centre of the mean image `data_mean`, from an `.npz` file or a pickle."""
    path = Source.of(meta_path)
    if path.head(unzip=False).startswith(ZIP_SIGNATURES):
        with np.load(meta_path) as archive:
            mean = archive["data_mean"]
    else:
        mean = load_pickle(path)["data_mean"]
    shape = (3 if color else 1, mean_img_size, mean_img_size)
    if mean.size != np.prod(shape) or not 0 < crop_size <= mean_img_size:
        raise ValueError(
            f"{meta_path}: a mean of {mean.size} values cannot be read as {shape} "
            f"and cropped to {crop_size}"
        )
    centre = crops.centre_of(mean.reshape(shape), crop_size, crop_size)
    return centre if color else centre[0]


def oversample(img: Sequence[np.ndarray], crop_dims: Sequence[int]) -> np.ndarray:
    """Ten float32 crops of each `(height, width, channels)` image: corners, centre, and mirrors."""
    images = np.asarray(img).transpose(3, 1, 2, 0)
    channels, full_height, full_width, cases = images.shape
    height, width = crop_dims
    bottom, right = full_height - height, full_width - width
    places = [(0, 0), (0, right), (bottom, 0), (bottom, right), (bottom // 2, right // 2)]
    views = [
        crops.crop(images, top, left, mirror, height, width)
        for mirror in (False, True)
        for top, left in places
    ]
    planar = np.reshape(views, (len(views), channels, height, width, cases))
    return planar.transpose(4, 0, 2, 3, 1).reshape(-1, height, width, channels)


class ImageTransformer:
    """Reorders the axes and the channels, and subtracts a mean."""

    def __init__(
        self,
        transpose: Sequence[int] | None = None,
        channel_swap: Sequence[int] | None = None,
        mean: np.ndarray | None = None,
        is_color: bool = True,
    ) -> None:
        self.is_color = is_color
        self.set_transpose(transpose)
        self.set_channel_swap(channel_swap)
        self.set_mean(mean)

    def _checked(self, name: str, order: Sequence[int] | None) -> Sequence[int] | None:
        if order is not None and self.is_color and len(order) != 3:
            raise ValueError(f"{name} needs three numbers for a colour image, not {order}")
        return order

    def set_transpose(self, order: Sequence[int] | None) -> None:
        self.transpose = self._checked("transpose", order)

    def set_channel_swap(self, order: Sequence[int] | None) -> None:
        self.channel_swap = self._checked("channel_swap", order)

    def set_mean(self, mean: np.ndarray | None) -> None:
        """One value for each channel, or a whole image."""
        if mean is not None and self.is_color and np.ndim(mean) not in (1, 3):
            raise ValueError(f"a mean of shape {np.shape(mean)} does not fit a colour image")
        self.mean = np.reshape(mean, (-1, 1, 1)) if np.ndim(mean) == 1 else mean  # type: ignore[arg-type]

    def transformer(self, data: np.ndarray) -> np.ndarray:
        if self.transpose is not None:
            data = data.transpose(self.transpose)
        if self.channel_swap is not None:
            data = data[list(self.channel_swap)]
        if self.mean is not None:
            data -= self.mean
        return data
