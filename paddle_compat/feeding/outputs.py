"""Gives a batch as the user asked for it: as slots, or as the arrays of NumPy, PyTorch or JAX."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_compat._native import Arguments, Array
from paddle_compat.feeding.forms import Form

if TYPE_CHECKING:
    from paddle_compat.devices.base import Device

_DEVICES = {"numpy": ("cpu",), "torch": ("cpu", "cuda"), "jax": ("cpu", "cuda")}
_DEVICE_NAMES = {"cpu": "the CPU", "cuda": "CUDA"}


class PlainOutput:
    """Arranges the slots of plain rules as a tuple or dict of one library's arrays."""

    def __init__(self, name: Any, device: Device) -> None:
        if not isinstance(name, str) or name not in _DEVICES:
            raise ValueError(f"output must be 'slots', 'numpy', 'torch' or 'jax', not {name!r}")
        if device.kind not in _DEVICES[name]:
            kinds = " or ".join(_DEVICE_NAMES[kind] for kind in _DEVICES[name])
            raise ValueError(f"output={name!r} needs {kinds}, but the device is {device.name}")
        try:
            library = importlib.import_module(name)
        except ModuleNotFoundError as error:
            raise ImportError(f"output={name!r} needs the package {name}: {error}") from error
        self.is_narrow = name == "jax" and not library.config.jax_enable_x64
        converters = {"numpy": lambda _: to_numpy, "torch": _to_torch, "jax": _to_jax}
        self._convert = converters[name](library)
        self._leaves: Any = list if name == "jax" else Arguments._viewed

    def present(self, slots: Arguments, form: Form) -> Any:
        return form.build(map(self._convert, self._leaves(slots)))


def to_numpy(leaf: Any) -> Any:
    return np.asarray(leaf) if type(leaf) is Array else leaf


def _to_torch(torch: Any) -> Callable[[Any], Any]:
    from_numpy = torch.from_numpy

    def convert(leaf: Any) -> Any:
        if type(leaf) is np.ndarray:
            return from_numpy(leaf)  # a tenth of the time that DLPack takes
        return torch.from_dlpack(leaf) if type(leaf) is Array else leaf

    return convert


def _to_jax(jax: Any) -> Callable[[Any], Any]:
    def convert(leaf: Any) -> Any:
        if type(leaf) is not Array:
            return leaf
        if leaf._dtype_name.endswith("64") and not jax.config.jax_enable_x64:
            raise ValueError("jax_enable_x64 was turned off after the feeder was made")
        return jax.dlpack.from_dlpack(leaf)

    return convert
