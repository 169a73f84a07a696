"""What the kit does, the most basic first. Each stage is Python, run in the folder of the suite."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

_MOST_TEST_PROCESSES = 12  # Each takes about 0.5 GiB of the card's memory.

_IMPORTS = """
import importlib.metadata as metadata, sys
import cuda.bindings.driver, pycuda.driver
import paddle_compat.swig_paddle, paddle.v2, py_paddle
from paddle_compat.devices import back_end, get_device

print("Python", sys.version.split()[0])
for name in ("paddle-compat", "numpy", "pycuda", "cuda-bindings"):
    print(name, metadata.version(name))
card, device = back_end("cuda").devices()[0], get_device("cuda")
print(f"{card.model}, {card.memory_bytes / 2**30:.0f} GiB, {card.software}")
print(*device.driver.tools(), device.why_no_blas() or "cuBLAS", sep=", ")
sys.exit(device.why_no_blas())
"""


class Stage(NamedTuple):
    name: str
    share: int  # of the whole time, in percent, which earlier stages must leave to it
    arguments: list[str]
    variables: tuple[tuple[str, str], ...] = ()
    shows_output: bool = False  # also when it passes
    skipped: str = ""  # what a rehearsal leaves out of it

    @property
    def runs_pytest(self) -> bool:
        return self.arguments[:2] == ["-m", "pytest"]


def _tests(*paths: str, marks: str = "on_cuda and not heavy", parallel: bool = True) -> list[str]:
    processes = min(len(os.sched_getaffinity(0)), _MOST_TEST_PROCESSES) if parallel else 0
    # A file that cannot be imported fails its stage, but the other files still run.
    options = ["-q", "--tb=short", "-p", "no:cacheprovider", "--continue-on-collection-errors"]
    options += ["-p", "xdist", "-p", "timeout"]  # and none of the machine's own plugins
    return ["-m", "pytest", *options, f"-n{processes}", "--dist=worksteal", "-m", marks, *paths]


def _install(folder: Path) -> list[str]:
    """Every wheel, even if the machine has it: another copy of ours must not be tested."""
    (pip,) = folder.glob("pip-*.whl")
    options = ["--isolated", "--no-index", "--no-deps", "--ignore-installed", "--no-compile", "-q"]
    return [str(pip / "pip"), "install", *options, *map(str, set(folder.iterdir()) - {pip})]


def _devices(*names: str) -> list[str]:
    return [f"tests/devices/{name}" for name in names]


def stages(kit: Path, is_rehearsal: bool) -> list[Stage]:
    round_trips = _devices("test_gpu_memory.py", "test_uploads.py", "test_gpu_gemm.py")
    recordings = "tests/nn/test_recordings.py"
    exchange = _devices("test_card.py", "test_host_exchange.py")
    benchmarks = _devices("test_gpu_benchmark.py")
    devices = ["tests/devices", *(f"--ignore={path}" for path in exchange + benchmarks)]
    return [
        Stage("install", 4, _install(kit / "wheels")),
        Stage("imports", 3, ["-c", _IMPORTS], shows_output=True),
        Stage("round trips", 5, _tests(*round_trips)),
        Stage("recordings", 6, _tests(recordings)),
        *(
            Stage(f"devices, {name}", 9, _tests(*devices), (("PADDLE_COMPAT_CUDA_BINDING", name),))
            for name in ("pycuda", "cuda-bindings")
        ),
        Stage(
            "layers and training",
            22,
            _tests("tests", "--ignore=tests/devices", f"--ignore={recordings}"),
        ),
        Stage(
            "exchange",
            10,
            _tests(*exchange, marks="", parallel=False),
            skipped="PyTorch, CuPy and JAX on the card. Their CPU builds take host copies instead",
        ),
        Stage(
            "compute-sanitizer",
            14,
            [
                *_tests(*_devices("recorded_launches.py"), marks=""),
                *("-k", "on_the_double" if is_rehearsal else "compute_sanitizer"),
            ],
            skipped="compute-sanitizer itself. The recorded launches are replayed without it",
        ),
        Stage(
            "benchmarks",
            18,
            _tests(*benchmarks, marks="") if is_rehearsal else ["-m", "benchmarks", "gpu"],
            shows_output=not is_rehearsal,
            skipped="all timings. Calls are counted, and each job runs in miniature beside PyTorch",
        ),
    ]
