"""Launching kernels on a GPU: how each kind of grid is laid over groups of threads."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from paddle_compat.devices.base import Device
from paddle_compat.devices.driver import GROUP_SIZE, Driver, Launch
from paddle_compat.devices.gpu_plans import Call, Recorder
from paddle_compat.devices.gpu_source import (
    SEGMENT_DEPTH,
    entry_codes,
    entry_name,
    indirect_source,
    program_source,
)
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


def _spread(launch: Launch, groups: int, *arguments: Any) -> None:
    launch(groups, list(arguments))


class Kernel:
    """One kernel on one GPU. Its methods `map` to `team` are the launchers."""

    def __init__(self, library: KernelLibrary, spec: KernelSpec) -> None:
        self._library = library
        self._device = library.device
        self._call = library.driver.call
        self._recorder = library.recorder
        self._spec = spec
        self._launch = library.launcher(spec)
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
            self._start(groups, [rows, cols, bits, tiles, *arguments])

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
        self._start(tiles * parts, [rows, cols, bits, tiles, target, *others])
        if parts > 1:
            self._device.kernels.sum_columns(parts, cols, out, target)

    def segment_sum(self, segments: int, cols: int, *arguments: Any) -> None:
        segments, cols = self._check(segments, cols, arguments)
        if segments and cols:
            bits = _lane_bits(cols, _WARP_BITS)
            tiles = _ceil_div(cols, 1 << bits)
            groups = tiles * _ceil_div(segments * SEGMENT_DEPTH, GROUP_SIZE >> bits)
            self._start(groups, [segments, cols, bits, tiles, *arguments])

    def team(self, rows: int, cols: int, *arguments: Any) -> None:
        rows, cols = self._check(rows, cols, arguments)
        if cols != 1:
            raise ValueError(f"kernel {self._spec.name} takes a grid of one column")
        if rows:
            self._start(rows, [rows, cols, 0, 1, *arguments])

    def _start(self, groups: int, arguments: list[Any]) -> None:
        recording = self._recorder.recording
        if recording is not None:
            launch = partial(_spread, self._launch, groups)
            recording.calls.append(Call(launch, tuple(arguments), partial(self._indirect, groups)))
        self._call(self._launch, groups, arguments)

    def _indirect(
        self, groups: int, positions: tuple[int, ...]
    ) -> tuple[Callable[..., None], list[str]]:
        launch, codes = self._library.launcher(self._spec, positions), entry_codes(self._spec)
        return partial(_spread, launch, groups), [codes[position] for position in positions]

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
        self._start(groups, [rows, cols, bits, tiles, target, *others])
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

    def __init__(
        self,
        device: Device,
        driver: Driver,
        recorder: Recorder,
        call_with_room: Callable[..., Any],
    ) -> None:
        self.device = device
        self.driver = driver
        self.recorder = recorder
        self._call_with_room = call_with_room
        self._programs: dict[object, Any] = {}

    def load(self, name: str) -> Callable[..., None]:
        spec = kernel_specs().get(name)
        if spec is None:
            raise AttributeError(f"no kernel {name!r}")
        return getattr(Kernel(self, spec), spec.driver.lower())

    def launcher(self, spec: KernelSpec, indirect: tuple[int, ...] = ()) -> Launch:
        """At the positions of `indirect`, the launcher takes a number's place on the device."""
        key = (spec.name, indirect) if indirect else spec.file
        if key not in self._programs:
            source = indirect_source(spec, indirect) if indirect else program_source(spec.file)
            self._programs[key] = self._call_with_room(self.driver.build, source)
        entry = (self._programs[key], entry_name(spec), entry_codes(spec, indirect))
        return self._call_with_room(self.driver.launcher, *entry)
