"""Matrix products from cuBLAS."""

from __future__ import annotations

import ctypes
import importlib.util
from collections.abc import Iterator
from ctypes import POINTER, byref, c_float, c_int, c_uint64, c_void_p
from pathlib import Path

from paddle_compat.devices.cuda.compiler import toolkit_folders
from paddle_compat.devices.driver import Gemm
from paddle_compat.devices.libraries import load_libraries
from paddle_compat.devices.tensor import Tensor
from paddle_compat.errors import DeviceError, DeviceMemoryError

_ALLOCATION_FAILED = 3
_FULL_PRECISION = 0  # CUBLAS_DEFAULT_MATH, which leaves TF32 off
_NAMES = ("libcublas.so.13", "libcublas.so.12", "libcublas.so.11")


def _candidates() -> Iterator[str]:
    # NVIDIA's wheels first: a PyTorch that is imported later must get the copy it came with.
    wheels = importlib.util.find_spec("nvidia")
    for folder in (wheels and wheels.submodule_search_locations) or ():
        for name in _NAMES:
            yield from map(str, Path(folder).glob(f"*/lib/{name}"))
    yield from _NAMES
    for toolkit in toolkit_folders():
        yield from (str(toolkit / "lib64" / name) for name in _NAMES)


def _check(device_name: str, function: str, status: int) -> None:
    if status == _ALLOCATION_FAILED:
        raise DeviceMemoryError(f"{device_name} is out of memory in {function}")
    if status:
        raise DeviceError(f"{device_name}: {function} failed with status {status}")


def _start(device_name: str) -> tuple[ctypes.CDLL, c_void_p]:
    problem = "cuBLAS was not found; install the whole CUDA toolkit, or: pip install nvidia-cublas"
    # PyDLL keeps the GIL, which also keeps two threads from using the handle at once.
    for library in load_libraries(ctypes.PyDLL, "PADDLE_COMPAT_CUBLAS", _candidates()):
        handle = c_void_p()
        status = library.cublasCreate_v2(byref(handle))
        if not status:
            return library, handle
        if status == _ALLOCATION_FAILED:
            _check(device_name, "cublasCreate", status)
        problem = f"{library._name} does not start (status {status}); it may need a newer driver"
    raise DeviceError(problem)


def load_gemm(device_name: str, stream: int) -> Gemm:
    library, handle = _start(device_name)
    _check(device_name, "cublasSetStream", library.cublasSetStream_v2(handle, c_void_p(stream)))
    _check(device_name, "cublasSetMathMode", library.cublasSetMathMode(handle, _FULL_PRECISION))
    sgemm = library.cublasSgemm_v2
    sgemm.argtypes = [
        *(c_void_p, c_int, c_int),
        *(c_int, c_int, c_int),
        *(POINTER(c_float), c_uint64, c_int, c_uint64, c_int),
        *(POINTER(c_float), c_uint64, c_int),
    ]

    def gemm(
        a: Tensor, b: Tensor, out: Tensor, trans_a: bool, trans_b: bool, alpha: float, beta: float
    ) -> None:
        # cuBLAS is column-major, so it sees each matrix transposed: out' = op(b)' @ op(a)'.
        status = sgemm(
            handle,
            1 if trans_b else 0,
            1 if trans_a else 0,
            out.cols,
            out.rows,
            a.rows if trans_a else a.cols,
            c_float(alpha),
            b.handle + b.offset,
            b.stride,
            a.handle + a.offset,
            a.stride,
            c_float(beta),
            out.handle + out.offset,
            out.stride,
        )
        if status:
            _check(device_name, "cublasSgemm", status)

    return gemm
