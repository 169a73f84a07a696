"""`str`, `repr`, `%`, `format` and the print statement, with Python 2's results."""

from __future__ import annotations

import collections
import contextlib
import functools
import re
import string
import sys
from typing import Any

from paddle_compat.python2.runtime import strings
from paddle_compat.python2.runtime.operators import scalar, sorted_list
from paddle_compat.python2.runtime.ordering import iterable, ordered

_FLOAT_DIGITS = ".12"
_HIGH_BYTE_ESCAPE = re.compile(r"\\udc(?=[89a-f][0-9a-f])")
_CONVERSION = re.compile(r"%(?:\(([^)]*)\))?([-+ #0]*[\d*]*(?:\.[\d*]*)?)[hlL]?(.)", re.DOTALL)
_SPEC_WITHOUT_PRECISION_OR_TYPE = re.compile(r"(.?[<>=^])?[-+ ]?\d*,?")


def _container_repr(value: Any, around: tuple[int, ...]) -> str | None:
    def listed(items: Any) -> str:
        return ", ".join(to_repr(item, (*around, id(value))) for item in items)

    method = type(value).__repr__
    if method is list.__repr__:
        return "[...]" if id(value) in around else f"[{listed(value)}]"
    if method is tuple.__repr__:
        return f"({listed(value)}{',' if len(value) == 1 else ''})"
    if method is set.__repr__ or method is frozenset.__repr__:
        return f"{'set' if isinstance(value, set) else 'frozenset'}([{listed(iterable(value))}])"
    if method is collections.OrderedDict.__repr__ and value and id(value) not in around:
        return f"{type(value).__name__}([{listed(value.items())}])"
    if method is collections.Counter.__repr__ and value and id(value) not in around:
        counts = sorted_list(ordered(value, value.items()), key=lambda item: item[1], reverse=True)
        entries = ", ".join(f"{listed([key])}: {listed([count])}" for key, count in counts)
        return f"{type(value).__name__}({{{entries}}})"
    if method is not dict.__repr__ and method is not collections.defaultdict.__repr__:
        return None
    if id(value) in around:
        return "{...}"
    pairs = [
        f"{listed([key])}: {listed([item])}" for key, item in ordered(value, dict.items(value))
    ]
    shown = "{" + ", ".join(pairs) + "}"
    if method is dict.__repr__:
        return shown
    return f"defaultdict({to_repr(value.default_factory)}, {shown})"


def to_repr(value: Any, _around: tuple[int, ...] = ()) -> str:
    if isinstance(value, str) and type(value).__repr__ is str.__repr__:
        return "u" + ascii(value) if strings.is_text(value) else repr(strings.to_bytes(value))[1:]
    if type(value) is bytes:
        return repr(value)[1:]
    if type(value) is int and not -(2**63) <= value < 2**63:
        return f"{value}L"
    if type(value) is type and value.__module__ in ("builtins", "numpy"):
        return repr(value).replace("<class", "<type")
    return _container_repr(value, _around) or _HIGH_BYTE_ESCAPE.sub(r"\\x", repr(value))


def to_string(value: Any) -> str:
    """What `print` and `%s` show."""
    kind = type(value)
    if kind is str or kind is int:
        return str(value)
    if kind is float:
        return format(value, _FLOAT_DIGITS)
    if isinstance(value, bytes | bytearray | memoryview):
        return strings.from_bytes(bytes(value))
    return to_repr(value) if kind.__str__ is object.__str__ else str(value)


def to_str(value: Any = "") -> str:
    return strings.to_byte_string(to_string(value))


def _promoted(result: str) -> str:
    """A `unicode` argument makes the whole result one."""
    if strings.has_high_bytes(result) and strings.is_text(result):
        with contextlib.suppress(UnicodeDecodeError):
            return strings.to_text(result)
    return result


@functools.lru_cache(maxsize=1024)
def _parse_template(template: str) -> tuple[str, str, tuple[str, ...]]:
    """The template in positional form, the kind of each value it takes, and their keys."""
    kinds: list[str] = []
    keys = []

    def simplify(match: re.Match[str]) -> str:
        key, options, kind = match.groups()
        if kind == "%":
            return "%%"
        kinds.extend("d" * options.count("*") + kind)
        if key is not None:
            keys.append(key)
        return f"%{options}{'s' if kind == 'r' else kind}"

    return _CONVERSION.sub(simplify, template), "".join(kinds), tuple(keys)


def _for_conversion(kind: str, value: Any) -> Any:
    if kind == "s":
        return to_string(value)
    if kind == "r":
        return to_repr(value)
    value = scalar(value)
    if kind == "c" and isinstance(value, int) and 0 <= value < 256:
        return strings.byte_chr(value)
    return int(value) if kind in "xXo" and isinstance(value, float) else value


def modulo(left: Any, right: Any) -> Any:
    if type(left) is not str:
        return left % right
    template, kinds, keys = _parse_template(left)
    if keys and hasattr(right, "keys"):
        values = tuple(right[key] for key in keys)
    else:
        values = right if isinstance(right, tuple) else (right,)
    if len(values) != len(kinds) or (keys and not hasattr(right, "keys")):
        return left % right  # mostly for the error
    return _promoted(template % tuple(map(_for_conversion, kinds, values)))


def modulo_in_place(left: Any, right: Any) -> Any:
    if type(left) is str:
        return modulo(left, right)
    left %= right
    return left


def format_value(value: Any, spec: str = "") -> str:
    is_float = isinstance(value, float) or getattr(type(value), "__name__", "") == "float32"
    if is_float and _SPEC_WITHOUT_PRECISION_OR_TYPE.fullmatch(spec):
        return format(float(value), spec + _FLOAT_DIGITS)
    if type(value).__format__ is object.__format__:
        return format(to_string(value), spec)
    return format(scalar(value) if spec else value, spec)


class _Formatter(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return format_value(value, format_spec)

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        if conversion in ("r", "s"):
            return to_repr(value) if conversion == "r" else to_string(value)
        return super().convert_field(value, conversion)


def format_method(template: str, /, *args: Any, **kwargs: Any) -> str:
    plain = all(type(value) in (str, int) for value in (*args, *kwargs.values()))
    if plain and "!r" not in template:
        return _promoted(template.format(*args, **kwargs))
    # Formatter does not number a field such as `{.name}` or `{[0]}` by itself.
    numbers = iter(range(len(template)))
    numbered = re.sub(
        r"\{\{|\{(?=[.\[:!}])",
        lambda brace: "{{" if brace[0] == "{{" else f"{{{next(numbers)}",
        template,
    )
    return _promoted(_Formatter().vformat(numbered, args, kwargs))


def _write(stream: Any, text: str, softspace: bool) -> None:
    if hasattr(stream, "errors") and stream.errors == "strict":  # from `codecs.open`, say
        text = strings.to_text(text, errors="replace")
    stream.write(text)
    with contextlib.suppress(AttributeError):
        stream.softspace = softspace


def print_item(stream: Any, value: Any) -> None:
    stream = sys.stdout if stream is None else stream
    if getattr(stream, "softspace", False):
        _write(stream, " ", softspace=False)
    text = to_string(value)
    ends_line = isinstance(value, str) and text[-1:].isspace() and text[-1] != " "
    _write(stream, text, softspace=not ends_line)


def print_newline(stream: Any) -> None:
    _write(sys.stdout if stream is None else stream, "\n", softspace=False)


def finish_line() -> None:
    """Ends what a `print` with a trailing comma left open, as Python 2 did at exit."""
    if getattr(sys.stdout, "softspace", False) and not getattr(sys.stdout, "closed", False):
        print_newline(None)


def print_function(*values: Any, **options: Any) -> None:
    print(*map(to_string, values), **options)
