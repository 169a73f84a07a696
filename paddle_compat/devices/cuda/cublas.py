"""Matrix products from cuBLAS."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_float, c_int, c_size_t, c_uint64, c_void_p

from paddle_compat._flag_table import VALUES
from paddle_compat.devices.cuda.releases import advice, library_candidates
from paddle_compat.devices.libraries import load_libraries
from paddle_compat.devices.tensor import Tensor
from paddle_compat.errors import DeviceError, DeviceMemoryError

_ALLOCATION_FAILED = 3
_FULL_PRECISION = 0  # CUBLAS_DEFAULT_MATH, which leaves TF32 off
_TF32 = 3  # CUBLAS_TF32_TENSOR_OP_MATH


class Cublas:
    """One handle. `stream` gives the stream of each product, and `workspace` an address and a size.

    With a workspace of ours, a product allocates nothing when it is captured in a graph. It also
    takes the same algorithm there as outside, and so gives the same bits.
    """

    def __init__(
        self,
        device_name: str,
        releases: Sequence[int],
        stream: Callable[[], int],
        workspace: Callable[[], tuple[int, int]],
    ) -> None:
        self._device_name = device_name
        self._stream = stream
        self._workspace = workspace
        self._handle = c_void_p()
        self._library = self._start(releases)
        self._lock = threading.RLock()
        self._settings: tuple[int, object] | None = None
        self._sgemm = self._library.cublasSgemm_v2
        self._sgemm.argtypes = [
            *(c_void_p, c_int, c_int),
            *(c_int, c_int, c_int),
            *(POINTER(c_float), c_uint64, c_int, c_uint64, c_int),
            *(POINTER(c_float), c_uint64, c_int),
        ]

    def _start(self, releases: Sequence[int]) -> ctypes.CDLL:
        problem = f"cuBLAS was not found; {advice(releases)}"
        candidates = library_candidates([f"libcublas.so.{major}" for major in releases])
        # PyDLL keeps the GIL, which can take 5 ms to get back.
        for library in load_libraries(ctypes.PyDLL, "PADDLE_COMPAT_CUBLAS", candidates):
            self._workspace()  # First, so that a lack of memory leaves no handle behind.
            status = library.cublasCreate_v2(byref(self._handle))
            if not status:
                return library
            if status == _ALLOCATION_FAILED:
                self._check("cublasCreate", status)
            problem = (
                f"{library._name} does not start (status {status}); the card's memory may be "
                "full, or its driver too old"
            )
        raise DeviceError(problem)

    def _check(self, function: str, status: int) -> None:
        if status == _ALLOCATION_FAILED:
            raise DeviceMemoryError(f"{self._device_name} is out of memory in {function}")
        if status:
            raise DeviceError(f"{self._device_name}: {function} failed with status {status}")

    def _configure(self, stream: int, allow_tf32: object) -> None:
        library, handle = self._library, self._handle
        self._check("cublasSetStream", library.cublasSetStream_v2(handle, c_void_p(stream)))
        # Setting the stream has made it forget the workspace. The first cuBLAS 11 takes none.
        if set_workspace := getattr(library, "cublasSetWorkspace_v2", None):
            address, nbytes = self._workspace()
            status = set_workspace(handle, c_void_p(address), c_size_t(nbytes))
            self._check("cublasSetWorkspace", status)
        mode = _TF32 if allow_tf32 else _FULL_PRECISION
        self._check("cublasSetMathMode", library.cublasSetMathMode(handle, mode))

    def gemm(
        self,
        a: Tensor,
        b: Tensor,
        out: Tensor,
        trans_a: bool,
        trans_b: bool,
        alpha: float,
        beta: float,
    ) -> None:
        settings = (self._stream(), VALUES["allow_tf32"])
        with self._lock:
            if settings != self._settings:
                self._settings = None  # It stays so if the change is interrupted.
                self._configure(*settings)
                self._settings = settings
            # cuBLAS is column-major, so it sees each matrix transposed: out' = op(b)' @ op(a)'.
            status = self._sgemm(
                self._handle,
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
            self._check("cublasSgemm", status)
