"""The CUDA back end. It drives the card through PyCUDA, or else through NVIDIA's cuda-bindings."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, cast

from paddle_compat.devices.base import Device
from paddle_compat.devices.cuda.binding import Binding
from paddle_compat.devices.cuda.releases import Card, advice
from paddle_compat.devices.discovery import BackEnd, DeviceInfo
from paddle_compat.devices.gpu import GpuDevice
from paddle_compat.errors import DeviceError

_BINDING_VARIABLE = "PADDLE_COMPAT_CUDA_BINDING"
_OR_PYCUDA = "or, with the CUDA toolkit, the `cuda` extra: pip install pycuda"


def _pycuda() -> Binding:
    from paddle_compat.devices.cuda import with_pycuda

    return with_pycuda


def _cuda_bindings() -> Binding:
    from paddle_compat.devices.cuda import with_cuda_bindings

    return with_cuda_bindings


_BINDINGS: dict[str, Callable[[], Binding]] = {"pycuda": _pycuda, "cuda-bindings": _cuda_bindings}


def _binding(card: Card) -> Binding:
    """The first binding that loads, or the one that is asked for."""
    chosen = os.environ.get(_BINDING_VARIABLE)
    if chosen and chosen not in _BINDINGS:
        raise DeviceError(
            f"{_BINDING_VARIABLE} is {chosen!r}, but it must be 'pycuda' or 'cuda-bindings'"
        )
    problems = []
    for name in [chosen] if chosen else _BINDINGS:
        try:
            return _BINDINGS[name]()
        except ImportError as error:
            problems.append(f"{name}: {error}")
    raise DeviceError(
        f"{card.model} ({card.software}) needs a Python binding ({'; '.join(problems)}); "
        f"{advice(card.releases)}; {_OR_PYCUDA}"
    )


def _cards() -> list[Card]:
    try:
        from paddle_compat.devices.cuda.cards import find_cards
    except OSError as error:
        raise DeviceError(
            f"there is no driver ({error}); install NVIDIA's driver, and then the `cuda13` or "
            f"`cuda12` extra, as `paddle-compat devices` will say; {_OR_PYCUDA}"
        ) from error
    return find_cards()


def _find() -> list[DeviceInfo]:
    cards = _cards()
    _binding(min(cards, key=lambda card: card.capability))  # Its extra serves the others too.
    return [DeviceInfo(card.model, card.memory_bytes, card.software, True) for card in cards]


def _create(index: int) -> Device:
    from paddle_compat.devices.cuda.driver import CudaDriver

    card = _cards()[index]
    return GpuDevice("cuda", index, CudaDriver(index, card, _binding(card)))


def device_of_pointer(pointer: int, default: Any) -> GpuDevice:
    """The device that holds another library's memory. A null pointer is on `default`."""
    if not pointer:
        return default
    driver = default.driver
    return cast(GpuDevice, BACK_END.open(driver.call(driver.locate, pointer)))


BACK_END = BackEnd("cuda", _find, _create)
