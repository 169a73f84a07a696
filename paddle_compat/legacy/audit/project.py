"""The files of a project, and the problems of all of them."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import _paddle_compat_hook
from paddle_compat.legacy import shell
from paddle_compat.legacy.audit import imports, names, settings, shell_scripts
from paddle_compat.legacy.audit.settings import Problem
from paddle_compat.python2.translate import compiler

_PYTHON_SHEBANG = re.compile(rb"(\xef\xbb\xbf)?#![^\n]*python")
_CONFIG_TEXT = re.compile(rb"^(from paddle\.|import paddle|Settings\(|Layer\()", re.M)
_NOT_THE_PROJECTS = ("__pycache__", "__MACOSX", "node_modules", "site-packages", "dist-packages")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta", "bin/activate_this.py")
_PROGRAM_IMPORTS = ("paddle.v2", "py_paddle", "paddle.trainer.PyDataProvider2")
_CONFIG_IMPORTS = ("paddle.trainer_config_helpers", "paddle.trainer")
_CONFIG_CALLS = {
    "Import",
    "Inputs",
    "Layer",
    "Settings",
    "data_layer",
    "get_config_arg",
    "settings",
}
_HEAD_BYTES = 1 << 16


@dataclass(frozen=True, order=True)
class Finding:
    path: Path
    line: int
    message: str


@dataclass
class Report:
    files: list[Path] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def _kind(path: Path) -> str | None:
    if path.suffix in (".py", ".py2"):
        return "python"
    if path.suffix in (".sh", ".bash"):
        return "shell"
    if path.suffix not in ("", ".conf"):
        return None
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if _PYTHON_SHEBANG.match(head) or (path.suffix and _CONFIG_TEXT.search(head)):
        return "python"
    return "shell" if head.startswith(b"#!") and shell.is_shell_script(path) else None


def _walk(folder: Path, report: Report) -> Iterator[Path]:
    """Hidden folders and Python environments are left out."""

    def note(error: OSError) -> None:
        report.findings.append(_unreadable(Path(error.filename), error))

    for parent, folders, files in os.walk(folder, onerror=note):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and name not in _NOT_THE_PROJECTS
            and not any(os.path.exists(f"{parent}/{name}/{mark}") for mark in _ENVIRONMENT_MARKS)
        )
        paths = (Path(parent, name) for name in sorted(files) if not name.startswith("."))
        yield from filter(os.path.isfile, paths)


def _unreadable(path: Path, error: OSError) -> Finding:
    return Finding(path, 1, f"cannot be read: {error.strerror}")


class Audit:
    """`needs_no_gpu` leaves out the requests for one, and `translate` reads Python 2."""

    def __init__(self, needs_no_gpu: bool = False, translate: bool = True) -> None:
        self._flags = settings.Flags(needs_no_gpu)
        self._translate = translate

    def of_folder(self, folder: Path) -> Report:
        report = Report()
        paths = list(_walk(folder, report))
        return self._read(paths, imports.own_modules(paths, folder), report)

    def of_program(self, path: Path) -> Report | None:
        """A script with the modules that it imports; None if it is a config, which must be run."""
        if shell.is_shell_script(path):
            return self._read([path], set(), Report(), kind="shell")
        trees = self._imported_from(path)
        if _is_config(trees[path], [tree for tree in trees.values() if tree]):
            return None
        own = imports.own_modules(_walk(path.parent, Report()), path.parent)
        return self._read(list(trees), own, Report(), kind="python")

    def _imported_from(self, script: Path) -> dict[Path, ast.AST | None]:
        trees: dict[Path, ast.AST | None] = {}
        waiting = [script]
        while waiting:
            if (path := waiting.pop()) in trees:
                continue
            try:
                trees[path] = tree = self._parse(path)
            except (SyntaxError, OSError):
                trees[path] = None
            else:
                waiting += imports.files_imported(tree, [path.parent, script.parent])
        return trees

    def _parse(self, path: Path) -> ast.AST:
        try:
            return compiler.checked_tree(path.read_bytes(), str(path), self._translate)
        except (RecursionError, MemoryError):
            raise SyntaxError("it is nested too deeply") from None

    def _read(
        self, paths: list[Path], own: set[str], report: Report, kind: str | None = None
    ) -> Report:
        _paddle_compat_hook.shadow()
        for path in paths:
            try:
                if file_kind := kind or _kind(path):
                    report.files.append(path)
                    problems = set(self._problems(path, file_kind, own))
                    report.findings += [Finding(path, *problem) for problem in problems]
            except OSError as error:
                report.findings.append(_unreadable(path, error))
        report.findings.sort()
        return report

    def _problems(self, path: Path, kind: str, own: set[str]) -> Iterator[Problem]:
        if kind == "shell":
            yield from shell_scripts.problems(path, self._flags)
            return
        try:
            tree = self._parse(path)
        except SyntaxError as error:
            verb = "translated" if self._translate else "compiled"
            yield error.lineno or 1, f"cannot be {verb}: {error.msg}"
            return
        yield from imports.missing_packages(tree, own, path)
        scope = names.LegacyNames(tree)
        yield from scope.problems()
        found = list(settings.problems(tree, scope.dotted_name, self._flags))
        yield from found
        lines = {line for line, _ in found}  # both see a GPU flag in a command
        in_calls = shell_scripts.problems_in_calls(tree, self._flags)
        yield from (problem for problem in in_calls if problem[0] not in lines)


def _import_any(trees: list[ast.AST], *packages: str) -> bool:
    prefixes = tuple(f"{package}." for package in packages)
    return any(f"{n}.".startswith(prefixes) for tree in trees for n in imports.modules_of(tree))


def _is_config(tree: ast.AST | None, with_imported: list[ast.AST]) -> bool:
    """A config is run, so a file that shows no sign of being one is taken for a program."""
    if tree is None or _import_any([tree], "py_paddle"):
        return False
    nodes = list(ast.walk(tree))
    functions = (node.func for node in nodes if isinstance(node, ast.Call))
    called = {getattr(function, "id", getattr(function, "attr", None)) for function in functions}
    is_script = any(isinstance(node, ast.Name) and node.id == "__name__" for node in nodes)
    if not is_script and not called.isdisjoint(("outputs", "Outputs")):
        return True
    if _import_any(with_imported, *_PROGRAM_IMPORTS):
        return False
    if not called.isdisjoint(_CONFIG_CALLS):
        return True
    return not is_script and _import_any(with_imported, *_CONFIG_IMPORTS)
