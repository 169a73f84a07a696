"""Records the kernel launches of a test run, and replays them under a checker such as Oclgrind.

Only a kernel's callers know arguments that make sense, and the whole suite is too slow for a
checker. With TEST_LAUNCHES naming a folder, a few small launches of each kernel are saved there.

    python -m support.launches DEVICE FOLDER
"""

import functools
import os
import pickle
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from paddle_compat.devices import back_end, get_device, pools
from paddle_compat.devices.base import Kernels, Variable
from paddle_compat.devices.kernel_source import kernel_specs
from paddle_compat.devices.tensor import ITEM_SIZE, Tensor

MOST_CELLS = 20_000
MOST_BYTES = 1 << 20
GRIDS_PER_KERNEL = 3


class Pointer(NamedTuple):
    block: int
    offset: int
    dtype: np.dtype


def folder():
    name = os.environ.get("TEST_LAUNCHES")
    return Path(name).absolute() if name else None


def _extent(tensor):
    count = (tensor.rows - 1) * tensor.stride + tensor.cols if tensor.size else 0
    return count * ITEM_SIZE


def _snapshot(device, arguments):
    """Exactly the bytes that the tensors span. Tensors that overlap share a block."""
    if any(isinstance(a, Tensor) and a.device is not device for a in arguments):
        return None
    saved, spans = list(arguments), []
    tensors = [(a.handle, a.offset, i) for i, a in enumerate(arguments) if isinstance(a, Tensor)]
    for buffer, start, i in sorted(tensors):
        if not spans or spans[-1][0] != buffer or spans[-1][2] <= start:
            spans.append([buffer, start, start])
        spans[-1][2] = max(spans[-1][2], start + _extent(arguments[i]))
        saved[i] = Pointer(len(spans) - 1, start - spans[-1][1], arguments[i].dtype)
    if sum(end - start for _, start, end in spans) > MOST_BYTES:
        return None
    blocks = [np.empty(end - start, np.uint8) for _, start, end in spans]
    for (buffer, start, _), block in zip(spans, blocks, strict=True):
        if block.size:  # Past the counters, which other tests look at.
            device.driver.call(device.driver.download, buffer, start, block.ctypes.data, block.size)
    return blocks, saved


def _present_values(name, arguments):
    """With each variable of a plan as the number that it is now."""
    types = ["Index", "Index", *(each.type for each in kernel_specs()[name].launch_parameters)]
    return [
        (float if type_ == "float" else int)(value) if isinstance(value, Variable) else value
        for type_, value in zip(types, arguments, strict=False)
    ]


def _recording(device, target, name):
    launch = device.load_kernel(name)
    grids = set()

    def record_and_launch(*arguments):
        grid = arguments[:2]
        is_wanted = len(grids) < GRIDS_PER_KERNEL and grid not in grids
        is_small = is_wanted and min(grid) > 0 and grid[0] * grid[1] <= MOST_CELLS
        snapshot = _snapshot(device, _present_values(name, arguments)) if is_small else None
        launch(*arguments)  # A launch that is refused is not saved.
        if snapshot:
            grids.add(grid)
            partial = target / f"{os.getpid()}-{id(snapshot)}.partial"
            partial.write_bytes(pickle.dumps(snapshot))
            partial.replace(target / f"{name}.{len(grids)}.launch")

    return record_and_launch


@functools.cache
def record(device):
    if target := folder():
        target.mkdir(parents=True, exist_ok=True)
        device.kernels = Kernels(functools.partial(_recording, device, target))


def open_with_exact_sizes(name):
    """The device, with no slack at the end of an allocation to hide an access past it."""
    pools.size_class = lambda nbytes: max(nbytes, 1)
    device = get_device(name)
    print("device:", back_end(device.kind).devices()[device.index].software)
    return device


def replay(device, path):
    blocks, saved = pickle.loads(path.read_bytes())
    loans = [device.allocate(block.size) for block in blocks]
    for loan, block in zip(loans, blocks, strict=True):
        device.write(loan.handle, 0, block.ctypes.data, block.size)
    arguments = [
        Tensor(device, None, loans[a.block].handle, a.offset, 0, 0, a.dtype)
        if isinstance(a, tuple)
        else a
        for a in saved
    ]
    getattr(device.kernels, path.name.split(".")[0])(*arguments)
    device.synchronize()


def _run_every_layout(device):
    """The reductions in two passes, and the built-in matrix product with ragged edges."""
    for rows, cols in [(1, 16_500), (16_500, 1), (3, 300)]:
        values = device.zeros(rows, cols)
        device.kernels.sum_rows(rows, cols, device.empty(rows, 1), values)
        device.kernels.sum_columns(rows, cols, device.zeros(1, cols), values)
    for transposed in (False, True):
        a, b = (device.zeros(*s[:: -1 if transposed else 1]) for s in [(65, 17), (17, 3)])
        product = (a, b, device.zeros(65, 3), transposed, transposed, 1.0, 1.0)
        device.driver.call(device._tiled_gemm, *product)
    device.synchronize()


if __name__ == "__main__":
    checked = open_with_exact_sizes(sys.argv[1])
    _run_every_layout(checked)
    for recorded in sorted(Path(sys.argv[2]).glob("*.launch")):
        replay(checked, recorded)
        print("ran:", recorded.name.split(".")[0])
