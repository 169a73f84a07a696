"""The OpenCL back end, on PyOpenCL."""

from __future__ import annotations

from typing import Any

from paddle_compat.devices.base import Device
from paddle_compat.devices.discovery import BackEnd, DeviceInfo
from paddle_compat.devices.gpu import GpuDevice
from paddle_compat.errors import DeviceError

_INSTALL_A_DRIVER = (
    "install the OpenCL driver of your GPU's maker, or PoCL to run on the CPU "
    "(Debian and Ubuntu: pocl-opencl-icd)"
)


def _all_devices() -> list[Any]:
    """The devices of every platform, GPUs first."""
    try:
        import pyopencl as cl
    except ImportError as error:
        raise DeviceError(
            f"PyOpenCL cannot be imported ({error}); install the `opencl` extra: "
            "pip install pyopencl"
        ) from error
    devices = []
    problem = "no platform offers one"
    try:
        platforms = cl.get_platforms()
    except cl.Error as error:
        platforms, problem = [], str(error)
    for platform in platforms:
        try:
            devices += platform.get_devices()
        except cl.Error as error:
            problem = f"{platform.name}: {error}"
    if not devices:
        raise DeviceError(f"there is no OpenCL device ({problem}); {_INSTALL_A_DRIVER}")
    return sorted(devices, key=lambda device: not _is_card(device))


def _is_card(device: Any) -> bool:
    import pyopencl as cl

    return not device.type & cl.device_type.CPU


def _find() -> list[DeviceInfo]:
    return [
        DeviceInfo(
            device.name.strip(), device.global_mem_size, device.platform.name, _is_card(device)
        )
        for device in _all_devices()
    ]


def _create(index: int) -> Device:
    from paddle_compat.devices.opencl.driver import OpenClDriver

    return GpuDevice("opencl", index, OpenClDriver(f"opencl:{index}", _all_devices()[index]))


BACK_END = BackEnd("opencl", _find, _create)
