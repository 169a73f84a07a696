"""Python 2's rules of scope.

A list comprehension had none of its own, `exec` and `import *` could make local variables, and a
`global` statement could stand anywhere in its function.
"""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from typing import Any

from paddle_compat.python2.marks import helper_name
from paddle_compat.python2.translate.trees import (
    SCOPES,
    assign,
    bound_names,
    call_helper,
    is_call_of,
    load,
    opening_length,
    read_names,
    statements,
    store,
    walk_scope,
)

_MADE = helper_name("made")  # the local variables, as the latest `exec` left them
_COMPREHENSIONS = (ast.ListComp, ast.GeneratorExp, ast.SetComp, ast.DictComp)


def _loop_names(node: Any) -> set[str]:
    return bound_names(part for loop in node.generators for part in ast.walk(loop.target))


def _free_reads(node: ast.AST) -> Iterator[str]:
    """The names that `node` reads, but for the variables of its comprehensions and functions."""
    if isinstance(node, ast.Name):
        yield from read_names([node])
        return
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        yield node.target.id
    own: set[str] = set()
    if isinstance(node, _COMPREHENSIONS):
        own = _loop_names(node)
    elif isinstance(node, ast.FunctionDef | ast.Lambda):
        own = bound_names(walk_scope(ast.iter_child_nodes(node)))
    for child in ast.iter_child_nodes(node):
        yield from (name for name in _free_reads(child) if name not in own)


def _leaking_comprehensions(node: ast.AST) -> Iterator[ast.ListComp]:
    """Those in `node` that may hold `:=`: not in an inner scope, nor in what another loops over."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ListComp):
            yield child
        elif not isinstance(child, (*SCOPES, *_COMPREHENSIONS)):
            yield from _leaking_comprehensions(child)


def _leak_loop_variables(scope: Any) -> None:
    comprehensions = list(_leaking_comprehensions(ast.Module(scope.body, [])))
    if not comprehensions:
        return
    read = {name for statement in scope.body for name in _free_reads(statement)}
    for comprehension in comprehensions:
        inner = [part for part in ast.walk(comprehension) if isinstance(part, ast.comprehension)]
        uses = Counter(name for loop in inner for name in bound_names(ast.walk(loop.target)))
        leaking = {name for name in _loop_names(comprehension) & read if uses[name] == 1}
        for loop in comprehension.generators:
            copies: list[ast.expr] = []
            for part in ast.walk(loop.target):
                if isinstance(part, ast.Name) and part.id in leaking:
                    copies.append(ast.NamedExpr(store(part.id), load(helper_name(f"in_{part.id}"))))
                    part.id = helper_name(f"in_{part.id}")
            if copies:
                loop.ifs.insert(0, ast.List(copies, ast.Load()))  # true, as it is not empty


def _hoist_globals(scope: Any) -> None:
    declarations = [node for node in walk_scope(scope.body) if isinstance(node, ast.Global)]
    names = sorted({name for node in declarations for name in node.names})
    for node in declarations:
        node.__class__ = ast.Pass  # type: ignore[assignment]
    if names:
        scope.body.insert(opening_length(scope), ast.Global(names))


class _SeeClassVariables(ast.NodeTransformer):
    """Hands the variables of a class body to the list comprehensions in it."""

    def __init__(self) -> None:
        self.known: set[str] = set()

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, SCOPES):
            return node
        if not isinstance(node, ast.ListComp):
            return self.generic_visit(node)
        names = sorted(self.known.intersection(_free_reads(node)))
        parameters = ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])
        return ast.Call(ast.Lambda(parameters, node), [load(name) for name in names], [])


def _makes_variables(node: ast.AST) -> bool:
    if isinstance(node, ast.ImportFrom):
        return node.names[0].name == "*"
    call: Any = node.value if isinstance(node, ast.Expr) else None
    if not is_call_of(call, helper_name("exec"), "execfile") or not call.args:
        return False
    is_bare = len(call.args) == 1 and not isinstance(call.args[0], ast.Tuple)
    return is_bare or is_call_of(call.args[-1], "locals")


class _DynamicLocals(ast.NodeTransformer):
    """Lets a function see the variables that its `exec` or `import *` made."""

    def __init__(self, function: ast.FunctionDef) -> None:
        parts = list(walk_scope([function.args, *function.body]))
        self._locals = sorted(bound_names(parts) - {"*"})

    def visit(self, node: Any) -> Any:
        if isinstance(node, SCOPES):
            return node
        if isinstance(node, ast.Name) and read_names([node]) and not node.id.startswith("__py2_"):
            if node.id in self._locals:
                return node
            lookup: Any = statements(f"{_MADE}[{node.id!r}] if {node.id!r} in {_MADE} else 0", node)
            lookup[0].value.orelse = node
            return lookup[0].value
        if not _makes_variables(node):
            return self.generic_visit(node)
        if isinstance(node, ast.ImportFrom):
            call = call_helper("exec", ast.Constant(ast.unparse(node)))
        else:
            call = self.generic_visit(node.value)  # type: ignore[assignment]
        if len(call.args) == 1:
            call.args += [call_helper("globals"), load(_MADE)]
        else:
            call.args[-1] = load(_MADE)
        copy_in = statements(f"{_MADE}.update({helper_name('locals')}())", node)
        copy_out = [f"if {name!r} in {_MADE}: {name} = {_MADE}[{name!r}]" for name in self._locals]
        run = ast.copy_location(ast.Expr(call), node)
        return [*copy_in, run, *statements("\n".join(copy_out), node)]


def apply_scope_rules(tree: ast.AST) -> None:
    for scope in list(ast.walk(tree)):
        if not isinstance(scope, ast.Module | ast.FunctionDef | ast.ClassDef):
            continue
        if isinstance(scope, ast.ClassDef):
            rewriter = _SeeClassVariables()
            for statement in scope.body:
                rewriter.visit(statement)
                rewriter.known |= bound_names(walk_scope([statement])) - _inner_loop_names(
                    statement
                )
        else:
            _leak_loop_variables(scope)
        if isinstance(scope, ast.FunctionDef) and any(
            map(_makes_variables, walk_scope(scope.body))
        ):
            body = _DynamicLocals(scope).generic_visit(ast.Module(scope.body, []))
            scope.body = body.body  # type: ignore[attr-defined]
            scope.body.insert(opening_length(scope), assign(store(_MADE), ast.Dict([], [])))
        _hoist_globals(scope)


def _inner_loop_names(statement: ast.stmt) -> set[str]:
    found = (node for node in walk_scope([statement]) if isinstance(node, _COMPREHENSIONS))
    return {name for node in found for name in _loop_names(node)}
