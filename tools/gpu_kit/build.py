"""Builds `build/gpu-kit`, for a machine that has a card and no network.

    python -m tools.gpu_kit.build PYTHON

PYTHON is an interpreter, or a version, like that machine's.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.wheel import ROOT, UV, build_wheel, copy_suite, run

KIT = ROOT / "build" / "gpu-kit"
MOST_BYTES = 60 << 20
# Beside our wheel and PyCUDA's, the kit brings these, and all that they need.
_CARRIED = ("pip", "pytest", "pytest-timeout", "pytest-xdist", "hypothesis", "pillow")
# But not this: the machine's own is the one that its PyTorch, CuPy and JAX were installed for.
_LEFT_OUT = "numpy-*.whl"


def collect_wheels(python: str, wheels: Path) -> None:
    ours = build_wheel(python)
    with tempfile.TemporaryDirectory() as venv:
        run(*UV, "venv", "--seed", "--python", python, venv)
        target = Path(venv, "bin", "python")
        # PyPI has no wheel of PyCUDA, so it is built here, against the driver double.
        builder = ROOT / "tests" / "support" / "cuda_double.py"
        pycuda = subprocess.check_output([target, builder, "--pycuda"], text=True).strip()
        download = (target, "-m", "pip", "download", "--quiet", "--only-binary=:all:")
        run(*download, "--dest", wheels, ours, pycuda, *_CARRIED)
    for wheel in wheels.glob(_LEFT_OUT):
        wheel.unlink()


def main(python: str) -> None:
    shutil.rmtree(KIT, ignore_errors=True)
    KIT.mkdir(parents=True)
    collect_wheels(python, KIT / "wheels")
    copy_suite(KIT / "suite")
    for name in ("run.sh", "stages.py", "runner.py"):
        shutil.copy(Path(__file__).with_name(name), KIT)
    size = sum(path.stat().st_size for path in KIT.rglob("*"))
    if size > MOST_BYTES:
        sys.exit(f"the kit has {size / 2**20:.1f} MiB, more than {MOST_BYTES >> 20}")
    print(f"{KIT} has {size / 2**20:.1f} MiB. Copy it to the machine with the card, and run run.sh")


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
