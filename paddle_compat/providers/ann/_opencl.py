"""The OpenCL launch: one work item for each case and network, in groups that the user sizes."""

from __future__ import annotations

import functools
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from paddle_compat.devices import get_device, opencl
from paddle_compat.devices.base import Device
from paddle_compat.devices.kernel_source import file_source
from paddle_compat.devices.tensor import ITEM_SIZE
from paddle_compat.errors import DeviceError
from paddle_compat.providers._checks import whole

_DEVICE_TYPES = ("ALL", "CPU", "GPU")
_MOST_UNROLLED_WEIGHTS = 512
_ENTRY = """
__kernel void population(FLOATS out, Index out_offset, CONST_FLOATS weights, Index weights_offset,
                         CONST_FLOATS cases, Index cases_offset, float lowest,
                         __local float* cache) {
  const Index col = get_global_id(0), row = get_global_id(1), cols = get_global_size(0);
  ANN_WEIGHTS network;
  weights += weights_offset + row * LENGTH;
#if CACHED
  __local float* copy = cache + get_local_id(1) * LENGTH;
  for (Index i = get_local_id(0); i < LENGTH; i += get_local_size(0)) copy[i] = weights[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  network = copy;
#else
  network = weights;
#endif
  out[out_offset + AT] =
      ann_output(network, cases + cases_offset + col, cols, INPUTS, NODES, KIND, lowest);
}
"""
_launching = threading.Lock()  # A kernel's arguments are state, and instances share kernels.


class Perceptron(NamedTuple):
    inputs: int
    nodes: int
    activation: int

    @property
    def length(self) -> int:
        return (self.inputs + 2) * self.nodes + 1


class OpenCL:
    """One model's OpenCL settings. `ctx`, `queue` and `prg` are None unless it is `active`."""

    def __init__(self, workGroup: Sequence[int], platform: int, deviceType: str) -> None:
        if deviceType not in _DEVICE_TYPES:
            raise ValueError(f"deviceType must be one of {_DEVICE_TYPES}, not {deviceType!r}")
        self.active = False
        self.workGroup = _checked_group(workGroup)
        self.platform = whole("platform", platform)
        self.type = deviceType
        self.devList: list[Any] = []
        self.ctx: Any = None
        self.queue: Any = None
        self.prg: Any = None

    def _find_device(self) -> Device:
        opencl.BACK_END.devices()  # says what to install if there is none
        import pyopencl as cl

        platforms = cl.get_platforms()
        if not 0 <= self.platform < len(platforms):
            names = [platform.name for platform in platforms]
            raise IndexError(f"there is no OpenCL platform {self.platform} among {names}")
        wanted = platforms[self.platform]
        for index, candidate in enumerate(opencl._all_devices()):
            if candidate.platform == wanted and candidate.type & getattr(cl.device_type, self.type):
                return get_device(f"opencl:{index}")
        raise DeviceError(f"the OpenCL platform {wanted.name} has no device of type {self.type}")

    def _open(self, device: Any, network: Perceptron) -> None:
        self.active = True
        self.queue = device.driver.compute
        self.ctx = self.queue.context
        self.devList = [self.queue.device]
        self._plan(device, network)

    def _describe(self) -> str:
        device = self.devList[0]
        return (
            f"Platform: {device.platform.name}\nDevice: {device.name}\n"
            f"Compute units: {device.max_compute_units}\n"
            f"Largest work group: {device.max_work_group_size}\n"
            f"Local memory: {device.local_mem_size} bytes"
        )

    def _plan(self, device: Device, network: Perceptron) -> tuple[Any, int, int, int]:
        """The kernel, the largest group within `workGroup` that fits, and its local memory."""
        import pyopencl as cl

        target = self.queue.device
        room = _local_memory(target) // (network.length * ITEM_SIZE)
        self.prg, kernel = _build(device, network, cached=room > 0)
        most = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, target)
        cases, networks = _checked_group(self.workGroup)
        cases = min(cases, most, target.max_work_item_sizes[0])
        networks = min(networks, most // cases, target.max_work_item_sizes[1], room or networks)
        return kernel, cases, networks, ITEM_SIZE * (networks * network.length if room else 1)

    def _compute(
        self,
        device: Any,
        network: Perceptron,
        cases: np.ndarray,
        weights: np.ndarray,
        lowest: float,
    ) -> np.ndarray:
        import pyopencl as cl

        kernel, group_cases, group_networks, cache_bytes = self._plan(device, network)
        padded_weights = device.from_host(_padded(weights, group_networks))
        padded_cases = device.from_host(_padded(cases, group_cases).T)
        out = device.empty(padded_weights.rows, padded_cases.cols)
        arguments = []
        for tensor in (out, padded_weights, padded_cases):
            arguments += [
                device.driver.buffers[tensor.handle],
                np.int64(tensor.offset // ITEM_SIZE),
            ]
        arguments += [np.float32(lowest), cl.LocalMemory(cache_bytes)]
        with _launching:
            grid, group = (out.cols, out.rows), (group_cases, group_networks)
            device.driver.call(kernel, self.queue, grid, group, *arguments)
        return out.read()[: len(weights), : len(cases)].T


def _checked_group(sizes: Any) -> tuple[int, int]:
    if np.shape(sizes) != (2,):
        raise ValueError(f"workGroup must be (cases, networks), not {sizes!r}")
    return whole("workGroup[0]", sizes[0], 1), whole("workGroup[1]", sizes[1], 1)


def _local_memory(target: Any) -> int:
    return target.local_mem_size - 256  # Some drivers keep a little for the kernel's arguments.


def _padded(rows: np.ndarray, multiple: int) -> np.ndarray:
    return np.pad(rows, [(0, -len(rows) % multiple), (0, 0)])


@functools.cache
def _build(device: Any, network: Perceptron, cached: bool) -> tuple[Any, Any]:
    """The sizes are constants of the program, so that its loops can be unrolled."""
    import pyopencl as cl

    constants = {
        "INPUTS": network.inputs,
        "NODES": network.nodes,
        "KIND": network.activation,
        "LENGTH": network.length,
        "ANN_UNROLLED": '_Pragma("unroll")' if network.length <= _MOST_UNROLLED_WEIGHTS else "",
        "CACHED": int(cached),
        "ANN_WEIGHTS": "__local const float*" if cached else "CONST_FLOATS",
    }
    defines = "".join(f"#define {name} {value}\n" for name, value in constants.items())
    driver = device.driver
    program = driver.call(driver.build, defines + file_source("ann_math.h") + _ENTRY)
    return program, driver.keep(driver.call(cl.Kernel, program, "population"))
