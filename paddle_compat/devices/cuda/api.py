"""The driver calls that are made directly, whichever binding is in use.

Some of them one binding lacks: PyCUDA has no graphs, and cannot name another library's stream.
The others are made for every batch. A binding releases the GIL around them, and taking it back
costs up to 5 ms beside a busy Python thread.

Importing this module loads the driver, and raises `OSError` if there is none.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_ubyte, c_uint, c_uint64, c_void_p
from typing import Any

INVALID_VALUE = 1
OUT_OF_MEMORY = 2
NOT_READY = 600
_NOT_SUPPORTED = 801

_LIBRARY = "libcuda.so.1"
_keeping_gil = ctypes.PyDLL(_LIBRARY)
_releasing_gil = ctypes.CDLL(_LIBRARY)

_HANDLE = c_void_p
_NEW_HANDLE = POINTER(c_void_p)
_ADDRESS = c_uint64


class Error(Exception):
    """A call of the driver has failed with this `CUresult`."""

    def __init__(self, function: str, status: int) -> None:
        text = c_char_p()
        _keeping_gil.cuGetErrorString(status, byref(text))
        reason = text.value.decode() if text.value else f"error {status}"
        super().__init__(f"{function} failed: {reason}")
        self.status = status


def _check(status: Any, function: Any, arguments: object) -> Any:
    if status and status != NOT_READY:
        raise Error(function.__name__, status)
    return status


def _bind(name: str, *argument_types: Any, blocks: bool = False) -> Callable[..., int]:
    """The function, which raises `Error`. So does one that this driver is too old to have."""

    def missing(*arguments: object) -> int:
        raise Error(name, _NOT_SUPPORTED)

    function = getattr(_releasing_gil if blocks else _keeping_gil, name, None)
    if function is None:
        return missing
    function.argtypes = argument_types
    function.errcheck = _check
    return function


start = _bind("cuInit", c_uint, blocks=True)
get_version = _bind("cuDriverGetVersion", POINTER(c_int))
count_devices = _bind("cuDeviceGetCount", POINTER(c_int))
get_device = _bind("cuDeviceGet", POINTER(c_int), c_int)
get_device_name = _bind("cuDeviceGetName", c_char_p, c_int, c_int)
get_device_memory = _bind("cuDeviceTotalMem_v2", POINTER(c_size_t), c_int)
get_device_attribute = _bind("cuDeviceGetAttribute", POINTER(c_int), c_int, c_int)
get_pointer_attribute = _bind("cuPointerGetAttribute", c_void_p, c_int, _ADDRESS)

push_context = _bind("cuCtxPushCurrent_v2", _HANDLE)
pop_context = _bind("cuCtxPopCurrent_v2", _NEW_HANDLE)
synchronize_context = _bind("cuCtxSynchronize", blocks=True)

copy_to_device = _bind("cuMemcpyHtoDAsync_v2", _ADDRESS, c_void_p, c_size_t, _HANDLE)
copy_to_host = _bind("cuMemcpyDtoHAsync_v2", c_void_p, _ADDRESS, c_size_t, _HANDLE, blocks=True)
copy_on_device = _bind("cuMemcpyDtoDAsync_v2", _ADDRESS, _ADDRESS, c_size_t, _HANDLE)
set_bytes = _bind("cuMemsetD8Async", _ADDRESS, c_ubyte, c_size_t, _HANDLE)
# The seven numbers are the grid, the block, and the bytes of dynamic shared memory.
launch_kernel = _bind("cuLaunchKernel", _HANDLE, *[c_uint] * 7, _HANDLE, c_void_p, c_void_p)

create_event = _bind("cuEventCreate", _NEW_HANDLE, c_uint)
record_stream = _bind("cuEventRecord", _HANDLE, _HANDLE)
record_context = _bind("cuCtxRecordEvent", _HANDLE, _HANDLE)  # since CUDA 12.5
query_event = _bind("cuEventQuery", _HANDLE)  # gives 0 or NOT_READY
synchronize_event = _bind("cuEventSynchronize", _HANDLE, blocks=True)
wait_for_event = _bind("cuStreamWaitEvent", _HANDLE, _HANDLE, c_uint)

exchange_capture_mode = _bind("cuThreadExchangeStreamCaptureMode", POINTER(c_int))
begin_capture = _bind("cuStreamBeginCapture_v2", _HANDLE, c_int)
end_capture = _bind("cuStreamEndCapture", _HANDLE, _NEW_HANDLE)
instantiate_graph = _bind("cuGraphInstantiateWithFlags", _NEW_HANDLE, _HANDLE, c_uint64)
destroy_graph = _bind("cuGraphDestroy", _HANDLE)
launch_graph = _bind("cuGraphLaunch", _HANDLE, _HANDLE)
destroy_executable_graph = _bind("cuGraphExecDestroy", _HANDLE)
