"""`paddle.utils.image_multiproc`: decodes, resizes and crops images, several at a time.

As in 0.11, both transformers return `(height, width, channels)`, less the mean only if there is no
`channel_swap`: they subtract through a transposed view, and then drop the view.
"""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from paddle_compat.feeding.decorators import xmap_readers
from paddle_compat.legacy.utils.image_util import Image, ImageTransformer
from paddle_compat.legacy.v2 import image
from paddle_compat.python2.runtime.strings import to_bytes

__all__ = ["CvTransformer", "MultiProcessImageTransformer", "PILTransformer"]


class CvTransformer(ImageTransformer):
    """OpenCV's way: blue, green, red, and `paddle.v2.image.resize_short`."""

    def __init__(
        self,
        min_size: Any = None,
        crop_size: Any = None,
        transpose: Sequence[int] | None = (2, 0, 1),
        channel_swap: Sequence[int] | None = None,
        mean: np.ndarray | None = None,
        is_train: bool = True,
        is_color: bool = True,
    ) -> None:
        super().__init__(transpose, channel_swap, mean, is_color)
        self.min_size, self.crop_size, self.is_train = min_size, crop_size, is_train

    def resize(self, im: Any, min_size: int) -> Any:
        return image.resize_short(im, min_size)

    def crop_and_flip(self, im: Any) -> Any:
        """For training, at a random place and mirrored half of the time; else the centre."""
        if not self.is_train:
            return image.center_crop(im, self.crop_size)
        im = image.random_crop(im, self.crop_size)
        return image.left_right_flip(im) if np.random.randint(2) == 0 else im

    def transform(self, im: Any) -> np.ndarray:
        pixels = np.array(self.crop_and_flip(self.resize(im, self.min_size)), np.float32)
        self.transformer(pixels)
        return pixels

    def load_image_from_file(self, file: Any) -> Any:
        return image.load_image(file, self.is_color)

    def load_image_from_string(self, data: Any) -> Any:
        return image.load_image_bytes(data, self.is_color)

    def transform_from_file(self, file: Any) -> np.ndarray:
        return self.transform(self.load_image_from_file(file))

    def transform_from_string(self, data: Any) -> np.ndarray:
        return self.transform(self.load_image_from_string(data))


class PILTransformer(CvTransformer):
    """PIL's way: red, green, blue, and a resize that keeps the picture's shape."""

    def resize(self, im: Any, min_size: int) -> Any:
        size = tuple(min_size * side // min(im.size) for side in im.size)
        return im.resize(size, Image.Resampling.LANCZOS)

    def crop_and_flip(self, im: Any) -> Any:
        return Image.fromarray(super().crop_and_flip(np.asarray(im)))

    def load_image_from_file(self, file: Any) -> Any:
        return Image.open(file)

    def load_image_from_string(self, data: Any) -> Any:
        return Image.open(io.BytesIO(to_bytes(data)))


class MultiProcessImageTransformer:
    """A `CvTransformer` on `procnum` threads: decoding and resizing do not hold the GIL."""

    def __init__(
        self,
        procnum: int = 10,
        resize_size: Any = None,
        crop_size: Any = None,
        transpose: Sequence[int] | None = (2, 0, 1),
        channel_swap: Sequence[int] | None = None,
        mean: np.ndarray | None = None,
        is_train: bool = True,
        is_color: bool = True,
        is_img_string: bool = True,
    ) -> None:
        self.procnum, self.is_img_string = procnum, is_img_string
        self.transformer = CvTransformer(
            resize_size, crop_size, transpose, channel_swap, mean, is_train, is_color
        )

    def run(self, data: Iterable[Any], label: Iterable[Any]) -> Iterator[tuple[np.ndarray, Any]]:
        """`data` holds the images' bytes, or their paths. The results come in its order."""

        def transform(sample: tuple[Any, Any]) -> tuple[np.ndarray, Any]:
            if self.is_img_string:
                return self.transformer.transform_from_string(sample[0]), sample[1]
            return self.transformer.transform_from_file(sample[0]), sample[1]

        samples = zip(data, label, strict=False)
        return iter(xmap_readers(transform, lambda: samples, self.procnum, 4 * self.procnum)())
