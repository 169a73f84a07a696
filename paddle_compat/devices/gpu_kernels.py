"""Launching kernels on a GPU: how each kind of grid is laid over groups of threads."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle_compat.devices.base import Device
from paddle_compat.devices.driver import GROUP_SIZE, Driver
from paddle_compat.devices.gpu_source import SEGMENT_DEPTH, entry_codes, entry_name, program_source
from paddle_compat.devices.kernel_source import KernelSpec, kernel_specs
from paddle_compat.devices.tensor import FLOAT, INT, Tensor

_GROUP_BITS = GROUP_SIZE.bit_length() - 1
_WARP_BITS = 5
# A longer serial loop than this is shared among several groups, and their sums are added after.
_CELLS_PER_THREAD = 64
# Enough groups to fill the largest card.
_MOST_GROUPS = 1024
_DTYPES = {"FLOATS": FLOAT, "CONST_FLOATS": FLOAT, "INTS": INT, "CONST_INTS": INT}


def _lane_bits(cols: int, most: int) -> int:
    """The fewest lanes that cover `cols`, as a power of two."""
    bits = (cols - 1).bit_length()
    return bits if bits < most else most


def _ceil_div(count: int, size: int) -> int:
    return -(-count // size)


class Kernel:
    """One kernel on one GPU. Its methods `map` to `segment_sum` are the launchers."""

    def __init__(self, device: Device, driver: Driver, spec: KernelSpec, program: Any) -> None:
        self._device = device
        self._call = driver.call
        self._spec = spec
        self._launch = driver.call(driver.launcher, program, entry_name(spec), entry_codes(spec))
        self._count = len(spec.launch_parameters)
        self._pointers = [
            (position, _DTYPES[parameter.type])
            for position, parameter in enumerate(spec.launch_parameters)
            if parameter.type in _DTYPES
        ]

    def map(self, rows: int, cols: int, *arguments: Any) -> None:
        rows, cols = self._check(rows, cols, arguments)
        if rows and cols:
            bits = _lane_bits(cols, _GROUP_BITS)
            tiles = _ceil_div(cols, 1 << bits)
            groups = tiles * _ceil_div(rows, GROUP_SIZE >> bits)
            self._call(self._launch, groups, [rows, cols, bits, tiles, *arguments])

    def row_sum(self, rows: int, cols: int, *arguments: Any) -> None:
        self._reduce_rows("sum_rows", rows, cols, arguments)

    def row_max(self, rows: int, cols: int, *arguments: Any) -> None:
        self._reduce_rows("max_of_rows", rows, cols, arguments)

    def column_sum(self, rows: int, cols: int, *arguments: Any) -> None:
        rows, cols = self._check(rows, cols, arguments)
        if not (rows and cols):
            return
        out, *others = arguments
        bits = _lane_bits(cols, _WARP_BITS)
        tiles = _ceil_div(cols, 1 << bits)
        wanted = _ceil_div(rows, (GROUP_SIZE >> bits) * _CELLS_PER_THREAD)
        parts = min(wanted, _ceil_div(_MOST_GROUPS, tiles))
        target = out if parts == 1 else self._device.empty(parts, cols)
        self._call(self._launch, tiles * parts, [rows, cols, bits, tiles, target, *others])
        if parts > 1:
            self._device.kernels.sum_columns(parts, cols, out, target)

    def segment_sum(self, segments: int, cols: int, *arguments: Any) -> None:
        segments, cols = self._check(segments, cols, arguments)
        if segments and cols:
            bits = _lane_bits(cols, _WARP_BITS)
            tiles = _ceil_div(cols, 1 << bits)
            groups = tiles * _ceil_div(segments * SEGMENT_DEPTH, GROUP_SIZE >> bits)
            self._call(self._launch, groups, [segments, cols, bits, tiles, *arguments])

    def _reduce_rows(self, finish: str, rows: int, cols: int, arguments: tuple[Any, ...]) -> None:
        """The layout depends on `cols` alone, so a row's result is the same in any batch."""
        rows, cols = self._check(rows, cols, arguments)
        if not rows:
            return
        out, *others = arguments
        bits = _lane_bits(cols, _WARP_BITS if cols <= GROUP_SIZE else _GROUP_BITS)
        tiles = min(_ceil_div(cols, GROUP_SIZE * _CELLS_PER_THREAD), _MOST_GROUPS) or 1
        target = out if tiles == 1 else self._device.empty(rows, tiles)
        groups = tiles * _ceil_div(rows, GROUP_SIZE >> bits)
        self._call(self._launch, groups, [rows, cols, bits, tiles, target, *others])
        if tiles > 1:
            getattr(self._device.kernels, finish)(rows, tiles, out, target)

    def _check(self, rows: int, cols: int, arguments: tuple[Any, ...]) -> tuple[int, int]:
        """A stray address would end the GPU's use for the whole process, so none is passed on."""
        if len(arguments) != self._count:
            raise TypeError(
                f"kernel {self._spec.name} takes {self._count + 2} arguments, "
                f"got {len(arguments) + 2}"
            )
        if rows < 0 or cols < 0:
            raise ValueError(f"kernel {self._spec.name} got a negative grid")
        device = self._device
        for position, dtype in self._pointers:
            tensor = arguments[position]
            if tensor is not None and (
                not isinstance(tensor, Tensor)
                or tensor.device is not device
                or (tensor.dtype is not dtype and tensor.dtype != dtype)
            ):
                raise TypeError(
                    f"kernel {self._spec.name} expected a {dtype} tensor on {device.name}, "
                    f"got {tensor!r}"
                )
        return int(rows), int(cols)


class KernelLibrary:
    """The kernels of one GPU. A file is compiled when one of its kernels is first used."""

    def __init__(self, device: Device, driver: Driver) -> None:
        self._device = device
        self._driver = driver
        self._programs: dict[str, Any] = {}

    def load(self, name: str) -> Callable[..., None]:
        spec = kernel_specs().get(name)
        if spec is None:
            raise AttributeError(f"no kernel {name!r}")
        if spec.file not in self._programs:
            source = program_source(spec.file)
            self._programs[spec.file] = self._driver.call(self._driver.build, source)
        kernel = Kernel(self._device, self._driver, spec, self._programs[spec.file])
        return getattr(kernel, spec.driver.lower())
