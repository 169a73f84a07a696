"""Image files as arrays `(height, width, channels)`, for readers, providers and `paddle.v2`.

Only `paddle.utils.image_util` opens images elsewhere, because it hands out Pillow's own objects.
"""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from paddle_compat.base.text import printable
from paddle_compat.datasets.source import FormatError, PathLike, Source

MAX_PIXELS = 1 << 26
CHANNELS = {"L": 1, "RGB": 3, "RGBA": 4}
EXTENSIONS = ("jpg", "jpeg", "png", "bmp", "gif", "tif", "tiff", "webp", "ppm", "pgm", "pbm", "pnm")
# Pillow knows more, among them PostScript, which it hands to another program.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")


class ImageError(FormatError, OSError):
    """An image cannot be decoded."""


def pillow() -> Any:
    try:
        from PIL import Image
    except ImportError:
        raise ImportError("images need Pillow: pip install 'paddle-compat[images]'") from None
    return Image


def has_image_name(name: str) -> bool:
    return os.path.splitext(name)[1][1:].lower() in EXTENSIONS


def open_image(file: PathLike | bytes, mode: str = "RGB") -> np.ndarray:
    """The upright pixels of an image file, or of its content, as bytes in one of the `CHANNELS`."""
    if mode not in CHANNELS:
        raise ValueError(f"mode must be 'RGB', 'RGBA' or 'L', not {mode!r}")
    with _opened(file) as image:
        from PIL import ImageOps

        # A camera's JPEG (MPO) carries previews, which are no frames.
        has_frames = image.format != "MPO" and getattr(image, "is_animated", False)
        losses = ["only the first frame of an image is read"] * has_frames
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode[0] in "IF":  # Pillow would clip these rather than scale them.
            image = pillow().fromarray(_as_bytes(np.asarray(image), image.format, losses))
        elif image.has_transparency_data and mode != "RGBA":
            image = image.convert("RGBA")
            if image.getextrema()[3][0] < 255:
                losses.append("an image's transparency is dropped; mode='RGBA' keeps it")
        pixels = np.array(image if image.mode == mode else image.convert(mode))
    for loss in losses:
        # With the folder's name, Python shows it once and not for each of a thousand files.
        folder = "memory" if isinstance(file, bytes) else os.path.dirname(os.path.abspath(file))
        Source(folder).warn(loss)
    return pixels.reshape(*pixels.shape[:2], -1)


def _as_bytes(pixels: np.ndarray, file_format: str, losses: list[str]) -> np.ndarray:
    # Pillow widens the 16 bits of a PNG or a PGM to 32.
    if pixels.dtype.kind == "u" or (pixels.dtype.kind == "i" and file_format != "TIFF"):
        if 0 < pixels.max() < 256:
            losses.append("a 16-bit image is so dark that it is all 0 as bytes")
        return (pixels >> 8).astype(np.uint8)
    if not np.isin(pixels, np.arange(256)).all():
        raise ValueError(
            f"its {pixels.dtype} pixels have no fixed range to scale to bytes; "
            "save it with 8 or 16 bits, or load the arrays yourself for from_arrays"
        )
    return pixels.astype(np.uint8)


def is_grey(file: PathLike) -> bool:
    """Reads only the header."""
    with _opened(file) as image:
        return bool(pillow().getmodebase(image.mode) == "L" and image.mode != "P")


@contextmanager
def _opened(file: PathLike | bytes) -> Iterator[Any]:
    library = pillow()
    name = "the image" if isinstance(file, bytes) else printable(os.fspath(file))
    with io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb") as content:
        try:
            with library.open(content, formats=_FORMATS) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise ValueError(f"{image.size} is more than the limit of {MAX_PIXELS} pixels")
                yield image
        except library.UnidentifiedImageError:
            try:
                if not isinstance(file, bytes):
                    Source.of(file).head()  # says so if it is a saved web page
            except FormatError as error:
                raise ImageError(str(error)) from None
            raise ImageError(f"{name}: not an image in any of {', '.join(_FORMATS)}") from None
        except Exception as error:  # Pillow's decoders fail in many ways.
            raise ImageError(f"{name}: cannot decode the image ({error})") from None


def resize(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Stretch bilinearly. Bytes stay bytes, and anything else becomes float32."""
    if image.shape[:2] == (height, width):
        return image
    library = pillow()
    image = image if image.dtype == np.uint8 else image.astype(np.float32)
    planes = [
        np.asarray(library.fromarray(plane).resize((width, height), library.Resampling.BILINEAR))
        for plane in np.ascontiguousarray(image.transpose(2, 0, 1))
    ]
    return np.stack(planes, axis=2)


def resize_by_area(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Each new pixel is the mean of the area that it covers, as float32."""
    for axis, new in enumerate((height, width)):
        old = image.shape[axis]
        edges = np.arange(new + 1) * old / new
        starts = np.arange(old)
        overlap = np.minimum(edges[1:, None], starts + 1) - np.maximum(edges[:-1, None], starts)
        image = _mix(image, overlap.clip(min=0) * new / old, axis)
    return image


def resize_by_corners(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Sample bilinearly, with the corner pixels of both images aligned, as float32."""
    for axis, new in enumerate((height, width)):
        old = image.shape[axis]
        positions = np.linspace(0, old - 1, new) if new > 1 else np.array([old - 1.0])
        image = _mix(image, (1 - abs(positions[:, None] - np.arange(old))).clip(min=0), axis)
    return image


def _mix(image: np.ndarray, weights: np.ndarray, axis: int) -> np.ndarray:
    mixed = np.tensordot(weights.astype(np.float32), image.astype(np.float32), (1, axis))
    return np.moveaxis(mixed, 0, axis)
