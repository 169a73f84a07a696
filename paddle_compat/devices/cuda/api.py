"""The driver calls that are made without PyCUDA's wrappers.

PyCUDA cannot name another library's stream. And it releases the GIL around each asynchronous
copy, which then costs up to 5 ms beside a busy Python thread.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_ubyte, c_uint, c_uint64, c_void_p
from typing import Any

import pycuda.driver as cuda

_LIBRARY = "libcuda.so.1"
_OUT_OF_MEMORY = 2

_keeping_gil = ctypes.PyDLL(_LIBRARY)
_releasing_gil = ctypes.CDLL(_LIBRARY)


def _raise(name: str, status: int) -> None:
    text = c_char_p()
    _keeping_gil.cuGetErrorString(status, byref(text))
    reason = text.value.decode() if text.value else f"error {status}"
    raise (cuda.MemoryError if status == _OUT_OF_MEMORY else cuda.Error)(f"{name} failed: {reason}")


def _bind(name: str, *argument_types: Any, blocks: bool = False) -> Callable[..., None]:
    """The function, raising as PyCUDA's do. One that this driver is too old to have raises too."""
    function = getattr(_releasing_gil if blocks else _keeping_gil, name, None)
    if function is not None:
        function.argtypes = argument_types

    def checked(*arguments: Any) -> None:
        if function is None:
            raise cuda.Error(f"this driver has no {name}")
        if status := function(*arguments):
            _raise(name, status)

    return checked


copy_to_device = _bind("cuMemcpyHtoDAsync_v2", c_uint64, c_void_p, c_size_t, c_void_p)
copy_to_host = _bind("cuMemcpyDtoHAsync_v2", c_void_p, c_uint64, c_size_t, c_void_p, blocks=True)
copy_on_device = _bind("cuMemcpyDtoDAsync_v2", c_uint64, c_uint64, c_size_t, c_void_p)
set_bytes = _bind("cuMemsetD8Async", c_uint64, c_ubyte, c_size_t, c_void_p)

create_event = _bind("cuEventCreate", POINTER(c_void_p), c_uint)
record_stream = _bind("cuEventRecord", c_void_p, c_void_p)
record_context = _bind("cuCtxRecordEvent", c_void_p, c_void_p)  # since CUDA 12.5
wait_for_event = _bind("cuStreamWaitEvent", c_void_p, c_void_p, c_uint)

get_pointer_attribute = _bind("cuPointerGetAttribute", c_void_p, c_int, c_uint64)
push_context = _bind("cuCtxPushCurrent_v2", c_void_p)
pop_context = _bind("cuCtxPopCurrent_v2", POINTER(c_void_p))
