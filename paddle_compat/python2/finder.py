"""Decides which modules belong to the program, and loads those with Python 2 meaning."""

from __future__ import annotations

import contextlib
import functools
import os
import site
import sys
import sysconfig
from collections.abc import Collection, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from paddle_compat.python2.scope import prepare, self_preparing

# This distribution is Python 3, even when its source folder is on the program's path.
_OWN_PACKAGES = ("paddle_compat", "py_paddle", "_paddle_compat_hook")
_OWN_FOLDER = Path(__file__).parents[1]


class Python2Loader(SourceFileLoader):
    def bare_code(self) -> CodeType:
        """It needs a namespace that `prepare` has seen."""
        from paddle_compat.python2.translate.compiler import compile_file

        return compile_file(self.path)

    def get_code(self, fullname: str) -> CodeType:
        return self_preparing(self.bare_code())

    def exec_module(self, module: ModuleType) -> None:
        code = self.bare_code()
        prepare(vars(module), code)
        exec(code, vars(module))


class _LastResortLoader(Python2Loader):
    def bare_code(self) -> CodeType:
        try:
            return SourceFileLoader.get_code(self, self.name)  # type: ignore[return-value]
        except SyntaxError:
            return super().bare_code()


def library_folders(own_folders: Collection[str]) -> list[str]:
    """The entries of `sys.path` that hold Python 3 code: the installed ones.

    PYTHONPATH, and what the program adds later, lead to more of the program.
    """
    always = {sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib")}
    given = list(own_folders)
    if listed := os.environ.get("PYTHONPATH"):
        given += listed.split(os.pathsep)  # an empty entry is the current folder
    if not getattr(sys.flags, "safe_path", False):
        given.append(sys.path[0])  # where Python itself was started
    others = set(map(os.path.abspath, sys.path)) - set(map(os.path.abspath, given))
    return sorted(always | others | set(site.getsitepackages()))


@functools.cache
def _holds_installed_packages(folder: Path) -> bool:
    if folder.name in ("site-packages", "dist-packages"):
        return True
    return any(folder.glob("*.dist-info"))


class _Finder:
    def __init__(self, libraries: Collection[str], loader: type[Python2Loader]) -> None:
        self.libraries = frozenset(libraries)
        self._loader = loader

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if top in _OWN_PACKAGES:
            return None
        if name in sys.stdlib_module_names:
            # A program's `queue.py` or `statistics.py` must not be what a library gets.
            return PathFinder.find_spec(name, [p for p in sys.path if p in self.libraries])
        spec = PathFinder.find_spec(name, path)
        if spec is None or type(spec.loader) is not SourceFileLoader or spec.origin is None:
            return None
        depth = name.count(".") + (spec.submodule_search_locations is not None)
        root = Path(os.path.abspath(spec.origin)).parents[depth]
        if str(root) not in self.libraries and not _holds_installed_packages(root):
            spec.loader = self._loader(name, spec.origin)
        return spec


_active: _Finder | None = None


def install(libraries: Collection[str]) -> None:
    global _active
    if _active is not None:
        sys.meta_path.remove(_active)
    _active = _Finder(libraries, Python2Loader)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _active)


def is_installed() -> bool:
    return _active is not None


def is_in_program(path: Any) -> bool:
    """Whether a file is the program's: the nearest folder above it on `sys.path` decides."""
    if _active is None or not isinstance(path, str | os.PathLike) or str(path).startswith("<"):
        return False
    on_path = set(map(os.path.abspath, sys.path))
    for folder in Path(os.path.abspath(path)).parents:
        if folder == _OWN_FOLDER or str(folder) in _active.libraries:
            return False
        if _holds_installed_packages(folder):
            return False
        if str(folder) in on_path:
            break
    return True


def find_in_program(name: str) -> ModuleSpec | None:
    """The program's own top-level module `name`, if it has one."""
    if _active is None:
        return None
    spec = PathFinder.find_spec(name, [p for p in sys.path if p not in _active.libraries])
    is_source = spec is not None and type(spec.loader) is SourceFileLoader
    if not is_source or "-packages" in str(spec and spec.origin):
        return None
    return spec


@contextlib.contextmanager
def translating_what_does_not_compile() -> Iterator[None]:
    """For the modules that the config of a Python 3 program imports."""
    finder = _Finder(library_folders(()), _LastResortLoader)
    # New lists, since another thread may be walking the old one.
    position = sys.meta_path.index(PathFinder)
    sys.meta_path = [*sys.meta_path[:position], finder, *sys.meta_path[position:]]
    try:
        yield
    finally:
        sys.meta_path = [other for other in sys.meta_path if other is not finder]
