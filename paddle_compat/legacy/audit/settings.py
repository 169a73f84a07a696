"""Finds the flags that would be refused, above all a request for a GPU where there is none."""

from __future__ import annotations

import ast
import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from paddle_compat import flags
from paddle_compat.errors import UnsupportError

Problem = tuple[int, str]  # a line, and what is wrong there

_GPU_SETTING = re.compile(r"-{0,2}(use|with)[_-]?gpu", re.I)
_GPU_FLAG = re.compile(r"(?<![\w-])--?use[_-]gpu[= ]['\"]?(1|true|t|yes|y)\b", re.I)
_COMMAND_TEXT = re.compile(r"\s*-|.*\b(paddle[ _]train|python)", re.S)
_UNKNOWN: Any = object()


class Flags:
    def __init__(self, needs_no_gpu: bool) -> None:
        self._needs_no_gpu = needs_no_gpu or os.environ.get("PADDLE_COMPAT_DEVICE") == "cpu"

    @functools.cached_property
    def _lacks_gpu(self) -> bool:
        return not self._needs_no_gpu and not flags.isGpuVersion()

    def gpu_problems(self, line: int, setting: str) -> Iterator[Problem]:
        if self._lacks_gpu:
            advice = "use `paddle-compat run --cpu`, or set PADDLE_COMPAT_DEVICE=cpu"
            yield line, f"{setting} asks for a GPU, and none can be used here: {advice}"

    def problems(self, line: int, name: str, value: object = None) -> Iterator[Problem]:
        """For a flag other than `use_gpu`. With no value, only its name is checked."""
        try:
            flags.get(name)
            if value is not None and name != "use_gpu":
                with flags.overridden(**{name: str(value)}):
                    return
        except (ValueError, UnsupportError) as error:
            yield line, str(error)


def is_on(value: object) -> bool:
    return str(value).lower() in ("1", "true", "t", "yes", "y")


def _constants(tree: ast.AST) -> dict[str, Any]:
    """The variables that are only ever given one constant."""
    given = {
        id(target): node.value.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
        for target in node.targets
    }
    values = defaultdict(set)
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            values[node.arg].add(_UNKNOWN)
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            values[_last_name(node)].add(given.get(id(node), _UNKNOWN))
    return {name: found.pop() for name, found in values.items() if len(found) == 1}


def _last_name(node: ast.AST) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _gpu_requests(call: ast.Call, value_of: Callable[[ast.AST], Any]) -> Iterator[Problem]:
    for keyword in call.keywords:
        if _GPU_SETTING.fullmatch(keyword.arg or "") and is_on(value_of(keyword.value)):
            yield keyword.value.lineno, f"{keyword.arg}={value_of(keyword.value)}"
        elif keyword.arg is None and isinstance(keyword.value, ast.Dict):
            for key, value in zip(keyword.value.keys, keyword.value.values, strict=True):
                if key and value_of(key) == "use_gpu" and is_on(value_of(value)):
                    yield value.lineno, f"use_gpu={value_of(value)}"
    values = list(map(value_of, call.args))
    if _last_name(call.func) == "setUseGpu" and values and is_on(values[0]):
        yield call.lineno, "setUseGpu"
    if values and isinstance(values[0], str) and _GPU_SETTING.fullmatch(values[0]):
        # The definition of an option, as in `add_argument("--use_gpu", default=True)`.
        defaults = [value_of(each.value) for each in call.keywords if each.arg == "default"]
        if any(map(is_on, defaults + values[1:])):
            yield call.lineno, f"the default of {values[0]}"


def _flags_in_strings(tree: ast.AST) -> Iterator[Problem]:
    """In a string that is a flag or a command, and not a docstring or an option's help."""
    only_text = {
        id(node.value)
        for node in ast.walk(tree)
        if isinstance(node, ast.Expr) or (isinstance(node, ast.keyword) and node.arg == "help")
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            is_command = id(node) not in only_text and _COMMAND_TEXT.match(node.value)
            if is_command and (flag := _GPU_FLAG.search(node.value)):
                yield node.lineno, flag[0]


def problems(
    tree: ast.AST, dotted_name: Callable[[ast.AST], str | None], checker: Flags
) -> Iterator[Problem]:
    constants = _constants(tree)

    def value_of(node: ast.AST) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        value = constants.get(node.id) if isinstance(node, ast.Name) else None
        return None if value is _UNKNOWN else value

    for line, flag_text in _flags_in_strings(tree):
        yield from checker.gpu_problems(line, flag_text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign):
            for name in filter(_GPU_SETTING.fullmatch, map(_last_name, node.targets)):
                if is_on(constants.get(name)):
                    yield from checker.gpu_problems(node.lineno, f"{name} = {constants[name]}")
            if is_on(value_of(node.value)) and any(
                value_of(getattr(target, "slice", target)) == "PADDLE_INIT_USE_GPU"
                for target in node.targets
            ):
                yield from checker.gpu_problems(node.lineno, "PADDLE_INIT_USE_GPU")
        if not isinstance(node, ast.Call):
            continue
        for line, setting in _gpu_requests(node, value_of):
            yield from checker.gpu_problems(line, setting)
        if dotted_name(node.func) == "paddle.v2.init":
            for keyword in (each for each in node.keywords if each.arg):
                yield from checker.problems(
                    keyword.lineno, str(keyword.arg), value_of(keyword.value)
                )
        elif _last_name(node.func) == "initPaddle":
            for argument in node.args:
                if flag := re.fullmatch(r"--?(\w+)=(\S*)", str(value_of(argument))):
                    yield from checker.problems(argument.lineno, *flag.groups())
