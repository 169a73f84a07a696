"""Gives statements their Python 2 meaning, and finishes what `syntax` left as markers."""

from __future__ import annotations

import ast
import copy
from collections.abc import Collection
from typing import Any

from paddle_compat.python2.marks import helper_name
from paddle_compat.python2.translate import source
from paddle_compat.python2.translate.syntax import CATCH, PRINT, UNPACK
from paddle_compat.python2.translate.trees import (
    as_target,
    assign,
    bound_names,
    call_helper,
    is_call_of,
    load,
    opening_length,
    statements,
    store,
    walk_scope,
)

_OWNER, _INDEX, _VALUE, _STREAM, _ERROR = map(
    helper_name, ("owner", "key", "value", "stream", "error")
)


def _always_fits(value: ast.expr) -> bool:
    if isinstance(value, ast.Constant):
        return type(value.value) is not int or value.value < 128
    return isinstance(value, ast.Dict | ast.Lambda) or getattr(value, "elts", None) == []


def _delete(*names: str) -> ast.stmt:
    return ast.Delete([ast.Name(name, ast.Del()) for name in names])


def _decode_docstring(scope: Any) -> None:
    """Python 3 refuses a docstring that is not text."""
    docstring = ast.get_docstring(scope, clean=False)
    if docstring is not None and not docstring.isascii():
        text = source.decode(docstring.encode("utf-8", "surrogateescape"), "<docstring>")[0]
        scope.body[0].value.value = text.encode("utf-8", "replace").decode()


def _tuple_parameters(arguments: ast.arguments) -> list[tuple[ast.expr, ast.expr]]:
    """For each parameter such as `(key, value)`: what it unpacks to, and its own name."""
    found: list[tuple[ast.expr, ast.expr]] = []
    for position, parameter in enumerate(arguments.args):
        if parameter.arg.startswith(UNPACK):
            pattern = bytes.fromhex(parameter.arg.removeprefix(UNPACK).rstrip("_")).decode()
            target: Any = statements(pattern, like=parameter)[0]
            parameter.arg = f".{position}"
            found.append((as_target(target.value), load(parameter.arg)))
    return found


class Statements(ast.NodeTransformer):
    def __init__(self, futures: Collection[str]) -> None:
        self._true_division = "division" in futures

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            _decode_docstring(node)
        result = super().visit(node)
        for new in result if isinstance(result, list) else [result]:
            if not hasattr(new, "lineno"):
                ast.copy_location(new, node)
        return result

    def visit_Expr(self, node: Any) -> Any:
        self.generic_visit(node)
        if not is_call_of(node.value, PRINT):
            return node
        # One statement a value: each is printed before the next is evaluated.
        stream, ends_line, *values = node.value.args
        is_simple = isinstance(stream, ast.Constant | ast.Name)
        target = stream if is_simple else load(_STREAM)
        calls = [call_helper("print_item", copy.copy(target), value) for value in values]
        if ends_line.value:
            calls.append(call_helper("print_newline", copy.copy(target)))
        body = [ast.Expr(call) for call in calls]
        return body if is_simple else [assign(store(_STREAM), stream), *body, _delete(_STREAM)]

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        if isinstance(node.op, ast.Div) and not self._true_division:
            helper = "divide_in_place"
        elif isinstance(node.op, ast.Mod):
            helper = "modulo_in_place"
        else:
            return node
        target = node.target
        saved = {}  # the parts of the target, which must be evaluated only once
        if not isinstance(target, ast.Name):
            saved[_OWNER], target.value = target.value, load(_OWNER)
        if isinstance(target, ast.Subscript):
            saved[_INDEX] = ast.Subscript(load(helper_name("index")), target.slice, ast.Load())
            target.slice = load(_INDEX)
        current = copy.copy(target)
        current.ctx = ast.Load()
        update = assign(target, call_helper(helper, current, node.value))
        if not saved:
            return update
        return [
            *(assign(store(name), part) for name, part in saved.items()),
            update,
            _delete(*saved),
        ]

    def visit_Assign(self, node: ast.Assign) -> Any:
        """Old NumPy stored a one-element array in a cell, and let a number wrap around in it.

        Trying first costs the other assignments nothing.
        """
        self.generic_visit(node)
        target = node.targets[0]
        if len(node.targets) > 1 or not isinstance(target, ast.Subscript):
            return node
        has_effects = any(isinstance(part, ast.Call | ast.Yield) for part in ast.walk(target))
        if has_effects or _always_fits(node.value):
            return node
        retry = assign(copy.deepcopy(target), call_helper("storable", load(_VALUE)))
        errors = ast.Tuple([load("ValueError"), load("OverflowError")], ast.Load())
        handler = ast.ExceptHandler(errors, None, [retry])
        attempt = ast.Try([assign(target, load(_VALUE))], [handler], [], [])
        return [assign(store(_VALUE), node.value), attempt, _delete(_VALUE)]

    def visit_ExceptHandler(self, node: Any) -> ast.ExceptHandler:
        self.generic_visit(node)
        if is_call_of(node.type, CATCH):
            # The target outlives the block, and may unpack the error's arguments.
            node.type, target = node.type.args
            node.name = _ERROR
            error: ast.expr = load(_ERROR)
            if isinstance(target, ast.Tuple | ast.List):
                error = ast.Attribute(error, "args", ast.Load())
            node.body.insert(0, assign(as_target(target), error))
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        if node.names[0].name != "*":
            return node
        return [node, ast.Expr(call_helper("adapt_modules", call_helper("globals")))]

    def visit_Lambda(self, node: ast.Lambda) -> ast.Lambda:
        self.generic_visit(node)
        if parameters := _tuple_parameters(node.args):
            loops = [
                ast.comprehension(target, ast.List([value], ast.Load()), [], 0)
                for target, value in parameters
            ]
            node.body = ast.Subscript(ast.ListComp(node.body, loops), ast.Constant(0), ast.Load())
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        self.generic_visit(node)
        start = opening_length(node)
        body: list[ast.stmt] = [assign(*pair) for pair in _tuple_parameters(node.args)]
        body += node.body[start:]
        if any(isinstance(part, ast.Yield) for part in walk_scope(body)):
            # StopIteration was a way to end a generator.
            handler = ast.ExceptHandler(load("StopIteration"), None, [ast.Return()])
            body = [ast.Try(body, [handler], [], [])]
        node.body[start:] = body
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.ClassDef:
        self.generic_visit(node)
        for statement in node.body:
            match statement:
                case ast.Assign(targets=[ast.Name(id="__metaclass__")]):
                    node.keywords = [ast.keyword("metaclass", copy.deepcopy(statement.value))]
        names = bound_names(walk_scope(node.body))
        if "__eq__" in names and "__hash__" not in names:
            node.decorator_list.append(load(helper_name("restore_hash")))
        node.decorator_list.append(load(helper_name("complete_class")))
        return node
