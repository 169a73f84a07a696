"""Small tools for building and searching syntax trees."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import Any

from paddle_compat.python2.marks import helper_name

SCOPES = (ast.FunctionDef, ast.Lambda, ast.ClassDef)


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def store(name: str) -> ast.Name:
    return ast.Name(name, ast.Store())


def call_helper(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(load(helper_name(name)), list(arguments), [])


def assign(target: ast.expr, value: ast.expr) -> ast.Assign:
    return ast.Assign([target], value)


def statements(source: str, like: ast.AST) -> list[ast.stmt]:
    """`source` parsed, and placed on the line of `like`."""
    body = ast.parse(source).body
    for statement in body:
        for node in ast.walk(statement):
            ast.copy_location(node, like)
    return body


def as_target(expression: Any) -> Any:
    """`expression`, which was parsed as a value, made fit to be assigned to."""
    expression.ctx = ast.Store()
    for element in getattr(expression, "elts", ()):
        as_target(element)
    return expression


def opening_length(scope: Any) -> int:
    """How many statements must stay first: the docstring and the `__future__` imports."""
    futures = sum(getattr(node, "module", None) == "__future__" for node in scope.body)
    return futures + (ast.get_docstring(scope, clean=False) is not None)


def is_call_of(node: ast.AST | None, *names: str) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in names


def walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """`nodes` and what is in them, without going into functions and classes."""
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        yield node
        if not isinstance(node, SCOPES):
            waiting.extend(ast.iter_child_nodes(node))


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that `nodes` themselves bind."""
    names = set()
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
    return names


def read_names(nodes: Iterable[ast.AST]) -> list[str]:
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]


def imported_packages(tree: ast.AST) -> set[str]:
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules}
