"""The CPU, CUDA and OpenCL behind one small interface. Importing this touches no GPU."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, cast

from paddle_compat._flag_table import VALUES
from paddle_compat.base import stderr
from paddle_compat.devices.base import Device
from paddle_compat.devices.cpu import CPU
from paddle_compat.errors import DeviceError

if TYPE_CHECKING:
    from paddle_compat.devices.discovery import BackEnd
    from paddle_compat.devices.gpu import GpuDevice

GPU_KINDS = ("cuda", "opencl")
_NAME = re.compile(r"(gpu|cuda|opencl)(?::([0-9]+))?")
_LOCAL_RANK_VARIABLES = ("MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID")
_ANNOUNCED = "_PADDLE_COMPAT_CPU_NOTICE"  # in the environment, since a command may restart itself
_CPU_HINT = "To use the CPU instead, set PADDLE_COMPAT_DEVICE=cpu or use `paddle-compat run --cpu`."

# (name, PADDLE_COMPAT_DEVICE, --gpu_id) -> the device that they meant
_resolved: dict[tuple[str, str, int], Device] = {}
os.register_at_fork(after_in_child=_resolved.clear)


def get_device(device: str | Device | None = None) -> Device:
    """The one object that stands for a device.

    `None` follows `--use_gpu`, and "gpu" is what `--use_gpu=1` means: the kind named by
    `PADDLE_COMPAT_DEVICE`, or else CUDA, or else an OpenCL GPU. A name without an index follows
    `--gpu_id`, from which MPI ranks on one machine count on. A GPU that cannot be used raises
    `DeviceError`.
    """
    if isinstance(device, Device):
        return device
    if device is None:
        device = "gpu" if VALUES["use_gpu"] else "cpu"
    if type(device).__module__ == "torch" and type(device).__name__ == "device":
        device = "cpu" if str(device).startswith("cpu") else str(device)
    if not isinstance(device, str):
        raise TypeError(f"a device is a name such as 'cpu' or 'cuda:0', not {device!r}")
    if device == "cpu" or (device == "gpu" and cpu_stands_in()):
        return CPU
    request = (device, os.environ.get("PADDLE_COMPAT_DEVICE", ""), int(VALUES["gpu_id"]))
    if request not in _resolved:
        _resolved[request] = _open_gpu(*request)
    return _resolved[request]


def cpu_stands_in() -> bool:
    """Whether the user has asked for the CPU in place of "a GPU". The first yes is announced."""
    if os.environ.get("PADDLE_COMPAT_DEVICE") != "cpu":
        return False
    if os.environ.get(_ANNOUNCED) != str(os.getpid()):
        os.environ[_ANNOUNCED] = str(os.getpid())
        notice = "a GPU was asked for; running on the CPU (PADDLE_COMPAT_DEVICE=cpu)"
        stderr.write(f"paddle-compat: {notice}\n")
    return True


def empty_cache() -> None:
    """Give back the GPU memory and the pinned memory that is kept only for reuse.

    Call it before another library needs the card's memory. It waits for the work that is queued.
    Whatever a slot, a batch or a network still holds stays as it is. It opens no GPU.
    """
    for kind in GPU_KINDS:
        for device in back_end(kind).opened():
            cast("GpuDevice", device).release_spare_memory()


def back_end(kind: str) -> BackEnd:
    """What lists and opens the devices of one of `GPU_KINDS`."""
    # Imported late, so that a program on the CPU does not load them.
    from paddle_compat.devices import cuda, opencl

    return {"cuda": cuda, "opencl": opencl}[kind].BACK_END


def _open_gpu(name: str, preferred_kind: str, gpu_id: int) -> Device:
    match = _NAME.fullmatch(name)
    if not match:
        raise ValueError(
            f"unknown device {name!r}: expected 'cpu', 'gpu', 'cuda' or 'opencl', "
            "or a GPU with its index, as in 'cuda:1'"
        )
    kind = _default_kind(preferred_kind) if match[1] == "gpu" else match[1]
    if match[2]:
        return back_end(kind).open(int(match[2]))
    count = len(back_end(kind).devices())
    # A wrong --gpu_id is left as it is, to be refused.
    index = (gpu_id + _local_rank()) % count if gpu_id < count else gpu_id
    return back_end(kind).open(index)


def _local_rank() -> int:
    """This process's place among those that MPI or Slurm started on this machine."""
    ranks = (os.environ.get(name, "") for name in _LOCAL_RANK_VARIABLES)
    return next((int(rank) for rank in ranks if rank.isdecimal()), 0)


def _default_kind(preferred_kind: str) -> str:
    if preferred_kind in GPU_KINDS:
        return preferred_kind
    if preferred_kind:
        raise DeviceError(
            f"PADDLE_COMPAT_DEVICE is {preferred_kind!r}, but it must be 'cuda', 'opencl' or 'cpu'"
        )
    reasons = []
    for kind in GPU_KINDS:
        try:
            first = back_end(kind).devices()[0]
        except DeviceError as error:
            reasons.append(f"  {kind}: {error}")
            continue
        if first.is_card:
            return kind
        reasons.append(
            f"  {kind}: {first.model} is not a GPU; set PADDLE_COMPAT_DEVICE={kind} to use it"
        )
    raise DeviceError("\n".join(["no GPU can be used:", *reasons, _CPU_HINT]))
