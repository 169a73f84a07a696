"""Answers to the former names of modules, which the pickles of earlier releases still hold."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# Below `paddle_compat`. The first entry that fits a name counts, and a package takes its modules.
_NEW_NAMES = {
    "feeding.provider_wrapper": "feeding.provider.wrapper",
    "legacy.python2.imports": "python2.adapting",
    "legacy.python2.runtime.dynamic": "python2.dynamic",
    "legacy.python2.runtime.namespace": "python2.namespace",
    "legacy.python2": "python2",
    "nn.configs": "api.configs",
    "nn.evaluator": "api.evaluator",
    "nn.machine": "api.machine",
    "training.generation": "api.generation",
    "training.trainer": "api.trainer",
    "training.updater": "api.updater",
}
# Classes that have since left such a module.
_NEW_HOMES = {
    ("paddle_compat.python2.runtime.ordering", "Set"): "paddle_compat.python2.runtime.sets",
}


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        for old, new in _NEW_NAMES.items():
            if f"{name}.".startswith(f"{__package__}.{old}."):
                home = name.replace(old, new, 1)
                return ModuleSpec(name, self, loader_state=home, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        home = importlib.import_module(module.__spec__.loader_state)  # type: ignore[union-attr]

        def look_up(name: str) -> object:
            if new := _NEW_HOMES.get((home.__name__, name)):
                return getattr(importlib.import_module(new), name)
            return getattr(home, name)

        vars(module)["__getattr__"] = look_up


def install() -> None:
    sys.meta_path.append(_Finder())  # last, so that no other import pays for it
