"""`paddle-compat devices`: what can be used, and what the rest lacks."""

from __future__ import annotations

import argparse
import os
import platform
from collections.abc import Iterator, Sequence
from typing import cast

from paddle_compat.devices import GPU_KINDS, back_end, get_device
from paddle_compat.devices.gpu import GpuDevice
from paddle_compat.errors import DeviceError

_BLAS_NAMES = {"cuda": "cuBLAS", "opencl": "CLBlast"}


def _try_out(device: GpuDevice) -> str:
    """Run a kernel, since a driver alone does not show that kernels compile."""
    cell = device.empty(1, 1)
    device.kernels.fill(1, 1, cell, 1.0)
    if cell.read()[0, 0] != 1.0:
        raise DeviceError("a test kernel gave a wrong result")
    tools = ", ".join(device.driver.tools())
    if reason := device.why_no_blas():
        return f"ready, with {tools} and slower built-in matrix products: {reason}"
    return f"ready, with {tools} and {_BLAS_NAMES[device.kind]}"


def _describe(kind: str) -> Iterator[tuple[str, str]]:
    try:
        found = back_end(kind).devices()
    except DeviceError as error:
        yield kind, f"cannot be used: {error}"
        return
    for index, info in enumerate(found):
        yield (
            f"{kind}:{index}",
            f"{info.model}, {info.memory_bytes / 2**30:.1f} GiB, {info.software}",
        )
        try:
            yield "", _try_out(cast(GpuDevice, back_end(kind).open(index)))
        except DeviceError as error:
            yield "", f"cannot be used: {error}"


def main(argv: Sequence[str]) -> int:
    argparse.ArgumentParser(
        prog="paddle-compat devices",
        description="List the devices that can be used and, for the others, what to install.",
    ).parse_args(argv)
    print(f"{'cpu':<10}{platform.machine()}, {os.cpu_count()} cores")
    for kind in GPU_KINDS:
        for name, text in _describe(kind):
            print(f"{name:<10}{text}", flush=True)
    try:
        print(f"\n--use_gpu=1 means {get_device('gpu').name}")
    except DeviceError as error:
        print(f"\n--use_gpu=1 would fail: {error}")
    return 0
