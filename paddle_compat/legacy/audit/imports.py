"""What a file imports, and which of that is neither installed nor the project's own."""

from __future__ import annotations

import ast
import functools
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from paddle_compat.legacy.audit.settings import Problem
from paddle_compat.python2.adapting import MOVED
from paddle_compat.python2.removed import DISTUTILS

LEGACY_PACKAGES = ("paddle", "py_paddle")
_CATCH_ALL = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException", "AttributeError"}
_ASKS_ABOUT_THE_SYSTEM = re.compile(r"version|platform|PY[23]|os\.name|TYPE_CHECKING|hasattr")
_PIP_NAMES = {
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "PIL": "pillow",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


def _catches_a_missing_name(handler: ast.ExceptHandler) -> bool:
    caught = {getattr(node, "id", "") for node in ast.walk(handler.type)} if handler.type else set()
    gives_up = isinstance(handler.body[-1], ast.Raise)
    return not gives_up and (handler.type is None or not caught.isdisjoint(_CATCH_ALL))


def unguarded(tree: ast.AST) -> Iterator[ast.AST]:
    """Every node, but for the imports that the program itself expects may fail or not be made."""
    waiting = [(tree, False)]
    while waiting:
        node, is_guarded = waiting.pop()
        if not (is_guarded and isinstance(node, ast.Import | ast.ImportFrom)):
            yield node
        if isinstance(node, ast.Try):
            is_guarded |= any(map(_catches_a_missing_name, node.handlers))
        elif isinstance(node, ast.If):
            words = (getattr(part, "id", getattr(part, "attr", "")) for part in ast.walk(node.test))
            is_guarded |= bool(_ASKS_ABOUT_THE_SYSTEM.search(".".join(reversed(list(words)))))
        waiting += [(child, is_guarded) for child in ast.iter_child_nodes(node)]


def _named_by(node: ast.AST) -> list[str]:
    """The modules that an absolute import may load: `from a import b` names `a` and `a.b`."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and node.module and not node.level:
        return [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return []


def modules_of(tree: ast.AST) -> set[str]:
    return {name for node in ast.walk(tree) for name in _named_by(node)}


def files_imported(tree: ast.AST, folders: Iterable[Path]) -> list[Path]:
    names = modules_of(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level == 1:
            names.update(f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)
    stems = (
        folder.joinpath(*name.split(".")[:depth])
        for folder in folders
        for name in sorted(names)
        for depth in range(1, name.count(".") + 2)
    )
    candidates = (path for stem in stems for path in (Path(f"{stem}.py"), stem / "__init__.py"))
    return [path for path in candidates if path.is_file()]


def own_modules(paths: Iterable[Path], root: Path) -> set[str]:
    """Every module or package of the project, since scripts put any of its folders on the path."""
    sources = [path for path in paths if path.suffix == ".py"]
    folders = {part for path in sources for part in path.relative_to(root).parent.parts}
    return {path.stem for path in sources} | folders | {root.resolve().name}


@functools.cache
def _is_installed(name: str) -> bool:
    if name in sys.stdlib_module_names or name in MOVED or name in DISTUTILS or name == "__main__":
        return True
    return importlib.util.find_spec(name) is not None  # for a top-level name, this runs nothing


def _folders_it_names(tree: ast.AST, path: Path) -> list[Path]:
    """Its own, and those that a string in it leads to, such as `"../common"` for `sys.path`."""
    texts = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    names = (t for t in texts if isinstance(t, str) and re.fullmatch(r"[./][\w./-]{0,200}", t))
    return list(filter(os.path.isdir, (path.parent / name for name in (".", *names))))


def missing_packages(tree: ast.AST, own: set[str], path: Path) -> Iterator[Problem]:
    folders = functools.cache(lambda: _folders_it_names(tree, path))
    for node in unguarded(tree):
        for name in {module.partition(".")[0] for module in _named_by(node)} - own:
            if name in LEGACY_PACKAGES or _is_installed(name):
                continue
            if not files_imported(ast.Import([ast.alias(name)]), folders()):
                advice = f" (pip install {_PIP_NAMES[name]})" if name in _PIP_NAMES else ""
                line: int = node.lineno  # type: ignore[attr-defined]
                yield line, f"the package {name} is not installed{advice}"
