"""Supplies the legacy `paddle.*` modules, though no `paddle` folder is installed.

`paddle_compat.pth` imports this at every start of Python. So it stands outside the package, whose
import would load NumPy, and itself imports nothing that Python has not already loaded.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec

# How the worker processes that `multiprocessing` starts afresh learn what their parent turned on.
SHADOW_VARIABLE = "_PADDLE_COMPAT_SHADOW"
PYTHON2_VARIABLE = "_PADDLE_COMPAT_PYTHON2"


def _is_legacy(module: object) -> bool:
    return getattr(getattr(module, "__spec__", None), "origin", None) == "paddle-compat"


class _Finder:
    """Yields to a real `paddle` unless told to shadow it.

    It stands first in `sys.meta_path` all the same: it has to see the submodules of its own
    packages, and a folder that is merely called `paddle` would pass as a namespace package.
    """

    shadowing = False

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: object = None
    ) -> "ModuleSpec | None":
        if name == "paddle":
            if not self.shadowing and self._real_paddle_exists():
                return None
        elif not (name.startswith("paddle.") and _is_legacy(sys.modules.get("paddle"))):
            return None
        from paddle_compat.legacy.loader import find_legacy_spec

        return find_legacy_spec(name)

    def _real_paddle_exists(self) -> bool:
        others = (finder for finder in sys.meta_path if finder is not self)
        specs = (
            finder.find_spec("paddle", None) for finder in others if hasattr(finder, "find_spec")
        )
        return any(spec is not None and spec.loader is not None for spec in specs)


_FINDER = _Finder()


def _add_finder() -> None:
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def install() -> None:
    """Runs at start-up. Other child processes than workers are left as they are."""
    _add_finder()
    command = " ".join(sys.orig_argv)
    if "from multiprocessing.spawn " in command or "from multiprocessing.forkserver " in command:
        _FINDER.shadowing = SHADOW_VARIABLE in os.environ
        if PYTHON2_VARIABLE in os.environ:
            _translate_once_site_is_ready()


def _translate_once_site_is_ready() -> None:
    # Other `.pth` files may still have to put NumPy on the path, so wait for the first import
    # that the worker's own start-up code makes.
    class Trigger:
        def find_spec(self, name: str, path: object = None, target: object = None) -> None:
            if name.startswith("multiprocessing."):
                sys.meta_path[sys.meta_path.index(self)] = _FINDER
                inherit()

    sys.meta_path[sys.meta_path.index(_FINDER)] = Trigger()


def inherit() -> None:
    """Takes over the parent's shadowing and Python 2 translation, in a worker process."""
    if SHADOW_VARIABLE in os.environ:
        shadow()
    if PYTHON2_VARIABLE in os.environ:
        from paddle_compat.python2 import inherit_translation

        inherit_translation()


def run_config(path: str, namespace: "dict[str, object]") -> None:
    """Gives a config Python 2 meaning, for the config language, which knows no Python 2."""
    from paddle_compat.python2 import configs

    configs.run_config(path, namespace)


def strings_for(module: object, texts: "list[str]") -> "list[str]":
    """`texts` as the kind of string that the module's literals are, for the providers' loader."""
    from paddle_compat.python2 import configs

    return configs.strings_for(module, texts)


def shadow() -> None:
    """From now on `paddle` means the legacy interface, here and in worker processes."""
    present = sys.modules.get("paddle")
    if present is not None and not _is_legacy(present):
        raise ImportError(
            f"another `paddle` is already imported ({present!r}), and one process cannot hold both "
            "it and the legacy interface. Import py_paddle first, or start the program with "
            "`paddle-compat run`."
        )
    _add_finder()
    _FINDER.shadowing = True
    os.environ[SHADOW_VARIABLE] = "1"
