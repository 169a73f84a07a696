"""Writes the API reference: `python docs/reference.py FOLDER`, which `make docs` runs.

It fails, and writes nothing, if a public class, function, method or property has no docstring.
"""

from __future__ import annotations

import importlib
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from paddle_compat import providers

MODULES = [
    "paddle_compat",
    "paddle_compat.swig_paddle",
    "paddle_compat.datasets",
    *(
        f"{providers.__name__}.{module.name}"
        for module in pkgutil.iter_modules(providers.__path__)
        if not module.name.startswith("_")
    ),
]


def undocumented(module_name: str) -> Iterator[str]:
    """The public names of a module, and the members of its classes, that have no docstring."""
    module = importlib.import_module(module_name)
    for name in module.__all__:
        value = getattr(module, name)
        if _needs_docstring(value) and not value.__doc__:
            yield f"{module_name}.{name}"
        if inspect.isclass(value):
            yield from (f"{module_name}.{name}.{member}" for member in _bare_members(value))


def _bare_members(kind: type) -> Iterator[str]:
    ours = [base for base in kind.__mro__ if base.__module__.startswith("paddle_compat")]
    names = {name for base in ours for name in vars(base) if name[0].isalpha()}
    for name in sorted(names - {"this", "thisown"}):  # SWIG's own, which the classes hide
        member = getattr(kind, name)
        # `getdoc` lets a method that overrides another keep the other's docstring.
        if _needs_docstring(member) and not inspect.getdoc(member):
            yield name


def _needs_docstring(value: object) -> bool:
    is_property = isinstance(value, property | cached_property) or inspect.isgetsetdescriptor(value)
    return is_property or inspect.isroutine(value) or inspect.isclass(value)


def main(folder: str) -> None:
    import pdoc

    if missing := [name for module in MODULES for name in undocumented(module)]:
        sys.exit("\n  ".join(["these public names have no docstring:", *missing]))
    pdoc.render.configure(docformat="google", show_source=False)
    pdoc.pdoc(*MODULES, output_directory=Path(folder))
    print(f"wrote {Path(folder, 'index.html')}")


if __name__ == "__main__":
    main(*sys.argv[1:])
