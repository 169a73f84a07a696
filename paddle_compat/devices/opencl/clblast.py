"""Matrix products from CLBlast."""

from __future__ import annotations

import ctypes
import threading
from ctypes import c_float, c_int, c_size_t, c_void_p

from paddle_compat.devices.driver import Gemm
from paddle_compat.devices.libraries import load_libraries
from paddle_compat.devices.tensor import ITEM_SIZE, Tensor
from paddle_compat.errors import DeviceError, DeviceMemoryError

_ROW_MAJOR = 101
_PLAIN = 111
_TRANSPOSED = 112
# CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES and CL_OUT_OF_HOST_MEMORY
_OUT_OF_MEMORY = (-4, -5, -6)
_MATRIX = (c_void_p, c_size_t, c_size_t)  # buffer, offset, stride
_NAMES = ("libclblast.so.1", "libclblast.so", "libclblast.dylib")


def load_gemm(device_name: str, queue_handle: int) -> Gemm:
    # CDLL releases the GIL: the first product of a kind compiles for seconds.
    library = next(load_libraries(ctypes.CDLL, "PADDLE_COMPAT_CLBLAST", _NAMES), None)
    if library is None:
        raise DeviceError("CLBlast was not found; install it (Debian and Ubuntu: libclblast1)")
    sgemm = library.CLBlastSgemm
    sgemm.argtypes = [
        *(c_int, c_int, c_int),
        *(c_size_t, c_size_t, c_size_t),
        *(c_float, *_MATRIX, *_MATRIX),
        *(c_float, *_MATRIX),
        *(ctypes.POINTER(c_void_p), c_void_p),
    ]
    queue = c_void_p(queue_handle)
    lock = threading.RLock()

    def gemm(
        a: Tensor, b: Tensor, out: Tensor, trans_a: bool, trans_b: bool, alpha: float, beta: float
    ) -> None:
        with lock:
            status = sgemm(
                _ROW_MAJOR,
                _TRANSPOSED if trans_a else _PLAIN,
                _TRANSPOSED if trans_b else _PLAIN,
                *(out.rows, out.cols, a.rows if trans_a else a.cols),
                alpha,
                *(a.handle, a.offset // ITEM_SIZE, a.stride),
                *(b.handle, b.offset // ITEM_SIZE, b.stride),
                beta,
                *(out.handle, out.offset // ITEM_SIZE, out.stride),
                queue,
                None,
            )
        if status in _OUT_OF_MEMORY:
            raise DeviceMemoryError(f"{device_name} is out of memory in a matrix product")
        if status:
            raise DeviceError(f"{device_name}: CLBlastSgemm failed with status {status}")

    return gemm
