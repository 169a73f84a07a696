"""The records of a table in text, the numbers in them, and the delimiter between those."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from paddle_compat.datasets.source import Source

# The line on which a record starts, and its fields.
Record = tuple[int, list[str]]

_LABEL_NAMES = ("label", "labels", "class", "target", "digit", "category", "y")
_LONGEST_NUMBER = 400
_COMMENT = re.compile(r"# |#+$")  # A spreadsheet's #DIV/0! starts a row, not a comment.
_BLANK = re.compile(r"""[\s,;|"]*""")
_NUMBERS = {
    decimal: re.compile(
        rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{groups}' \xa0\u202f]\d{{3}})+)"
        rf"(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for decimal, groups in (".,", ",.")
}


def records(
    source: Source, lines: Iterable[tuple[int, str]], delimiter: str, comments: bool = True
) -> Iterator[Record]:
    """Each record that is not blank. A comment is one field, which `is_comment` recognises."""
    taken: list[tuple[int, str]] = []  # The lines of the record that is being read.

    def feed() -> Iterator[str]:
        for number, line in lines:
            is_inside_quotes = bool(taken)
            taken.append((number, line))
            if is_inside_quotes:
                yield line + "\n"
            else:
                skip = is_filler(line) if comments else _BLANK.fullmatch(line)
                yield "" if skip else _tidy(line, delimiter) + "\n"

    try:
        for fields in _parser(feed(), delimiter):
            if len(taken) > 1:  # A stray quote must not swallow the rows below it.
                next(_parser((line + "\n" for _, line in taken), delimiter, strict=True))
            number, line = taken[0]
            taken.clear()
            if fields or _COMMENT.match(line):
                yield number, fields or [line]
    except csv.Error as error:
        problem = f"a quote is not closed, or a field is too long ({error})"
        raise source.error(problem, taken[0][0]) from None


def _parser(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _tidy(line: str, delimiter: str) -> str:
    """A space as the delimiter stands for any run of blanks."""
    return line.replace("\t", " ").strip() if delimiter == " " else line


def is_comment(fields: list[str]) -> bool:
    return len(fields) == 1 and _COMMENT.match(fields[0]) is not None


def is_filler(line: str) -> bool:
    return not line[:1].isalnum() and bool(_COMMENT.match(line) or _BLANK.fullmatch(line))


def trimmed(fields: list[str]) -> list[str]:
    """Without the blanks around each field, or the empty ones that spreadsheets add at the end."""
    fields = [field.strip() for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def split_lines(lines: Iterable[str], delimiter: str) -> list[list[str]]:
    """As much as can be split at a `delimiter` that may well be the wrong one."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(map(trimmed, _parser((_tidy(line, delimiter) for line in lines), delimiter)))
    return rows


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


def find_delimiter(lines: list[str]) -> str:
    """The one that cuts out the most digits as numbers. A space only where no other is left."""
    lines = [line[:2000] for line in lines]
    whole = {delimiter: split_lines(lines, delimiter) for delimiter in "\t;|, "}
    # The later rows, because a title may hold anything.
    tables = {delimiter: rows[len(rows) // 2 :] for delimiter, rows in whole.items()}

    def digits(delimiter: str) -> int:
        rows = [row for row in tables[delimiter] if len(row) > 1]
        fields = [field for row in rows if "\t" not in "".join(row) for field in row]
        # `9 126,5` is two numbers between spaces sooner than 9126 and 5 between commas.
        fields = [field for field in fields if delimiter != "," or " " not in field]
        return sum(len(re.findall(r"\d", field)) for field in fields if is_number(field))

    def has_header(delimiter: str) -> bool:
        rows = whole[delimiter]
        headers = (row for row in rows if label_name_among(row) and not any(map(is_number, row)))
        return digits(delimiter) > 0 and any(len(row) == len(rows[-1]) for row in headers)

    best = max("\t;|,", key=lambda delimiter: (has_header(delimiter), digits(delimiter)))
    if not digits(best):
        return " " if digits(" ") else ","
    # A label and its pixels, though `170 180 190` would pass for one number.
    if all(len(row) == 2 and re.fullmatch(r"\d+( \d+){2,}", row[1]) for row in tables[best]):
        return " "
    words = [field for row in tables[" "] for field in row if not is_number(field)]
    is_table = any(best in word for word in words)
    if best == "\t":
        is_table = bool(words) or all(len(row) > 2 for row in tables[best])  # as with "Room 12"
    return best if is_table or digits(best) >= digits(" ") else " "
