"""The input type that keeps a field's own shape and dtype."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_compat import _native
from paddle_compat.base.checks import whole_number

MAX_EXTENT = 2**31 - 1
MAX_RANK = 7
DTYPES = _native.dtype_names()


@dataclass(frozen=True, repr=False)
class ArrayType:
    """What `array` makes."""

    shape: tuple[int | None, ...]
    dtype: str
    pad: Any = 0
    multiple: int = 1
    mask: str | None = None
    offsets: str | None = None

    def __repr__(self) -> str:
        defaults = {"pad": 0, "multiple": 1, "mask": None, "offsets": None}
        options = ((name, getattr(self, name)) for name in defaults)
        given = "".join(f", {name}={value!r}" for name, value in options if value != defaults[name])
        return f"array({self.shape}, {self.dtype!r}{given})"

    @property
    def varies(self) -> bool:
        return self.shape[:1] == (None,)

    @property
    def companion(self) -> str | None:
        """The name of the array that comes along with this one."""
        return self.offsets if self.mask is None else self.mask


def array(
    shape: Sequence[int | None] | int,
    dtype: Any,
    *,
    pad: float = 0,
    multiple: int = 1,
    mask: str | None = None,
    offsets: str | None = None,
) -> ArrayType:
    """A field of this shape and dtype. A value that the dtype cannot hold is an error.

    Args:
        shape: Of one sample; `()` for a number. The first size may be None, and then varies from
            sample to sample. Such a field is padded to the longest in its batch.
        dtype: bool, an integer type, float16, bfloat16, float32 or float64: by name, or as
            NumPy's, PyTorch's or JAX's object.
        pad: The value of the padding.
        multiple: The padded length is rounded up to a multiple of this.
        mask: The name of a bool array to add to the batch, which is true on the real steps.
        offsets: Pad nothing. The steps of all the samples lie one after another, and an int64
            array of this name says where each sample starts, and where the last one ends.
    """
    made = ArrayType(
        _checked_shape(shape),
        dtype_name(dtype),
        pad.item() if isinstance(pad, np.generic) else pad,
        whole_number("multiple", multiple, 1, MAX_EXTENT),
        checked_name("mask", mask),
        checked_name("offsets", offsets),
    )
    try:
        _native.value_bytes(pad, made.dtype)
    except ValueError as error:
        raise ValueError(f"pad: {error}") from None
    if not made.varies and (made.multiple != 1 or made.companion is not None):
        raise ValueError(f"{made}: multiple, mask and offsets need a shape that starts with None")
    if offsets is not None and (mask is not None or made.multiple != 1 or made.pad != 0):
        raise ValueError(f"{made}: offsets rule out padding, and so pad, multiple and mask")
    return made


def checked_name(option: str, name: object) -> str | None:
    if name is not None and not isinstance(name, str):
        raise TypeError(f"{option} is the name of the array to add, not {name!r}")
    return name


def dtype_name(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    if name not in DTYPES and dtype is not None:
        try:
            name = np.dtype(dtype).name
        except (TypeError, ValueError):
            name = ""
    if name not in DTYPES:
        raise ValueError(f"the dtype must be one of {', '.join(DTYPES)}; not {dtype!r}")
    return name


def _checked_shape(shape: Any) -> tuple[int | None, ...]:
    given = tuple(shape) if isinstance(shape, tuple | list) else (whole_number("shape", shape),)
    if len(given) > MAX_RANK:
        raise ValueError(f"a shape has at most {MAX_RANK} sizes, not {len(given)}")
    varying = given[:1] if given and given[0] is None else ()
    fixed = given[len(varying) :]
    if any(size is None for size in fixed):
        raise ValueError(f"only the first size of a shape may be None, unlike in {given}")
    sizes = tuple(whole_number("each size of a shape", size, 0, MAX_EXTENT) for size in fixed)
    if math.prod(sizes) > MAX_EXTENT:
        raise ValueError(f"the shape {given} has more than {MAX_EXTENT} values")
    return varying + sizes
