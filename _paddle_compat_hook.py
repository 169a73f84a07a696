"""Supplies the legacy `paddle.*` modules, though no `paddle` folder is installed.

`paddle_compat.pth` imports this at every start of Python, so it must cost next to nothing. It
stands outside the package, and imports the package only when a program asks for `paddle`, or when
it starts a worker of a program that has Python 2 meaning.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec

# How workers that start afresh, `multiprocessing`'s and ours, learn what their parent turned on.
SHADOW_VARIABLE = "_PADDLE_COMPAT_SHADOW"
PYTHON2_VARIABLE = "_PADDLE_COMPAT_PYTHON2"  # set by `paddle_compat.python2.process`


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
    """Runs at start-up. Of all child processes, only workers take over their parent's settings."""
    _add_finder()
    command = " ".join(sys.orig_argv)
    if "from multiprocessing.spawn " in command or "from multiprocessing.forkserver " in command:
        inherit_shadowing()
        if PYTHON2_VARIABLE in os.environ:
            _translate_once_site_is_ready()


def _translate_once_site_is_ready() -> None:
    # Other `.pth` files may still have to put NumPy on the path, so wait for the first import
    # that the worker's own start-up code makes.
    class Trigger:
        def find_spec(self, name: str, path: object = None, target: object = None) -> None:
            if name.startswith("multiprocessing."):
                sys.meta_path[sys.meta_path.index(self)] = _FINDER
                from paddle_compat.python2 import process

                process.inherit()

    sys.meta_path[sys.meta_path.index(_FINDER)] = Trigger()


def inherit_shadowing() -> None:
    """In a worker process, makes `paddle` mean what it means in the parent."""
    if SHADOW_VARIABLE in os.environ:
        shadow()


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
