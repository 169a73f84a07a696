"""Working out how a table of numbers was saved: its delimiter, header and decimal mark."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from paddle_compat.datasets.source import Source
from paddle_compat.datasets.text import as_typed, numbered_lines, quoted

LABEL_NAMES = ("label", "labels", "class", "target", "digit", "category", "y")
_DELIMITERS = ("\t", ";", "|", ",", " ")
_LONGEST_NUMBER = 400
_SAMPLE_LINES = 50
_SAMPLE_CHARACTERS = 1 << 16
_BLANK = re.compile(r"""[\s,;|"]*""")
_COMMENT = re.compile(r"# |#+$")  # A spreadsheet's #DIV/0! starts a row, not a comment.
_NUMBER_LIKE = re.compile(r"[-+\u2212]?[.,]?\d(?:[.,' \xa0\u202f]?\d)*[.]?(?:[eE][-+]?\d+)?")
# A mark that may just as well separate thousands: 1,234 or 12.500.
_AMBIGUOUS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBERS = {
    decimal: re.compile(
        rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{groups}' \xa0\u202f]\d{{3}})+)"
        rf"(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for decimal, groups in (".,", ",.")
}


def quoted_fields(line: str, delimiter: str) -> list[str]:
    """The fields of a line, which may be in quotes. A space stands for any run of blanks."""
    if '"' not in line:
        return line.split(None if delimiter == " " else delimiter)
    try:
        return next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # a quote that is never closed
        return [line]


def split_fields(line: str, delimiter: str) -> list[str]:
    """The fields of a line, without the empty ones that spreadsheets add at the end."""
    fields = [field.strip() for field in quoted_fields(line, delimiter)]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def parse_number(field: str, decimal: str) -> float | None:
    """The value of a field, or None if it is not a number with that decimal mark."""
    field = field.replace("\u2212", "-")
    if len(field) > _LONGEST_NUMBER or not _NUMBERS[decimal].fullmatch(field):
        return None
    digits = re.sub(rf"[^-+\deE{decimal}]", "", field)
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        return None


def _count_numbers(fields: Iterable[str]) -> int:
    return sum(
        len(field) <= _LONGEST_NUMBER and bool(_NUMBER_LIKE.fullmatch(field)) for field in fields
    )


@dataclass
class Layout:
    source: Source
    delimiter: str
    first_line: int
    width: int
    names: list[str] | None
    # Columns that hold no data: a margin, or the row numbers that pandas writes.
    margin: int
    given_decimal: str | None

    def rows(self) -> Iterator[tuple[int, str]]:
        for number, line in numbered_lines(self.source):
            if number >= self.first_line and not is_filler(line):
                yield number, line

    @cached_property
    def decimal(self) -> str:
        """The decimal mark, from the first number in the file that leaves no doubt."""
        if self.given_decimal is not None:
            return self.given_decimal
        usual = "," if self.delimiter == ";" else "."
        doubtful: tuple[int, str] | None = None
        for number, line in self.rows():
            if self.delimiter == "," and '"' not in line and "." not in line:
                continue
            for field in split_fields(line, self.delimiter):
                if not (("," in field or "." in field) and _count_numbers([field])):
                    continue
                if not _AMBIGUOUS.fullmatch(field):
                    return "," if parse_number(field, ".") is None else "."
                if doubtful is None and usual not in field:
                    doubtful = number, field
        if doubtful is not None:
            raise self.source.error(
                f"{quoted(doubtful[1])} is ambiguous: its mark may be a decimal point or separate "
                "thousands; pass decimal=',' or decimal='.'",
                doubtful[0],
            )
        return usual


def find_layout(
    source: Source, delimiter: str | None, decimal: str | None, header: bool | None
) -> Layout:
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"delimiter must be one character, and not a quote: got {delimiter!r}")
    lines, comment = _first_lines(source)
    delimiter = delimiter or _find_delimiter([line for _, line in lines])
    rows = [(number, split_fields(line, delimiter)) for number, line in lines]
    numeric = [fields for _, fields in rows if _is_data(fields)]
    # Ids and the names of classes can outnumber the numbers.
    numeric = numeric or [fields for _, fields in rows if _count_numbers(fields)]
    if not numeric:
        first = f"; line {lines[0][0]} is {quoted(lines[0][1])}" if lines else ""
        raise source.error(f"found no rows of numbers{first}")
    width = Counter(map(len, numeric)).most_common(1)[0][0]

    start = _find_labelled_header(rows)
    if start is None:
        start = _count_titles(rows, width)
    names = None
    if header or (header is None and _is_header(rows[start][1], rows[start + 1 :])):
        names = rows[start][1]
        start += 1
        if start == len(rows):
            raise source.error("found no rows of numbers below the header")
    elif header is None and comment:
        names = split_fields(comment.lstrip("# "), delimiter)  # As np.savetxt writes a header.
        if len(names) != width or _is_data(names):
            names = None

    if names is None:
        margin = min(_count_leading_blanks(fields) for fields in numeric)
    else:
        names = [as_typed(name) for name in names]
        margin = _count_leading_blanks(["" if name == "Unnamed: 0" else name for name in names])
        width = len(names)
    return Layout(source, delimiter, rows[start][0], width, names, margin, decimal)


def is_filler(line: str) -> bool:
    return bool(_COMMENT.match(line) or _BLANK.fullmatch(line))


def _first_lines(source: Source) -> tuple[list[tuple[int, str]], str | None]:
    """The lines to judge the layout by, and the last comment above them."""
    lines: list[tuple[int, str]] = []
    comment = None
    characters = 0
    for number, line in numbered_lines(source):
        if not is_filler(line):
            lines.append((number, line))
            characters += len(line)
        elif line.startswith("#") and not lines:
            comment = line
        if len(lines) == _SAMPLE_LINES or (characters > _SAMPLE_CHARACTERS and len(lines) > 5):
            break
    return lines, comment


def _find_delimiter(lines: list[str]) -> str:
    def numbers_found(delimiter: str) -> int:
        rows = (split_fields(line[:2000], delimiter) for line in lines)
        fields = (field for row in rows if len(row) > 1 for field in row)
        return _count_numbers(field for field in fields if " " not in field)

    best = max(_DELIMITERS, key=numbers_found)
    return best if numbers_found(best) else ","


def _is_data(fields: list[str]) -> bool:
    """At least half numbers, so that a row with a typing error is not mistaken for a title."""
    filled = [field for field in fields[:1000] if field]
    return bool(filled) and 2 * _count_numbers(filled) >= len(filled)


def _find_labelled_header(rows: list[tuple[int, list[str]]]) -> int | None:
    """A line that names the label, above every row of its width, whatever text is around it."""
    found = None
    for index, (_, fields) in enumerate(rows):
        if found is not None and _is_data(fields):
            return found if len(fields) == len(rows[found][1]) else None
        if _names_label(fields) and not _count_numbers(fields):
            if any(len(above) == len(fields) and _is_data(above) for _, above in rows[:index]):
                return None
            found = index
    return None


def _count_titles(rows: list[tuple[int, list[str]]], width: int) -> int:
    """How many lines stand above the header, or above the data if there is no header."""
    for index, (_, fields) in enumerate(rows):
        filled = [field for field in fields if field]
        if len(fields) == width:
            # Of two lines of text in a row, the first is a title.
            next_is_names = index + 1 < len(rows) and _are_names(rows[index + 1][1], width)
            if _is_data(fields) or not next_is_names:
                return index
        elif _is_data(fields) and _count_numbers(filled[:1]):
            return index  # A row of the wrong length, to be reported as such.
        elif _names_label(fields) and not any(_are_names(row, width) for _, row in rows):
            return index  # So is a header of the wrong length.
    return 0


def _are_names(fields: list[str], width: int) -> bool:
    return len(fields) == width and not _count_numbers(fields)


def _names_label(fields: list[str]) -> bool:
    return len(fields) > 1 and any(field.lower() in LABEL_NAMES for field in fields)


def _is_header(fields: list[str], later_rows: list[tuple[int, list[str]]]) -> bool:
    if not _count_numbers(fields) or _names_label(fields):
        return True
    # pandas numbers the columns that have no names. No wide row of data counts up by chance.
    numbered = [field for field in fields if field]
    counts_up = numbered == [str(index) for index in range(len(numbered))]
    goes_on = bool(later_rows) and str(len(numbered)) in later_rows[0][1][:2]
    has_index = not fields[0] and bool(later_rows) and bool(later_rows[0][1][0])
    return counts_up and (has_index or (len(numbered) >= 64 and not goes_on))


def _count_leading_blanks(fields: list[str]) -> int:
    return next((index for index, field in enumerate(fields) if field), 0)
