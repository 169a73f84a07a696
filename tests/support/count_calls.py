"""Counts the driver and cuBLAS calls of a steady training step, and how many of them wait.

    python tests/support/count_calls.py

The networks have their full size. The double stands for a card of 80 GiB, and does no work.
"""

import ctypes
import os
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
WARM_UP_STEPS, COUNTED_STEPS = 6, 3


def counts_of(job, counters):
    from benchmarks.models import start_trainer

    trainer, batches = start_trainer(job.model), [job.batch(), job.batch()]
    counts = []
    for step in range(WARM_UP_STEPS + COUNTED_STEPS):
        before = [counter.value for counter in counters]
        trainer.trainOneDataBatch(job.batch_size, batches[step % 2])
        counts.append([counter.value - old for counter, old in zip(counters, before, strict=True)])
    return map(max, zip(*counts[WARM_UP_STEPS:], strict=True))


def main():
    sys.path[:1] = [str(ROOT / "tests"), str(ROOT)]
    os.environ.update(CUDA_DOUBLE_IDLE="1", CUDA_DOUBLE_GIB="80", TEST_CUDA_DOUBLE="1")
    os.environ.update(PADDLE_COMPAT_DEVICE="cuda")
    from benchmarks import gpu_models
    from paddle_compat import initPaddle
    from support import cuda_double

    double = cuda_double.activate() or sys.exit("the CUDA toolkit was not found; set CUDA_HOME")
    counters = [ctypes.c_int.in_dll(double, f"double_{name}") for name in ("calls", "waits")]
    initPaddle("--use_gpu=1")
    print("step", "calls", "waits", sep="\t")
    for job in (gpu_models.PERCEPTRON, gpu_models.LENET, gpu_models.LSTM, gpu_models.vgg()):
        print(job.model.name, *counts_of(job, counters), sep="\t", flush=True)


if __name__ == "__main__":
    main()
