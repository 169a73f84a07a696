"""Builds a manylinux wheel in `dist`, and can run the quick tests from it.

python -m tools.wheel [--python 3.10] [--test [--oldest] [PYTEST_ARGUMENT...]]
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
UV = (sys.executable, "-m", "uv", "--quiet")
# All that the tests read. The package itself is missing, so they can only find the installed one.
_SUITE = ("tests", "benchmarks", "examples", "docs", "proto", "swig", "tools", "*.toml", "*.md")
_TESTED_EXTRAS = ("images", "demo", "opencl", "v2-datasets")
# ONNX Runtime has wheels for a new Python only months after its release.
_LATE_EXTRA = "onnx"


def run(*command: object, **options: object) -> None:
    subprocess.run(list(map(str, command)), check=True, **options)


def build_wheel(python: str) -> Path:
    """By way of the source archive, so that no leftover of an earlier build gets in."""
    with tempfile.TemporaryDirectory() as folder:
        run(*UV, "build", "--python", python, "--out-dir", folder, ROOT)
        (plain,) = Path(folder).glob("*.whl")
        repaired = Path(folder, "repaired")
        run(sys.executable, "-m", "auditwheel", "repair", "--strip", "-w", repaired, plain)
        (wheel,) = repaired.iterdir()
        (ROOT / "dist").mkdir(exist_ok=True)
        return Path(shutil.copy(wheel, ROOT / "dist"))


def copy_suite(target: Path) -> None:
    target.mkdir()
    for source in (path for pattern in _SUITE for path in ROOT.glob(pattern)):
        if source.is_dir():
            leftovers = shutil.ignore_patterns("__pycache__", ".*")
            shutil.copytree(source, target / source.name, ignore=leftovers)
        else:
            shutil.copy(source, target)


def run_tests(wheel: Path, python: str, oldest: bool, pytest_arguments: list[str]) -> int:
    """In a new environment, into which nothing may be compiled."""
    with tempfile.TemporaryDirectory() as folder:
        venv, suite = Path(folder, "venv"), Path(folder, "suite")
        run(*UV, "venv", "--python", python, venv)
        install = (*UV, "pip", "install", "--python", venv, "--only-binary", ":all:")
        if oldest:
            extras = (f"--extra={extra}" for extra in (*_TESTED_EXTRAS, _LATE_EXTRA))
            run(*install, "--resolution=lowest-direct", "-r", ROOT / "pyproject.toml", *extras)
        run(*install, f"{wheel}[test,{','.join(_TESTED_EXTRAS)}]")
        try:
            run(*install, f"{wheel}[{_LATE_EXTRA}]")
        except subprocess.CalledProcessError:
            print(
                f"skipping the tests of the `{_LATE_EXTRA}` extra: it did not install", flush=True
            )
        run(sys.executable, "-m", "uv", "pip", "freeze", "--python", venv)
        copy_suite(suite)
        path = os.pathsep.join([str(venv / "bin"), os.environ["PATH"]])
        command = [venv / "bin" / "python", "-m", "pytest", "-q", *pytest_arguments]
        return subprocess.run(command, cwd=suite, env=os.environ | {"PATH": path}).returncode


def main() -> int:
    parser = argparse.ArgumentParser("python -m tools.wheel", allow_abbrev=False)
    parser.add_argument("--python", default=sys.executable, help="a version or an interpreter")
    parser.add_argument("--test", action="store_true", help="run the quick tests from the wheel")
    parser.add_argument("--oldest", action="store_true", help="on the oldest admitted packages")
    options, pytest_arguments = parser.parse_known_args()
    if not options.test and (options.oldest or pytest_arguments):
        parser.error("--oldest and arguments for pytest need --test")
    wheel = build_wheel(options.python)
    print(wheel, flush=True)
    return run_tests(wheel, options.python, options.oldest, pytest_arguments) if options.test else 0


if __name__ == "__main__":
    sys.exit(main())
