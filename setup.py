"""Builds the two native modules and the generated files. The metadata is in `pyproject.toml`."""

import sys
from pathlib import Path

from setuptools import setup

# An isolated build does not put the project on the path.
sys.path.insert(0, str(Path(__file__).parent))

from build_support import commands, kernels, native

setup(
    ext_modules=[native.extension(), kernels.extension()],
    py_modules=["_paddle_compat_hook"],
    cmdclass={"build_ext": commands.BuildExt, "build_py": commands.BuildPy},
)
