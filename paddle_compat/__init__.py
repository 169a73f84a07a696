"""The PaddlePaddle 0.11 trainer interface, and a fast path from a generator to a device batch."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from paddle_compat._native import Arguments, IVector, Matrix, Vector
    from paddle_compat.errors import DeviceError, DeviceMemoryError, RangeError, UnsupportError
    from paddle_compat.feeding.converter import DataProviderConverter
    from paddle_compat.feeding.errors import SampleError, WorkerError
    from paddle_compat.feeding.feeder import Feeder
    from paddle_compat.feeding.input_types import (
        InputType,
        dense_vector,
        dense_vector_sequence,
        dense_vector_sub_sequence,
        integer_value,
        integer_value_sequence,
        integer_value_sub_sequence,
        sparse_binary_vector,
        sparse_binary_vector_sequence,
        sparse_binary_vector_sub_sequence,
        sparse_float_vector,
        sparse_float_vector_sequence,
        sparse_float_vector_sub_sequence,
    )
    from paddle_compat.feeding.mapping import item_rng
    from paddle_compat.feeding.provider import CacheType, provider
    from paddle_compat.flags import initPaddle

__all__ = [
    "Arguments",
    "CacheType",
    "DataProviderConverter",
    "DeviceError",
    "DeviceMemoryError",
    "Feeder",
    "IVector",
    "InputType",
    "Matrix",
    "RangeError",
    "SampleError",
    "UnsupportError",
    "Vector",
    "WorkerError",
    "dense_vector",
    "dense_vector_sequence",
    "dense_vector_sub_sequence",
    "initPaddle",
    "integer_value",
    "integer_value_sequence",
    "integer_value_sub_sequence",
    "item_rng",
    "provider",
    "sparse_binary_vector",
    "sparse_binary_vector_sequence",
    "sparse_binary_vector_sub_sequence",
    "sparse_float_vector",
    "sparse_float_vector_sequence",
    "sparse_float_vector_sub_sequence",
]

# Each module is imported when one of its names is first used. The names left out are input types.
_HOMES = {
    "_native": ("Arguments", "IVector", "Matrix", "Vector"),
    "errors": ("DeviceError", "DeviceMemoryError", "RangeError", "UnsupportError"),
    "feeding.converter": ("DataProviderConverter",),
    "feeding.errors": ("SampleError", "WorkerError"),
    "feeding.feeder": ("Feeder",),
    "feeding.mapping": ("item_rng",),
    "feeding.provider": ("CacheType", "provider"),
    "flags": ("initPaddle",),
}
_PUBLIC_MODULES = ("datasets", "providers", "swig_paddle")


def __getattr__(name: str) -> Any:
    if name in _PUBLIC_MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = next((home for home, names in _HOMES.items() if name in names), "feeding.input_types")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{home}"), name)
    return value


def __dir__() -> list[str]:
    return sorted([*__all__, *_PUBLIC_MODULES])
