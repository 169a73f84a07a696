"""Gives expressions their Python 2 meaning, by calling a run-time helper where types decide it."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from typing import Any

from paddle_compat.python2.marks import helper_name
from paddle_compat.python2.runtime import attributes, frames
from paddle_compat.python2.runtime.ordering import PRESIZED
from paddle_compat.python2.translate.indices import ListIndices
from paddle_compat.python2.translate.trees import (
    SCOPES,
    bound_names,
    call_helper,
    imported_packages,
    is_call_of,
    load,
)

_ORDERINGS = {
    ast.Lt: "less",
    ast.LtE: "less_or_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_or_equal",
}
_STRING_TESTS = {ast.Eq: "equal", ast.NotEq: "not_equal", ast.In: "is_in", ast.NotIn: "is_not_in"}
_ARITHMETIC = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.LShift: "shift_left"}
_NARROW_INTEGERS = ("uint8", "ubyte", "int8", "u1", "uint16", "int16")
_TYPES_CALLED = ("str", "bytes", "int", "long", "float", "type", "bytearray", "memoryview")
_SIZED_INTEGER = re.compile(r"u?int(8|16|32|64)|ubyte")
_ITERATING_BUILTINS = ("enumerate", "iter", "list", "tuple")
_ITERATING_CLASSES = ("Counter", "OrderedDict", "deque")
# With the position of the argument that they iterate over.
_ITERATING_FUNCTIONS = {
    **dict.fromkeys(("extend", "extendleft", "fromiter", "join", "writelines"), 0),
    **dict.fromkeys(("DictWriter", "imap_unordered", "imap", "map", "map_async"), 1),
}


def _is_float(node: ast.expr) -> bool:
    is_literal = isinstance(node, ast.Constant) and isinstance(node.value, float)
    return is_literal or is_call_of(node, helper_name("call_float"))


def _is_number(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return isinstance(node.value, int | float)
    return isinstance(node, ast.BinOp) or is_call_of(node, "len", "abs")


def _has_non_ascii_literal(*nodes: ast.AST) -> bool:
    elements = [element for node in nodes for element in getattr(node, "elts", [node])]
    values = [element.value for element in elements if isinstance(element, ast.Constant)]
    return any(isinstance(value, str) and not value.isascii() for value in values)


def _has_own_order(node: ast.expr) -> bool:
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "split":
        return True
    kinds = ast.List | ast.Tuple | ast.ListComp | ast.GeneratorExp | ast.Starred | ast.Constant
    return isinstance(node, kinds) or is_call_of(node, "xrange", "range", "zip")


def _in_python2_order(node: ast.expr) -> ast.expr:
    if _has_own_order(node):
        return node
    return ast.copy_location(call_helper("to_loop_over", node), node)


class RemovedAttributes(ast.NodeTransformer):
    """Supplies `d.iteritems` and the like, and changes nothing that Python 3 can run."""

    names: Collection[str] = attributes.REMOVED

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if node.attr in self.names and isinstance(node.ctx, ast.Load):
            return ast.copy_location(call_helper(f"get_{node.attr}", node.value), node)
        return node


class Expressions(RemovedAttributes):
    def __init__(self, tree: ast.AST, futures: Collection[str]) -> None:
        self._true_division = "division" in futures
        self.names = set(attributes.GETTERS).union(
            *(attributes.BY_LIBRARY.get(package, ()) for package in imported_packages(tree))
        )
        self._list_indices = ListIndices(tree)
        self._has_tables = "pandas" in imported_packages(tree)
        self._bound = bound_names(ast.walk(tree))
        self._defined = bound_names(n for n in ast.walk(tree) if isinstance(n, SCOPES))
        # Diverting all arithmetic is slow, so it is done only where bytes may overflow.
        self._has_narrow_integers = any(
            getattr(node, field, None) in _NARROW_INTEGERS
            for node in ast.walk(tree)
            for field in ("attr", "id", "value")
        )
        # With this call, byte strings and `unicode` mix freely, and programs let them.
        self._mixes_strings = any(
            isinstance(node, ast.Attribute) and node.attr == "setdefaultencoding"
            for node in ast.walk(tree)
        )

    def visit(self, node: ast.AST) -> Any:
        return ast.copy_location(super().visit(node), node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        is_classic_division = isinstance(node.op, ast.Div) and not self._true_division
        if is_classic_division and not (_is_float(node.left) or _is_float(node.right)):
            return call_helper("divide", node.left, node.right)
        if self._has_narrow_integers and type(node.op) in _ARITHMETIC:
            return call_helper(_ARITHMETIC[type(node.op)], node.left, node.right)
        is_remainder = isinstance(node.right, ast.Constant) and type(node.right.value) is int
        if isinstance(node.op, ast.Mod) and (
            isinstance(node.left, ast.Constant) or not is_remainder
        ):
            return call_helper("modulo", node.left, node.right)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        is_total = isinstance(node.op, ast.Add) and isinstance(node.target, ast.Name)
        if is_total and not isinstance(node.value, ast.Constant):
            node.value = call_helper("addend", load(node.target.id), node.value)  # type: ignore[union-attr]
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        self.generic_visit(node)
        match node.targets:
            case [ast.Tuple() | ast.List() | ast.Subscript(slice=ast.Slice())]:
                node.value = _in_python2_order(node.value)
        return node

    def _to_be_changed(self, node: ast.expr) -> ast.expr:
        """If it is `table["a"]` or `table.a`, the change must reach the table."""
        match node:
            case ast.Attribute(attr="at" | "iat" | "iloc" | "ix" | "loc"):
                node.value = self._to_be_changed(node.value)
            case ast.Attribute(attr=name) if name[0] != "_" and name not in self.names:
                return call_helper("column", node.value, ast.Constant(name), ast.Constant(True))
            case ast.Subscript(slice=ast.Constant() | ast.Name()):
                return call_helper("column", node.value, node.slice)
        return node

    def _visit_unordered(self, node: ast.expr) -> bool:
        """Leaves `d.keys()` and the like as they are, for a use that needs no list and no order."""
        match node:
            case ast.Call(func=ast.Attribute(attr="keys" | "values" | "items") as method, args=[]):
                method.value = self.visit(method.value)
                return True
        return False

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        relation, right = type(node.ops[0]), node.comparators[-1]
        is_search = relation in (ast.In, ast.NotIn) and len(node.ops) == 1
        if is_search and self._visit_unordered(right):
            node.left = self.visit(node.left)
            return node
        self.generic_visit(node)
        if len(node.ops) > 1:
            return node
        left, right = node.left, node.comparators[0]
        if relation in _ORDERINGS and not (_is_number(left) and _is_number(right)):
            return call_helper(_ORDERINGS[relation], left, right)
        if relation in _STRING_TESTS and self._may_mix(left, right):
            return call_helper(_STRING_TESTS[relation], left, right)
        return node

    def _may_mix(self, *operands: ast.expr) -> bool:
        if _has_non_ascii_literal(*operands):
            return True
        return self._mixes_strings and not any(isinstance(o, ast.Constant) for o in operands)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(func=ast.Name(id="type"), args=[ast.Constant(kind="u")]):
                return load(helper_name("unicode"))
            case ast.Call(
                func=ast.Name(id="len" | "max" | "min" | "sorted"), args=[view], keywords=[]
            ):
                if self._visit_unordered(view):
                    return node
            case ast.Call(func=ast.Attribute(attr=name) as method) if self._has_tables:
                if name in frames.IN_PLACE and any(each.arg == "inplace" for each in node.keywords):
                    method.value = self._to_be_changed(method.value)
        self.generic_visit(node)
        function = node.func
        name = getattr(function, "id", getattr(function, "attr", ""))
        if _SIZED_INTEGER.fullmatch(name) and len(node.args) == 1:
            node.func = call_helper("wrapping_around", function)
        elif name in ("DataFrame", "Series", "from_dict", "from_records"):
            node.func = call_helper("sorting_keys", function)
        elif name == "namedtuple":  # it takes its module from the caller
            node.args[1:2] = map(_in_python2_order, node.args[1:2])
        elif name in _ITERATING_CLASSES and (node.args or node.keywords):
            node.func = call_helper("taking_order", function)
        elif isinstance(function, ast.Name):
            if function.id in _ITERATING_BUILTINS and function.id not in self._defined:
                node.args[:1] = map(_in_python2_order, node.args[:1])
            elif function.id == "type" and len(node.args) != 1:
                pass  # it makes a class, which takes its module from the caller
            elif function.id == "dict" and "dict" not in self._bound:
                if node.keywords and all(keyword.arg for keyword in node.keywords):
                    node.func = load(helper_name("dict_of_keywords"))
                elif node.args or node.keywords:
                    node.func = load(helper_name("call_dict"))
            elif function.id in _TYPES_CALLED and function.id in self._bound:
                node.func = call_helper("callee", function)
            elif function.id in _TYPES_CALLED:
                node.func = load(helper_name(f"call_{function.id}"))
        elif name in attributes.MIXING and node.args and self._may_mix(*node.args):
            node.func = call_helper(f"get_{name}", function.value)  # type: ignore[attr-defined]
        place = _ITERATING_FUNCTIONS.get(name, len(node.args))
        if place < len(node.args) and not _has_own_order(node.args[place]):
            is_path = name == "join" and len(node.args) > 1
            if not is_path and not any(isinstance(each, ast.Starred) for each in node.args):
                node.args[:0] = [node.func, ast.Constant(place)]
                node.func = load(helper_name("call_in_order"))
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        may_be_list = self._list_indices.may_list_axes(node.slice)
        # `Statements` cannot try such an assignment twice.
        is_one_shot = isinstance(node.ctx, ast.Store) and any(
            isinstance(part, ast.Call) for part in ast.walk(node)
        )
        if self._has_tables and isinstance(node.ctx, ast.Store):
            node.value = self._to_be_changed(node.value)
        self.generic_visit(node)
        if (may_be_list or is_one_shot) and not isinstance(node.ctx, ast.Del):
            node.value = call_helper("indexed", node.value)
        return node

    def visit_For(self, node: Any) -> Any:
        self.generic_visit(node)
        node.iter = _in_python2_order(node.iter)
        return node

    visit_comprehension = visit_For

    def visit_Starred(self, node: ast.Starred) -> ast.expr:
        node.value = _in_python2_order(self.visit(node.value))
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.expr:
        self.generic_visit(node)
        return call_helper("display", node) if len(node.keys) >= PRESIZED else node

    def visit_Set(self, node: ast.Set) -> ast.expr:
        self.generic_visit(node)
        return call_helper("set", ast.List(node.elts, ast.Load()))

    def visit_SetComp(self, node: ast.SetComp) -> ast.expr:
        self.generic_visit(node)
        return call_helper("set", ast.ListComp(node.elt, node.generators))
