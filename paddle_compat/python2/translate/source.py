"""Reads source files in any encoding, and tells those that only Python 3 can run."""

from __future__ import annotations

import ast
import codecs
import re

_COOKIE = re.compile(rb"(?:[^\n]*\n)??[ \t\f]*#[^\n]*?coding[:=][ \t]*([-\w.]+)")
_PYTHON3_NUMBER_OR_PREFIX = re.compile(rb"(?i)[\d.][\w.]*_|rb['\"]")
_PYTHON3_NODES = (
    *(ast.AnnAssign, ast.AsyncFor, ast.AsyncFunctionDef, ast.AsyncWith, ast.Await, ast.JoinedStr),
    *(ast.MatMult, ast.Match, ast.NamedExpr, ast.Nonlocal, ast.YieldFrom),
)


def decode(data: bytes, filename: str) -> tuple[str, str]:
    """The text of a source file, and the encoding that turns its literals back into bytes."""
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    cookie = _COOKIE.match(data)
    if cookie is None:
        for guess in ("utf-8", "gb18030"):
            try:
                return data.decode(guess), guess
            except UnicodeDecodeError:
                continue
    # Emacs adds the kind of line ending to the name.
    name = re.sub("-(unix|dos|mac)$", "", cookie[1].decode()) if cookie else "utf-8"
    try:
        return data.decode(name, "surrogateescape"), name
    except (LookupError, UnicodeError) as error:
        raise SyntaxError(f"cannot decode the file: {error}", (filename, 1, 1, None)) from None


def future_names(tree: ast.AST) -> set[str]:
    imports = (node for node in ast.iter_child_nodes(tree) if isinstance(node, ast.ImportFrom))
    return {alias.name for node in imports if node.module == "__future__" for alias in node.names}


def _is_python3_call(call: ast.Call, has_print_function: bool) -> bool:
    starred = [isinstance(argument, ast.Starred) for argument in call.args]
    unpacked = [keyword.arg is None for keyword in call.keywords]
    name = call.func.id if isinstance(call.func, ast.Name) else None
    if name == "print" and not has_print_function:
        return any(starred) or bool(call.keywords)
    return any(starred[:-1]) or any(unpacked[:-1]) or (name == "super" and not call.args)


def _is_python3_node(node: ast.AST, lines: list[bytes], has_print_function: bool) -> bool:
    match node:
        case ast.Call():
            return _is_python3_call(node, has_print_function)
        case ast.arguments():
            return bool(node.kwonlyargs or node.posonlyargs)
        case ast.arg():
            return node.annotation is not None
        case ast.FunctionDef():
            return node.returns is not None or bool(getattr(node, "type_params", ()))
        case ast.ClassDef():
            return bool(node.keywords or getattr(node, "type_params", ()))
        case ast.Raise():
            return node.cause is not None
        case ast.List() | ast.Tuple() | ast.Set():
            return any(isinstance(element, ast.Starred) for element in node.elts)
        case ast.Dict():
            return None in node.keys
        case ast.Name():
            return not node.id.isascii()
        case ast.Expr(value=ast.Constant(value=value)) if value is Ellipsis:
            return True
        case ast.Constant():
            line, end = lines[node.lineno - 1], node.end_col_offset or 0
            return _PYTHON3_NUMBER_OR_PREFIX.match(line, node.col_offset, end) is not None
    return isinstance(node, _PYTHON3_NODES) or type(node).__name__ in ("TryStar", "TypeAlias")


def needs_python3(tree: ast.AST, text: str) -> bool:
    """Whether `tree`, which Python 3 made of `text`, has syntax that Python 2 lacked."""
    futures = future_names(tree)
    if futures & {"annotations", "generator_stop"}:
        return True
    lines = text.encode("utf-8", "surrogateescape").split(b"\n")
    return any(
        _is_python3_node(node, lines, "print_function" in futures) for node in ast.walk(tree)
    )
