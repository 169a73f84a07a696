"""Makes the `paddle.*` modules that `names` describes."""

from __future__ import annotations

import contextlib
import importlib
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

from paddle_compat.errors import UnsupportError
from paddle_compat.legacy import logs
from paddle_compat.legacy.names import MIRRORED, NOT_BUILT, VIEWS, View, why_not_built

_ORIGIN = "paddle-compat"


def find_legacy_spec(name: str) -> ModuleSpec:
    """The spec of the legacy module `name`; ModuleNotFoundError if there is none."""
    loader: Any
    if name in VIEWS:
        loader, is_package = _ViewLoader(VIEWS[name]), VIEWS[name].is_package
    elif source := _mirrored_source(name):
        loader, is_package = _MirrorLoader(source), source.name == "__init__.py"
    elif _is_not_built(name):
        loader, is_package = _NotBuiltLoader(), True
    else:
        # Raised here, or the path finder would go on to load private files under this name.
        raise ModuleNotFoundError(
            f"No module named {name!r} (`paddle` is the 0.11 interface of paddle-compat)", name=name
        )
    return ModuleSpec(name, loader, origin=_ORIGIN, is_package=is_package)


def _is_not_built(name: str) -> bool:
    return name in NOT_BUILT or name.startswith(("paddle.v2.fluid.", "paddle.v2.master."))


def _mirrored_source(name: str) -> Path | None:
    if ".".join(name.split(".")[:2]) not in MIRRORED:
        return None
    stem = Path(__file__).parent.joinpath(*name.split(".")[1:])
    candidates = (stem / "__init__.py", stem.with_suffix(".py"))
    return next((path for path in candidates if path.is_file()), None)


def _leaked_module(name: str) -> ModuleType:
    # A Python 2 program's `import *` goes on to swap these for their adapted forms.
    return importlib.import_module("pickle" if name == "cPickle" else name)


def _proto_names(main_message: str) -> dict[str, Any]:
    """The messages and constants of that message's file, and of the files that it imports."""
    from paddle_compat.config import messages

    classes = messages.all_classes()
    file = classes[main_message].DESCRIPTOR.file
    names = {"DESCRIPTOR": file}
    files = [file]
    for part in files:
        files += part.dependencies
        names.update({name: classes[name] for name in part.message_types_by_name})
        for enum in part.enum_types_by_name.values():
            names.update({value.name: value.number for value in enum.values})
    return names


class _Loader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None


class _ViewLoader(_Loader):
    def __init__(self, view: View) -> None:
        self._view = view

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ == "paddle":
            logs.print_unhandled_records()
        source = self._view.source() if self._view.source else None
        names = {name: _leaked_module(name) for name in self._view.leaks}
        if self._view.proto_file is not None:
            names.update(_proto_names(self._view.proto_file))
        names.update({name: getattr(source, name) for name in getattr(source, "__all__", ())})

        def look_further(name: str) -> Any:
            submodule = f"{module.__name__}.{name}"
            if submodule in VIEWS or submodule in MIRRORED or submodule in NOT_BUILT:
                return importlib.import_module(submodule)
            # Lazy names, and those that raise UnsupportError.
            if source and "__getattr__" in vars(source) and not name.startswith("_"):
                with contextlib.suppress(AttributeError):
                    return source.__getattr__(name)
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module).update(names, __all__=list(names), __getattr__=look_further)


class _MirrorLoader(_Loader):
    def __init__(self, source: Path) -> None:
        self._source = str(source)

    def exec_module(self, module: ModuleType) -> None:
        own_name = "paddle_compat.legacy" + module.__name__.removeprefix("paddle")
        sys.modules[module.__name__] = importlib.import_module(own_name)

    def get_code(self, name: str) -> CodeType | None:
        """For `python -m`."""
        return SourceFileLoader(name, self._source).get_code(name)


class _NotBuiltLoader(_Loader):
    def exec_module(self, module: ModuleType) -> None:
        reason = why_not_built(module.__name__)

        def refuse(name: str) -> NoReturn:
            if name.startswith("__"):
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            raise UnsupportError(f"{module.__name__}.{name} is not supported: {reason}")

        vars(module)["__getattr__"] = refuse
