"""The PaddlePaddle 0.11 trainer interface, and a fast path from a generator to a device batch."""

import importlib

from paddle_compat import _moved

_KINDS = ("dense_vector", "integer_value", "sparse_binary_vector", "sparse_float_vector")
_INPUT_TYPES = [kind + form for kind in _KINDS for form in ("", "_sequence", "_sub_sequence")]

# The public names. Each module is imported when one of its names is first used.
_NAMES_IN = {
    "_native": ["Arguments", "Array", "IVector", "Matrix", "Vector"],
    "devices": ["empty_cache"],
    "errors": ["DeviceError", "DeviceMemoryError", "RangeError", "UnsupportError"],
    "export.files": ["export_onnx"],
    "feeding.array_type": ["array"],
    "feeding.columns": ["from_columns"],
    "feeding.converter": ["DataProviderConverter"],
    "feeding.errors": ["SampleError", "WorkerError"],
    "feeding.feeder": ["Feeder"],
    "feeding.input_types": ["InputType", *_INPUT_TYPES],
    "feeding.mapping": ["item_rng"],
    "feeding.plan": ["Budget"],
    "feeding.provider.declaration": ["CacheType", "provider"],
    "flags": ["initPaddle"],
    "models.model": ["load_model"],
}
_HOMES = {name: home for home, names in _NAMES_IN.items() for name in names}
_PUBLIC_MODULES = ("datasets", "providers", "swig_paddle")

__all__ = sorted(_HOMES)

_moved.install()


def __getattr__(name: str) -> object:
    if name in _PUBLIC_MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted([*__all__, *_PUBLIC_MODULES])
