"""Reads the commands of a shell script well enough to judge those that lead to Paddle."""

from __future__ import annotations

import ast
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from paddle_compat.legacy import shell
from paddle_compat.legacy.audit import names, settings
from paddle_compat.legacy.audit.settings import Problem

_TOKEN = re.compile(
    r"""[ \t]+ | \\\n | \#[^\n]* | (?P<end>[\n;|&()])
      | (?P<word>(?: '[^']*' | "(?:\\.|[^"\\])*" | \$\{[^}\n]*\} | \\[^\n] | [^\s;|&()\\] )+)
    """,
    re.VERBOSE | re.DOTALL,
)
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-? *['"\\]?([A-Za-z_]\w*)['"]?""")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")
_WITH_DEFAULT = re.compile(r"\$\{\w+:?[-=](\w+)\}")
_FLAG = re.compile(r"--?([A-Za-z][\w-]*)(?:=(.*))?", re.DOTALL)
_REDIRECTED_BY_PATH = re.compile(r"/.*/(python(2(\.\d)?)?|paddle|paddle_trainer)")
_ONLY_TEXT = ("echo", "printf", "sed", "grep", "pkill", "killall", "which", "cd", "cp", "mkdir")
_STARTING = ("Popen", "call", "check_call", "check_output", "getstatusoutput", "popen", "system")
_PREFIXES = ("!", "{", "do", "else", "env", "exec", "export", "if", "nohup", "then", "time")


class _Word(NamedTuple):
    line: int
    text: str


def _without_here_documents(text: str) -> str:
    lines = text.split("\n")
    last_places = {line.lstrip("\t"): place for place, line in enumerate(lines)}
    end = None
    for place, line in enumerate(lines):
        if end:
            lines[place], end = "", None if line.lstrip("\t") == end else end
        elif (start := _HERE_DOCUMENT.search(line)) and last_places.get(start[1], 0) > place:
            lines[place], end = line[: start.start()] + line[start.end() :], start[1]
    return "\n".join(lines)


def _commands(text: str) -> Iterator[list[_Word]]:
    words: list[_Word] = []
    line, position = 1, 0
    for token in _TOKEN.finditer(text + "\n"):
        line += text.count("\n", position, token.start())
        position = token.start()
        if token["word"]:
            words.append(_Word(line, re.sub("['\"]", "", token["word"])))
        elif token["end"] and words:
            yield words
            words = []


def _with_constants(commands: list[list[_Word]]) -> Iterator[list[_Word]]:
    """Fills in the variables that the script only ever gives one value."""
    values = defaultdict(set)
    for word in (word for words in commands for word in words):
        if assignment := _ASSIGNMENT.fullmatch(word.text):
            values[assignment[1]].add(assignment[2])

    def value(variable: re.Match[str]) -> str:
        found = values.get(variable[1] or variable[2], ())
        return next(iter(found)) if len(found) == 1 else variable[0]

    for words in commands:
        yield [_Word(word.line, _VARIABLE.sub(value, word.text)) for word in words]


def _flag_problems(
    words: list[_Word], is_trainer: bool, checker: settings.Flags
) -> Iterator[Problem]:
    for word, following in zip(words, [*words[1:], _Word(0, "-")], strict=True):
        if not (flag := _FLAG.fullmatch(word.text)):
            continue
        name, value = flag[1].replace("-", "_"), flag[2]
        if name == "use_gpu":
            is_bare = value is None and following.text.startswith(("-", ">", "2>"))
            given = _WITH_DEFAULT.sub(r"\1", following.text if value is None else value)
            if is_bare or settings.is_on(given):
                yield from checker.gpu_problems(word.line, word.text)
        elif is_trainer and value is not None:
            yield from checker.problems(
                word.line, name, None if re.search("[$`]", value) else value
            )


def _command_problems(words: list[_Word], checker: settings.Flags) -> Iterator[Problem]:
    while words and (words[0].text in _PREFIXES or _ASSIGNMENT.fullmatch(words[0].text)):
        line, text = words.pop(0)
        if text.startswith("PADDLE_INIT_USE_GPU=") and settings.is_on(text.partition("=")[2]):
            yield from checker.gpu_problems(line, text)
    if not words or words[0].text in _ONLY_TEXT:
        return
    line, program = words[0]
    texts = [os.path.basename(word.text) for word in words] + [""]
    if _REDIRECTED_BY_PATH.fullmatch(program):
        yield line, f"{program} is called by its path, and would not lead here: write {texts[0]}"
    if texts[0].startswith("paddle_pserver") or texts[:2] == ["paddle", "pserver"]:
        yield line, "paddle pserver is not supported: train under mpiexec, which needs no server"
    elif texts[0] == "paddle" and texts[1].isidentifier() and not shell.has_subcommand(texts[1]):
        yield line, f"paddle {texts[1]} is not supported"
    if "-m" in texts and re.fullmatch(r"paddle(\.\w+)+", module := texts[texts.index("-m") + 1]):
        yield from ((line, problem) for problem in filter(None, [names.look_up(module)[1]]))
    trainer = next((n for n in range(len(words)) if _starts_training(texts[n : n + 2])), None)
    yield from _flag_problems(words[trainer:], trainer is not None, checker)


def _starts_training(pair: list[str]) -> bool:
    return pair == ["paddle", "train"] or pair[0] == "paddle_trainer"


def _text_problems(text: str, checker: settings.Flags) -> Iterator[Problem]:
    for words in _with_constants(list(_commands(text))):
        yield from _command_problems(words, checker)


def problems_in_calls(tree: ast.AST, checker: settings.Flags) -> Iterator[Problem]:
    """Of the commands that a Python file starts, where they are written out in the call."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name), args=[command, *_]):
                parts = getattr(command, "elts", [command]) if name in _STARTING else []
                texts = [str(p.value) if isinstance(p, ast.Constant) else "$1" for p in parts]
                for _, problem in _text_problems(" ".join(texts), checker):
                    yield node.lineno, problem


def problems(path: Path, checker: settings.Flags) -> Iterator[Problem]:
    text = shell.with_unix_lines(path.read_bytes()).decode("utf-8", "replace")
    if re.search(r"^[^#\n]*PADDLE_COMPAT_DEVICE=['\"]?cpu", text, re.M):
        checker = settings.Flags(needs_no_gpu=True)
    yield from _text_problems(_without_here_documents(text), checker)
    for line, called in shell.scripts_called(path):
        if shell.saved_on_windows(called.read_bytes()):
            yield line, f"{called.name} has Windows line ends (CRLF), so no script can call it"
