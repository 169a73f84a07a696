"""Looks up the legacy names that a file uses, in the real `paddle` and `py_paddle` modules."""

from __future__ import annotations

import ast
import dis
import functools
import importlib
from collections import Counter
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from paddle_compat.config import language
from paddle_compat.errors import UnsupportError
from paddle_compat.legacy.audit.imports import LEGACY_PACKAGES, unguarded
from paddle_compat.legacy.audit.settings import Problem
from paddle_compat.legacy.names import why_not_built
from paddle_compat.python2 import stdlib  # noqa: F401
from paddle_compat.python2.scope import BUILTINS
from paddle_compat.python2.translate.syntax import ALIASES
from paddle_compat.python2.translate.trees import bound_names

_CONFIG_NAMES = "paddle.trainer.config_parser"  # a config has these without importing them
_MAKING_NAMES = {"execfile", "Import", "globals", "__py2_exec__"}


def _always_refuses(value: Any) -> bool:
    """Whether calling it can only raise `UnsupportError`."""
    if any(entry.value is value for entry in language.entries() if not entry.supported):
        return True
    code = getattr(
        getattr(value, "__init__", None) if isinstance(value, type) else value, "__code__", None
    )
    if code is None or "UnsupportError" not in code.co_names:
        return False
    return not any(
        step.opname.startswith(("RETURN", "YIELD")) for step in dis.get_instructions(code)
    )


def _member(owner: Any, name: str) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        if not hasattr(owner, "__path__"):
            raise
    return importlib.import_module(f"{owner.__name__}.{name}")


def _is_ours(value: Any) -> bool:
    """A module or a class of the interface, and not one such as NumPy that it only hands on."""
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return isinstance(value, ModuleType | type) and home.startswith(LEGACY_PACKAGES)


@functools.cache
def look_up(dotted: str) -> tuple[Any, str | None]:
    """What a name such as `paddle.v2.layer.fc` stands for, and what is wrong with it."""
    name, *parts = dotted.split(".")
    value: Any = importlib.import_module(name)
    for part in parts:
        if not _is_ours(value):
            break
        name = f"{name}.{part}"
        if reason := why_not_built(name):
            return None, f"{dotted} is not supported: {reason}"
        try:
            value = _member(value, part)
        except UnsupportError:
            return None, f"{name} is not supported"
        except (AttributeError, ImportError) as error:
            if isinstance(error, ImportError) and not (error.name or "").endswith(f".{part}"):
                return None, f"{name} cannot be imported: {error}"
            return None, f"{name} is not supported: there is no such name in the 0.11 interface"
    return value, f"{name} is not supported" if _always_refuses(value) else None


def _is_legacy(module: str | None) -> bool:
    return (module or "").partition(".")[0] in LEGACY_PACKAGES


def _bindings(node: ast.AST) -> Iterator[tuple[str, str, str]]:
    """For each legacy name of an import: the variable, its meaning, and what is imported."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            top = alias.name.partition(".")[0]
            if _is_legacy(top):
                yield alias.asname or top, alias.name if alias.asname else top, alias.name
    elif isinstance(node, ast.ImportFrom) and _is_legacy(node.module) and not node.level:
        for alias in node.names:
            full = f"{node.module}.{alias.name}".removesuffix(".*")
            yield alias.asname or alias.name, full, full


class LegacyNames:
    """The variables of one file that stand for legacy names."""

    def __init__(self, tree: ast.AST) -> None:
        self._tree = tree
        nodes = list(ast.walk(tree))
        self._bound = bound_names(nodes)
        self._meanings: dict[str, str] = {}
        imported = [binding for node in nodes for binding in _bindings(node)]
        for variable, meaning, _ in imported:
            if variable == "*":
                exported = getattr(look_up(meaning)[0], "__all__", ())
                self._meanings.update(
                    {n: f"{meaning}.{n}" for n in exported if n not in self._bound}
                )
        # A variable that is also bound in another way may mean anything.
        counts = Counter(name for node in nodes for name in bound_names([node]))
        meanings = Counter(binding[:2] for binding in imported)
        self._meanings.update(
            {v: m for (v, m), n in meanings.items() if counts[v] == n and v != "*"}
        )
        for node in nodes:
            match node:
                case ast.Assign(targets=[ast.Name(id=variable)]) if counts[variable] == 1:
                    if meaning := self.dotted_name(node.value):  # type: ignore[assignment]
                        self._meanings[variable] = meaning
        stars = sum(variable == "*" for variable, _, _ in imported)
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        self._knows_all_names = 0 < stars == counts["*"] and used.isdisjoint(_MAKING_NAMES)

    def dotted_name(self, node: ast.AST) -> str | None:
        parts = []
        while isinstance(node, ast.Attribute):
            parts.append(node.attr)
            node = node.value
        if not isinstance(node, ast.Name) or node.id not in self._meanings:
            return None
        return ".".join([self._meanings[node.id], *reversed(parts)])

    def problems(self) -> Iterator[Problem]:
        inner = {id(n.value) for n in ast.walk(self._tree) if isinstance(n, ast.Attribute)}
        for node in unguarded(self._tree):
            line: int = getattr(node, "lineno", 1)
            for _, _, imported in _bindings(node):
                value, problem = look_up(imported)
                if problem and value is None:  # a function may be imported, and never called
                    yield line, problem
            is_read = isinstance(getattr(node, "ctx", None), ast.Load) and id(node) not in inner
            if is_read and (name := self.dotted_name(node)) and (problem := look_up(name)[1]):
                yield line, problem
            if isinstance(node, ast.Call) and (problem := self._unknown_call(node.func)):
                yield line, problem

    def _unknown_call(self, function: ast.expr) -> str | None:
        name = getattr(function, "id", "__")
        is_known = name in self._bound or name in self._meanings or name in BUILTINS
        if is_known or name.startswith("__") or name in ALIASES.values():
            return None
        if name in language.names("statement", "low-level call"):
            return look_up(f"{_CONFIG_NAMES}.{name}")[1] and f"{name} is not supported"
        if self._knows_all_names:
            return f"{name} is not supported: there is no such name in the 0.11 interface"
        return None
