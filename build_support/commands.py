"""The build commands."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from setuptools import Extension
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

from build_support import kernels, native, protos, switches
from build_support.files import is_stale, write_if_changed

PACKAGE = "paddle_compat"
START_UP_HOOK = "paddle_compat.pth"
MOST_COMPILERS = 8

_COMMON = ["-Wall", "-Wextra", "-g0", "-fvisibility=hidden"]
_SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=undefined"]
_FOR_REPORTS = ["-O1", "-g1", "-fno-omit-frame-pointer", "-fno-wrapv", "-D_GLIBCXX_ASSERTIONS"]


class BuildExt(build_ext):
    """Runs SWIG, compiles what has changed in parallel, and writes the package's generated data."""

    def run(self) -> None:
        native.run_swig()
        package_dir = Path(PACKAGE) if self.inplace else Path(self.build_lib, PACKAGE)
        kernels.generate(package_dir)
        protos.generate(package_dir)
        super().run()

    def build_extension(self, ext: Extension) -> None:
        ext.extra_compile_args += _COMMON
        if switches.WERROR:
            ext.extra_compile_args.append("-Werror")
        if switches.SANITIZE:
            ext.extra_compile_args += _SANITIZE + _FOR_REPORTS
            ext.extra_link_args += _SANITIZE
        options = Path(self.build_temp, f"{ext.name}.options")
        write_if_changed(options, repr([self.compiler.compiler_so, ext.extra_compile_args]))
        ext.depends.append(str(options))

        compile_all = self.compiler.compile
        self.compiler.compile = partial(self._compile_stale, compile_all)
        try:
            super().build_extension(ext)
        finally:
            self.compiler.compile = compile_all

    def _compile_stale(
        self, compile_all: Callable[..., list[str]], sources: list[str], **options: Any
    ) -> list[str]:
        objects = self.compiler.object_filenames(sources, output_dir=options["output_dir"])
        stale = [
            source
            for source, built in zip(sources, objects, strict=True)
            if self.force or is_stale(Path(built), [source, *options["depends"]])
        ]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_COMPILERS)) as pool:
            list(pool.map(lambda source: compile_all([source], **options), stale))
        return objects


class BuildPy(build_py):
    """Also puts the start-up hook at the root of site-packages."""

    def run(self) -> None:
        super().run()
        # An editable wheel leaves out the build folder; `install_lib` is that wheel's own root.
        editable = self.editable_mode
        root = self.get_finalized_command("install").install_lib if editable else self.build_lib
        self.mkpath(root)
        self.copy_file(START_UP_HOOK, os.path.join(root, START_UP_HOOK))
