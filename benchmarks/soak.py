"""Feeds a million batches and checks that nothing grows: `python -m benchmarks.soak [OPTIONS]`."""

from __future__ import annotations

import argparse
import gc
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from paddle_compat import Feeder, dense_vector, integer_value_sequence, sparse_float_vector
from paddle_compat.devices import get_device

BATCH = 10
BATCHES_A_PASS = 1000
TYPES = [dense_vector(64), integer_value_sequence(100), sparse_float_vector(100)]
# The allocators of C and Python keep some pages for themselves.
MEMORY_SLACK = 2 << 20

_ROW = np.ones(64, np.float32)


class Resources(NamedTuple):
    memory: int
    threads: int
    descriptors: int
    device_allocations: int


def resources(device: Any) -> Resources:
    """What this process holds now. It reads Linux's /proc."""
    gc.collect()
    time.sleep(0.5)  # A thread that has been joined may still have to leave the process.
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return Resources(
        memory=pages * os.sysconf("SC_PAGE_SIZE"),
        threads=len(os.listdir("/proc/self/task")),
        descriptors=len(os.listdir("/proc/self/fd")),
        device_allocations=device.live_allocations if device.is_gpu else 0,
    )


def growth(before: Resources, after: Resources) -> list[str]:
    slack = Resources(MEMORY_SLACK, 0, 0, 0)
    return [
        f"{name} grew from {old} to {new}"
        for name, old, new, allowed in zip(Resources._fields, before, after, slack, strict=True)
        if new > old + allowed
    ]


def sample(index: int) -> tuple[Any, ...]:
    return _ROW, [index % 100] * (index % 7), [(index % 100, 0.5)]


def soak(batches: int, device: Any, **options: Any) -> tuple[Resources, Resources]:
    """The resources after a warm-up, and after that many more batches."""

    def read() -> Iterator[Any]:
        indices = range(BATCH * BATCHES_A_PASS)
        return iter(indices) if options.get("workers") else map(sample, indices)

    def feed(passes: int) -> Resources:
        for _ in range(passes):
            for _batch in feeder:
                pass
        return resources(device)

    function = sample if options.get("workers") else None
    passes = max(batches // BATCHES_A_PASS, 1)
    with Feeder(read, TYPES, BATCH, device=device, map=function, **options) as feeder:
        return feed(passes // 20 + 5), feed(passes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=1_000_000, help=f"of {BATCH} samples each")
    parser.add_argument("--device", default="cpu")
    for option in ("shuffle", "prefetch", "workers"):
        parser.add_argument(f"--{option}", type=int, default=0)
    options = vars(parser.parse_args())
    before, after = soak(options.pop("batches"), get_device(options.pop("device")), **options)
    problems = growth(before, after)
    print(f"before: {before}", f"after:  {after}", *(problems or ["flat"]), sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
