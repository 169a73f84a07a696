"""Finds the subscripts that may index an array with a list that has an entry for each axis.

Old NumPy read `a[[rows, columns]]` as `a[rows, columns]`. Only the values tell, but checking them
in every subscript would slow all programs down. So this goes by how the index was made.
"""

from __future__ import annotations

import ast

from paddle_compat.python2.translate.trees import is_call_of

_MAKING_LISTS = ("list", "map", "zip", "meshgrid", "tolist")


def _makes_list(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return _makes_list(node.left) or _makes_list(node.right)
    if isinstance(node, ast.Call):
        return getattr(node.func, "id", getattr(node.func, "attr", None)) in _MAKING_LISTS
    return isinstance(node, ast.List | ast.ListComp)


class ListIndices:
    def __init__(self, tree: ast.AST) -> None:
        # Where slices are values, a list of them may come from anywhere.
        self._makes_slices = any(is_call_of(node, "slice") for node in ast.walk(tree))
        self._lists = {
            ast.unparse(target)
            for node in ast.walk(tree)
            if isinstance(node, ast.Assign) and _makes_list(node.value)
            for target in node.targets
        }

    def may_list_axes(self, index: ast.expr) -> bool:
        if isinstance(index, ast.Constant | ast.Slice | ast.Tuple):
            return False
        is_named_list = isinstance(index, ast.Name | ast.Attribute) and (
            ast.unparse(index) in self._lists
        )
        return self._makes_slices or is_named_list or _makes_list(index)
