"""The CUDA back end, on PyCUDA."""

from __future__ import annotations

from typing import Any, cast

from paddle_compat.devices.base import Device
from paddle_compat.devices.discovery import BackEnd, DeviceInfo
from paddle_compat.devices.gpu import GpuDevice
from paddle_compat.errors import DeviceError


def _import_pycuda() -> Any:
    try:
        import pycuda.driver
    except ModuleNotFoundError as error:
        raise DeviceError(
            f"PyCUDA cannot be imported ({error}); install the CUDA toolkit, and then the `cuda` "
            "extra: pip install pycuda"
        ) from error
    except ImportError as error:
        raise DeviceError(
            f"PyCUDA cannot load a library ({error}); install NVIDIA's driver"
        ) from error
    return pycuda.driver


def _find() -> list[DeviceInfo]:
    cuda = _import_pycuda()
    try:
        cuda.init()
        major, minor = divmod(cuda.get_driver_version(), 1000)
        cards = [cuda.Device(index) for index in range(cuda.Device.count())]
        software = f"CUDA {major}.{minor // 10}"
        found = [DeviceInfo(card.name(), card.total_memory(), software, True) for card in cards]
    except cuda.Error as error:
        raise DeviceError(
            f"the CUDA driver does not start ({error}); check that `nvidia-smi` shows a card and "
            "that CUDA_VISIBLE_DEVICES does not hide it, and start child processes with spawn"
        ) from error
    if not found:
        raise DeviceError("the CUDA driver shows no device; check CUDA_VISIBLE_DEVICES")
    return found


def _create(index: int) -> Device:
    from paddle_compat.devices.cuda.driver import CudaDriver

    return GpuDevice("cuda", index, CudaDriver(index))


def device_of_pointer(pointer: int, default: Any) -> GpuDevice:
    """The device that holds another library's memory. A null pointer is on `default`."""
    if not pointer:
        return default
    driver = default.driver
    return cast(GpuDevice, BACK_END.open(driver.call(driver.locate, pointer)))


BACK_END = BackEnd("cuda", _find, _create)
