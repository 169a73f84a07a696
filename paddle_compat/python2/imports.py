"""The import statement of translated code: implicit relative imports, and adapted modules."""

from __future__ import annotations

import builtins
import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

from paddle_compat.python2 import finder
from paddle_compat.python2.adapting import ADAPTERS, MOVED, adapted, adapted_if_known
from paddle_compat.python2.extensions import adapt_if_swig
from paddle_compat.python2.marks import FUTURES
from paddle_compat.python2.removed import DISTUTILS


def _is_sibling(name: str, package: str) -> bool:
    path = getattr(sys.modules.get(package), "__path__", None)
    spec = PathFinder.find_spec(f"{package}.{name}", path) if path else None
    return spec is not None and spec.loader is not None


def _program_module(name: str) -> str | None:
    """Loads the program's module that has the name of a standard one, under a name of its own."""
    own_name = f"{name}_of_program"
    if own_name not in sys.modules:
        found = finder.find_in_program(name)
        if found is None or found.origin is None:
            return None
        loader = finder.Python2Loader(own_name, found.origin)
        spec: Any = importlib.util.spec_from_file_location(
            own_name,
            found.origin,
            loader=loader,
            submodule_search_locations=found.submodule_search_locations,
        )
        sys.modules[own_name] = importlib.util.module_from_spec(spec)
        try:
            loader.exec_module(sys.modules[own_name])
        except BaseException:
            del sys.modules[own_name]
            raise
    return own_name


def _import(
    name: str, globals: Any, locals: Any, fromlist: Sequence[str] | None, level: int = 0
) -> Any:
    """Python 3's import, which also adapts the extensions that the statement names."""
    module = builtins.__import__(name, globals, locals, fromlist, level)
    named: object = module
    for part in () if fromlist else name.split(".")[1:]:
        named = vars(named).get(part) if isinstance(named, ModuleType) else None
    if isinstance(named, ModuleType):
        for each in (named, *map(vars(named).get, fromlist or ())):
            adapt_if_swig(each)
    return module


def import_module(
    name: str,
    globals: Any = None,
    locals: Any = None,
    fromlist: Sequence[str] | None = (),
    level: int = -1,
) -> Any:
    # Extension modules import through the builtins of whoever called them, with an empty list.
    if level > 0 or (level == 0 and fromlist == []):
        return _import(name, globals, locals, fromlist, level)
    top, dot, rest = name.partition(".")
    importer = globals or {}
    package = importer.get("__package__")
    is_absolute = "absolute_import" in importer.get(FUTURES, ())
    if package and not is_absolute and _is_sibling(top, package):
        return _import(name, globals, locals, fromlist, 1)
    is_standard = top in sys.stdlib_module_names or top in MOVED
    is_built_in = top in sys.builtin_module_names or top == "__future__"
    if is_standard and not is_built_in and (own_name := _program_module(top)):
        return builtins.__import__(own_name + dot + rest, globals, locals, fromlist)
    if name in DISTUTILS and importlib.util.find_spec(top) is None:
        return DISTUTILS[name if fromlist else top]
    if fromlist and (name in ADAPTERS or name in MOVED):
        builtins.__import__(MOVED.get(name, name), fromlist=fromlist)  # they may be submodules
        return adapted(name)
    if name in MOVED:
        module = adapted(name)
        return adapted(top) if dot else module
    return adapted_if_known(_import(name, globals, locals, fromlist))


def import_renamed_module(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    """Python 3's import, which also knows the old names of modules."""
    try:
        return builtins.__import__(name, globals, locals, fromlist, level)
    except ModuleNotFoundError:
        if name not in MOVED:
            raise
    return adapted(name)
