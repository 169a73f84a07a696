"""SciPy and scikit-learn as they were in 2017, with the image functions of `scipy.misc`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from paddle_compat.python2.adapting import adapted, adapts
from paddle_compat.python2.runtime.files import binary_stream
from paddle_compat.python2.stdlib.wrapping import Names

_FILTERS = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "cubic": 3}


def bytescale(data: Any, cmin: Any = None, cmax: Any = None, high: int = 255, low: int = 0) -> Any:
    """Stretches the values over the range of a byte. Bytes are left as they are."""
    if data.dtype == np.uint8:
        return data
    if not 0 <= low <= high <= 255:
        raise ValueError(f"low and high must be in order within 0 to 255, not {low} and {high}")
    cmin, cmax = data.min() if cmin is None else cmin, data.max() if cmax is None else cmax
    if cmax < cmin:
        raise ValueError(f"cmax must not be below cmin, but they are {cmax} and {cmin}")
    scaled = (data - cmin) * ((high - low) / (float(cmax - cmin) or 1)) + low
    return (scaled.clip(low, high) + 0.5).astype(np.uint8)


def fromimage(im: Any, flatten: bool = False, mode: str | None = None) -> Any:
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    im = im.convert(mode) if mode not in (None, im.mode) else im
    return np.array(im.convert("F" if flatten else "L") if flatten or im.mode == "1" else im)


def toimage(
    arr: Any,
    high: int = 255,
    low: int = 0,
    cmin: Any = None,
    cmax: Any = None,
    pal: Any = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Any:
    from PIL import Image

    data = np.asarray(arr)
    if data.ndim == 2 and mode == "F":
        return Image.fromarray(data.astype(np.float32))
    if data.ndim == 3:
        axes = [axis for count in (3, 4) for axis in range(3) if data.shape[axis] == count]
        if not axes:
            raise ValueError(f"an image of shape {data.shape} has no axis of 3 or 4 channels")
        data = np.moveaxis(data, axes[0] if channel_axis is None else channel_axis, 2)
    elif data.ndim != 2 or mode not in (None, "L", "P"):
        raise ValueError(f"cannot make an image of mode {mode} from the shape {data.shape}")
    pixels = bytescale(data, cmin, cmax, high, low)
    mode = mode or ("L" if data.ndim == 2 else "RGBA"[: data.shape[2]])
    image = Image.frombytes(mode, data.shape[1::-1], pixels.tobytes())
    if pal is not None or mode == "P":
        greys = np.arange(256).repeat(3)
        image.putpalette(np.asarray(greys if pal is None else pal, np.uint8).tobytes())
    return image


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> Any:
    from PIL import Image

    with Image.open(binary_stream(name)) as image:
        return fromimage(image, flatten, mode)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    toimage(arr, channel_axis=2).save(binary_stream(name), format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> Any:
    """`size` is a percentage, a fraction, or `(height, width)`."""
    image = toimage(arr, mode=mode)
    if np.ndim(size):
        width, height = size[1], size[0]
    else:
        factor = size / 100 if isinstance(size, int | np.integer) else size
        width, height = (int(side * factor) for side in image.size)
    return fromimage(image.resize((width, height), _FILTERS[interp]))


def imfilter(arr: Any, ftype: str) -> Any:
    from PIL import ImageFilter

    return fromimage(toimage(arr).filter(getattr(ImageFilter, ftype.upper())))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> Any:
    return fromimage(toimage(arr).rotate(angle, _FILTERS[interp]))


@adapts("scipy.misc")
def adapt_scipy_misc(special: Any) -> Names:
    """It also had `logsumexp`, `comb` and `factorial`, which `scipy.special` still has."""
    functions = (bytescale, fromimage, imfilter, imread, imresize, imrotate, imsave, toimage)
    names: Names = {function.__name__: function for function in functions}
    return {**names, "__all__": [*names, "comb", "factorial", "logsumexp"]}


@adapts("scipy.ndimage")
def adapt_scipy_ndimage(ndimage: Any) -> Names:
    return {"imread": imread}


@adapts("scipy.signal")
def adapt_scipy_signal(signal: Any) -> Names:
    windows = {name: getattr(signal.windows, name) for name in signal.windows.__all__}
    return {**windows, "hanning": windows["hann"]}


@adapts("scipy.integrate")
def adapt_scipy_integrate(integrate: Any) -> Names:
    return {"trapz": integrate.trapezoid, "cumtrapz": integrate.cumulative_trapezoid}


@adapts("scipy.stats")
def adapt_scipy_stats(stats: Any) -> Names:
    return {
        "itemfreq": lambda a: np.column_stack(np.unique(a, return_counts=True)),
        "mode": functools.partial(stats.mode, keepdims=True),
    }


@adapts("scipy")
def adapt_scipy(scipy: Any) -> Names:
    """It handed on all of NumPy's names."""
    numpy, own = adapted("numpy"), set(scipy.__all__)
    return {name: getattr(numpy, name) for name in numpy.__all__ if name not in own}


@adapts("sklearn", "sklearn.externals")
def adapt_sklearn(package: Any) -> Names:
    return {}  # being adapted lets a package answer to the old names of its modules
