"""The records of a table in text, the numbers in them, and the delimiter between those."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import Any

from paddle_compat.datasets.source import Source
from paddle_compat.datasets.text import quoted

# The line on which a record starts, and its text. In quotes, that may have line breaks.
Record = tuple[int, str]

COMMENT = re.compile(r"# |#+$")  # A spreadsheet's #DIV/0! starts a row, not a comment.
_BLANK = re.compile(r"""[\s,;|"]*""")
_LABEL_NAMES = ("label", "labels", "class", "target", "digit", "category", "y")
_LONGEST_NUMBER = 400
# A label and a list of pixels, which would pass for other numbers: `5,0 12 200`, `5,0;12;200`.
_LABEL_AND_LIST = re.compile(r"\w+[,;|] *[-\d.]+( +[-\d.]+){2,}|\d+,0([\t;|]\d+){2,}")
_NUMBERS = {
    decimal: re.compile(
        rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{groups}' \xa0\u202f]\d{{3}})+)"
        rf"(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for decimal, groups in (".,", ",.")
}


def records(source: Source, lines: Iterator[tuple[int, str]], delimiter: str) -> Iterator[Record]:
    """Each line that is not blank, with the later ones that its quotes take in."""
    for number, text in lines:
        if _BLANK.fullmatch(text):
            continue
        if '"' in text and not COMMENT.match(text):
            parsed, kept = tee(chain([text], (line for _, line in lines)))
            try:
                next(parser := _parser(parsed, delimiter))
                taken = list(islice(kept, parser.line_num))
                if len(taken) > 1:  # A stray quote must not swallow the rows below it.
                    next(_parser(taken, delimiter, strict=True))
            except csv.Error as error:
                raise source.error(f"a quote is not closed ({error})", number) from None
            text = "\n".join(taken)
        yield number, text


def is_filler(line: str) -> bool:
    return bool(COMMENT.match(line) or _BLANK.fullmatch(line))


def split_fields(text: str, delimiter: str) -> list[str]:
    """The fields of a record, without quotes and without the blanks around them."""
    if '"' not in text and delimiter != " ":
        return [field.strip() for field in text.split(delimiter)]
    try:
        return [field.strip() for field in next(_parser([text], delimiter))]
    except csv.Error:  # A field is longer than the parser's limit.
        return [text]


def _parser(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    if delimiter == " ":  # It stands for any run of blanks.
        lines = (line.replace("\t", " ").strip() for line in lines)
    ended = (line + "\n" for line in lines)
    return csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=strict)


def trimmed(fields: list[str]) -> list[str]:
    """Without the empty fields that spreadsheets add at the end."""
    return fields[: max((at + 1 for at, field in enumerate(fields) if field), default=0)]


def parse_number(field: str, decimal: str) -> float | None:
    """The value of a field, or None if it is not a number with that decimal mark."""
    field = field.replace("\u2212", "-")
    if len(field) > _LONGEST_NUMBER or not _NUMBERS[decimal].fullmatch(field):
        return None
    try:
        return float(re.sub(rf"[^-+\deE{decimal}]", "", field).replace(",", "."))
    except ValueError:
        return None


def is_number(field: str) -> bool:
    return field.isdecimal() or any(parse_number(field, mark) is not None for mark in ".,")


def label_name_among(names: list[str]) -> str | None:
    lower = {name.lower() for name in names}
    lower -= {"y"} if "z" in lower else set()  # Beside "z", a "y" is a coordinate.
    return next((name for name in _LABEL_NAMES if name in lower), None)


def find_delimiter(source: Source, sample: list[Record]) -> str:
    """The one that fits a header with the label's name, or else that cuts out the most numbers."""
    texts = [text[:2000] for _, text in sample]
    tables = {one: [trimmed(split_fields(text, one)) for text in texts] for one in "\t;|, "}
    middle = len(sample) // 2  # Only the later lines count, because a title may hold anything.
    digits = {one: _count_digits(rows[middle:]) for one, rows in tables.items()}
    headed = [one for one, rows in tables.items() if digits[one] and _has_header(rows)]
    best = max("\t;|,", key=lambda one: (one in headed, digits[one]))
    if not digits[best]:
        return " " if digits[" "] else ","

    has_lists = all(_LABEL_AND_LIST.fullmatch(text.strip("\t ,;|")) for text in texts[middle:])
    if has_lists and not any(len(tables[one][-1]) > 2 for one in headed):
        raise source.error(
            f"the separator is ambiguous in {quoted(texts[middle])}; use one separator "
            "throughout, or pass delimiter= if the comma is a decimal mark",
            sample[middle][0],
        )
    rows, words = tables[best][middle:], list(chain(*tables[" "][middle:]))
    if best == "\t":  # Spaces count only in a label, a tab, and a list of numbers.
        spaces_fit = all(len(row) == 2 for row in rows) and all(map(is_number, words))
    else:  # In `9 126,5`, the comma is a decimal mark.
        spaces_fit = all(is_number(word) and word[-1] != best for word in words if best in word)
    return " " if spaces_fit and any(" " in field for field in chain(*rows)) else best


def _count_digits(rows: list[list[str]]) -> int:
    """In the fields that are numbers. A tab left inside a field betrays the wrong delimiter."""
    fields = chain(*(row for row in rows if len(row) > 1 and "\t" not in "".join(row)))
    return sum(map(str.isdecimal, "".join(filter(is_number, fields))))


def _has_header(rows: list[list[str]]) -> bool:
    headers = (row for row in rows if label_name_among(row) and not any(map(is_number, row)))
    return any(len(row) == len(rows[-1]) for row in headers)
