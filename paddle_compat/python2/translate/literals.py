"""Python 2's string and number literals, written again for Python 3."""

from __future__ import annotations

import re
import unicodedata

from paddle_compat.python2.runtime.strings import byte_chr, from_bytes

_SIMPLE_ESCAPES = dict(zip("\n\\'\"abfnrtv", ["", *"\\'\"\a\b\f\n\r\t\v"], strict=True))
_BYTE_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|[0-7]{1,3}|.)", re.DOTALL)
_TEXT_ESCAPE = re.compile(
    r"\\(x[0-9a-fA-F]{2}|[0-7]{1,3}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|N\{[^}]*\}|.)", re.DOTALL
)
_RAW_TEXT_ESCAPE = re.compile(r"\\\\|\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})")
_NON_ASCII = re.compile(r"[^\0-\x7f]+")
_SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


def _unescape(match: re.Match[str], is_unicode: bool) -> str:
    escape = match[1]
    if escape is None:
        return match[0]
    if escape[0] in "01234567":
        code = int(escape, 8)
    elif len(escape) == 1:
        if escape in ("xuUN" if is_unicode else "x"):
            raise ValueError(f"invalid \\{escape} escape")
        return _SIMPLE_ESCAPES.get(escape, match[0])
    elif escape[0] == "N":
        return unicodedata.lookup(escape[2:-1])
    else:
        code = int(escape[1:], 16)
    return chr(code) if is_unicode else byte_chr(code & 0xFF)


def _join_pair(pair: re.Match[str]) -> str:
    return pair[0].encode("utf-16", "surrogatepass").decode("utf-16")


def string_literal(token: str, encoding: str, unicode_literals: bool) -> str:
    """An ASCII literal with the value of `token`, on as many lines."""
    quoted = token.lstrip("bBuUrR")
    prefix = token[: -len(quoted)].lower()
    quote_length = 3 if quoted[:3] in ('"""', "'''") else 1
    body = quoted[quote_length:-quote_length]
    if "u" in prefix or (unicode_literals and "b" not in prefix):
        escapes = _RAW_TEXT_ESCAPE if "r" in prefix else _TEXT_ESCAPE
        value = escapes.sub(lambda match: _unescape(match, is_unicode=True), body)
        value = _SURROGATE_PAIR.sub(_join_pair, value)
    else:
        value = _NON_ASCII.sub(
            lambda run: from_bytes(run[0].encode(encoding, "surrogateescape")).replace(
                "\\",
                "\\" if "r" in prefix else "\\\\",  # the second byte of a GBK character
            ),
            body,
        )
        if "r" not in prefix:
            value = _BYTE_ESCAPE.sub(lambda match: _unescape(match, is_unicode=False), value)
    literal = ascii(value)
    kind = "u" if "u" in prefix else ""
    # The space keeps two literals that touch from reading as a triple quote.
    return kind + literal[:-1] + "\\\n" * token.count("\n") + literal[-1] + " "


def number_literal(token: str) -> str:
    digits = token.rstrip("lL")
    return "0o" + digits if re.fullmatch("0[0-7]+", digits) else digits
