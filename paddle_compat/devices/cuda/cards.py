"""Asks the driver for its cards. That takes no binding, so it can say which one to install."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import byref, c_int, c_size_t, create_string_buffer

from paddle_compat.devices.cuda import api
from paddle_compat.devices.cuda.releases import Card
from paddle_compat.errors import DeviceError

# CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR
_MAJOR, _MINOR = 75, 76


def find_cards() -> list[Card]:
    try:
        api.start(0)
        cards = [_card(index) for index in range(_ask(api.count_devices))]
    except api.Error as error:
        raise DeviceError(
            f"the CUDA driver does not start ({error}); check that `nvidia-smi` shows a card and "
            "that CUDA_VISIBLE_DEVICES does not hide it, and start child processes with spawn"
        ) from error
    if not cards:
        raise DeviceError("the CUDA driver shows no device; check CUDA_VISIBLE_DEVICES")
    return cards


def _ask(function: Callable[..., int], *arguments: int) -> int:
    answer = c_int()
    function(byref(answer), *arguments)
    return answer.value


def _card(index: int) -> Card:
    device = _ask(api.get_device, index)
    name, memory = create_string_buffer(256), c_size_t()
    api.get_device_name(name, len(name), device)
    api.get_device_memory(byref(memory), device)
    major, minor = (_ask(api.get_device_attribute, part, device) for part in (_MAJOR, _MINOR))
    model = name.value.decode(errors="replace")
    return Card(model, memory.value, 10 * major + minor, _ask(api.get_version))
