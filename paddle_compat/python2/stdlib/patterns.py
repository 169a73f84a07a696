"""`re`, with Python 2's classes of characters and its treatment of empty matches."""

from __future__ import annotations

import functools
import re
import warnings
from typing import Any

from paddle_compat.python2.adapting import adapts
from paddle_compat.python2.runtime import strings
from paddle_compat.python2.stdlib.wrapping import Function, Names

_ESCAPE_OR_FLAGS = re.compile(r"\\(x[89a-fA-F][0-9a-fA-F]|[23][0-7]{2}|.)|\(\?([iLmsux]+)\)", re.S)
_FLAGS = {"i": re.I, "L": 0, "m": re.M, "s": re.S, "u": re.U, "x": re.X}
_PATTERN_LETTERS = "abfnrtvxABdDsSwWZ"
_REPLACEMENT_ESCAPE = re.compile(r"\\(.)", re.S)


def _modernized(pattern: str, flags: int) -> tuple[str, int]:
    is_bytes = not strings.is_text(pattern)

    def rewrite(match: re.Match[str]) -> str:
        nonlocal flags
        escape, letters = match.groups()
        if letters:  # they could stand anywhere
            for letter in letters:
                flags |= _FLAGS[letter]
            return ""
        if len(escape) == 3 and is_bytes:
            return strings.byte_chr(int(escape[1:], 16) if escape[0] == "x" else int(escape, 8))
        is_unknown = len(escape) == 1 and escape.isalpha() and escape not in _PATTERN_LETTERS
        return escape if is_unknown else match[0]

    pattern = _ESCAPE_OR_FLAGS.sub(rewrite, pattern)
    return pattern, (flags if flags & re.U else flags | re.A) & ~re.L


def _replacement(template: Any) -> Any:
    if not isinstance(template, str) or "\\" not in template:
        return template
    return _REPLACEMENT_ESCAPE.sub(
        lambda m: "\\" + m[0] if m[1].isalpha() and m[1] not in "abfgnrtv" else m[0], template
    )


class Pattern:
    def __init__(self, pattern: str, flags: int) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # about `[[`
            self._compiled = compiled = re.compile(*_modernized(pattern, flags))
        self.pattern, self.flags = pattern, flags
        for name in ("match", "search", "findall", "finditer", "groups", "groupindex"):
            setattr(self, name, getattr(compiled, name))
        # A guess that errs only towards the slower path: what can be empty has one of these.
        self._may_be_empty = not pattern or re.search(r"[*?|^${]|\\[bBAZ]", pattern) is not None

    def split(self, string: str, maxsplit: int = 0) -> list[Any]:
        if not self._may_be_empty:
            return self._compiled.split(string, maxsplit)
        parts: list[Any] = []
        start = splits = 0
        for match in self._compiled.finditer(string):
            if match[0] and (not maxsplit or splits < maxsplit):
                parts += [string[start : match.start()], *match.groups()]
                start, splits = match.end(), splits + 1
        return [*parts, string[start:]]

    def subn(self, repl: Any, string: str, count: int = 0) -> tuple[str, int]:
        repl = _replacement(repl)
        if not self._may_be_empty:
            return self._compiled.subn(repl, string, count)
        end, done = -1, 0

        def replace(match: re.Match[str]) -> Any:
            nonlocal end, done
            if (not match[0] and match.start() == end) or 0 < count <= done:
                return match[0]
            end, done = match.end(), done + 1
            if callable(repl):
                return repl(match)
            return match.expand(repl) if "\\" in repl else repl

        return self._compiled.sub(replace, string), done

    def sub(self, repl: Any, string: str, count: int = 0) -> str:
        return self.subn(repl, string, count)[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Pattern, (self.pattern, self.flags)


@functools.lru_cache(maxsize=512)
def _compile(pattern: Any, flags: int = 0) -> Any:
    return Pattern(pattern, flags) if isinstance(pattern, str) else pattern


def _searching(name: str) -> Function:
    return lambda pattern, string, flags=0: getattr(_compile(pattern, flags), name)(string)


def _replacing(name: str) -> Function:
    def call(pattern: Any, repl: Any, string: str, count: int = 0, flags: int = 0) -> Any:
        return getattr(_compile(pattern, flags), name)(repl, string, count)

    return call


def _split(pattern: Any, string: str, maxsplit: int = 0, flags: int = 0) -> Any:
    return _compile(pattern, flags).split(string, maxsplit)


@adapts("re")
def adapt_re(module: Any) -> Names:
    names = {name: _searching(name) for name in ("match", "search", "findall", "finditer")}
    return dict(
        names, compile=_compile, split=_split, sub=_replacing("sub"), subn=_replacing("subn")
    )
