"""Working out how a table of numbers was saved: its titles, its header and its width."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from statistics import mode

from paddle_compat.base.text import Decoder
from paddle_compat.datasets.csv_records import (
    COMMENT,
    Record,
    find_delimiter,
    is_filler,
    is_number,
    label_name_among,
    records,
    split_fields,
    trimmed,
)
from paddle_compat.datasets.source import Source
from paddle_compat.datasets.text import numbered_lines, quoted

_SAMPLE_ROWS = 50
_SAMPLE_CHARACTERS = 1 << 16
_MISSING = re.compile(r"NA|N/A|n/a|NaN|nan|NULL|null|None|\?|-+|#[\w/]+[!?]|#N/A|-?inf")
_UNNAMED = re.compile(r"|Unnamed: 0(\.\d+)*")
# From these widths on, a line 0,1,2,... gets a warning; and is the header that pandas writes.
_NUMBERED_DOUBT, _NUMBERED_HEADER = 5, 64


@dataclass
class Layout:
    source: Source
    decoder: Decoder
    delimiter: str
    titles: list[Record]
    first_line: int
    width: int
    names: list[str] | None
    margin: int  # Columns that hold no data: an empty margin, or pandas's row numbers.

    def rows(self) -> Iterator[Record]:
        lines = numbered_lines(self.source, self.decoder)
        for number, text in records(self.source, lines, self.delimiter):
            if text[0] == "#" and COMMENT.match(text):
                cells = text.split(self.delimiter)
                is_prose = self.delimiter == " " and number < self.first_line
                if len(cells) == self.width and any(map(is_number, cells)) and not is_prose:
                    self.source.warn("left out as a comment, though it looks like a row", number)
            elif number >= self.first_line:
                yield number, text

    def fields(self, row: Record) -> list[str]:
        fields = split_fields(row[1], self.delimiter)
        if len(fields) < self.width or any(fields[self.width :]):
            found = f"{len(trimmed(fields))} in {quoted(row[1])}"
            raise self.source.error(f"expected {self.width} fields, found {found}", row[0])
        return fields


def find_layout(
    source: Source,
    decoder: Decoder,
    delimiter: str | None,
    header: bool | None,
    classes: Container[str],
) -> Layout:
    delimiter = delimiter or find_delimiter(source, _sample(numbered_lines(source, decoder))[0])
    sample, comment = _sample(records(source, numbered_lines(source, decoder), delimiter))
    start, width = _find_top(source, sample, delimiter, classes)
    titles, rows = sample[:start], [trimmed(split_fields(text, delimiter)) for _, text in sample]
    names = None
    if header or (header is None and _is_header(source, sample[start][0], rows[start:], classes)):
        names, start = rows[start], start + 1
        if start == len(rows):
            raise source.error("found no rows of numbers below the header")
    elif header is None:  # np.savetxt writes a header as a comment.
        written = trimmed(split_fields(comment.lstrip("# "), delimiter))
        names = written if len(written) == width and _is_names(written) else None
    leading = (takewhile(_UNNAMED.fullmatch, row) for row in ([names] if names else rows[start:]))
    margin = min(len(list(blanks)) for blanks in leading)
    width = len(names) if names else width
    return Layout(source, decoder, delimiter, titles, sample[start][0], width, names, margin)


def _sample(all_records: Iterable[Record]) -> tuple[list[Record], str]:
    """The records to judge the layout by, and the last comment above them."""
    sample, comment, characters = list[Record](), "", 0
    for number, text in all_records:
        if not is_filler(text):
            sample.append((number, text))
            characters += len(text)
        elif not sample:
            comment = text
        if len(sample) == _SAMPLE_ROWS or (characters > _SAMPLE_CHARACTERS and len(sample) > 5):
            break
    return sample, comment


def _find_top(
    source: Source, sample: list[Record], delimiter: str, classes: Container[str]
) -> tuple[int, int]:
    """The number of titles, and the table's width. Only the shape of a line makes it a title."""
    padded = [split_fields(text, delimiter) for _, text in sample]
    numeric = [row for row in padded if any(map(is_number, row))]
    if not numeric:
        first = f"; line {sample[0][0]} is {quoted(sample[0][1])}" if sample else ""
        raise source.error(f"found no rows of numbers{first}")
    # The usual number of fields, and how many of those are ever filled. Later rows win a tie.
    most = mode(map(len, reversed(numeric)))
    width = max(len(trimmed(row)) for row in numeric if len(row) == most)

    rows = list(map(trimmed, padded))
    start = next(at for at, row in enumerate(rows) if width <= len(row) <= most)
    while start + 1 < len(rows) and _is_wide_title(rows[start], rows[start + 1]):
        start += 1
    has_names = _is_names(rows[start]) or label_name_among(rows[start]) is not None
    start = next((at for at in range(start) if _is_damaged(rows[at], has_names, classes)), start)
    for (number, text), row in zip(sample[:start], padded, strict=False):
        if has_names:  # It may be the true header, above a bad row.
            is_plain = " " in text and label_name_among(rows[start])
            in_doubt = width <= len(trimmed(row)) <= most and not is_plain
        else:  # It may be a bad row.
            in_doubt = any(map(is_number, row)) or (len(row) > 1 and delimiter != " ")
        if in_doubt:
            source.warn(f"left out {quoted(text)} as a title", number)
    return start, width


def _is_names(row: list[str]) -> bool:
    """Text throughout, and not a row of missing values."""
    missing = len(list(filter(_MISSING.fullmatch, row)))
    return not any(map(is_number, row)) and 2 * missing < len(row) + (len(row) == 2)


def _is_wide_title(row: list[str], below: list[str]) -> bool:
    """Text as wide as the table is its header, unless the next line has the better claim."""
    if 2 * sum(map(is_number, row)) >= len(row) or label_name_among(row):
        return False
    is_prose = " " in "".join(row) and " " not in "".join(below)
    is_header = len(set(below)) == len(row) and _is_names(below)
    return is_header and (is_prose or label_name_among(below) is not None)


def _is_damaged(row: list[str], above_header: bool, classes: Container[str]) -> bool:
    """Whether a line of the wrong width is a row or the header all the same, and not a title."""
    first, *others = [field for field in row if field] or [""]
    if above_header:
        return bool(others) and all(map(is_number, [first, *others]))
    is_row = is_number(first) or first in classes or _MISSING.fullmatch(first)
    return bool(is_row or (others and label_name_among(row)))


def _is_header(source: Source, line: int, rows: list[list[str]], classes: Container[str]) -> bool:
    row, below = rows[0], rows[1] if len(rows) > 1 else []
    name = label_name_among([field for field in row if field not in classes])
    if _is_names(row):
        return name is not None or not any(field in classes for field in row)
    if name is not None:  # Among numbers. A "y" above an "n" is a cell like any other.
        under = [cell for field, cell in zip(row, below, strict=False) if field.lower() == name]
        return any(is_number(cell) or cell in classes for cell in under)
    # pandas numbers the columns that have no names, and may number the rows too.
    numbers = [field for field in row if field]
    if numbers != [str(index) for index in range(len(numbers))] or not below:
        return False
    if not row[0] and below[0]:
        return True
    if len(numbers) < _NUMBERED_DOUBT or str(len(numbers)) in below[:2]:
        return False
    is_header = len(numbers) >= _NUMBERED_HEADER
    kind = "the header" if is_header else "a row"
    source.warn(f"0,1,2,... was read as {kind}; header=True or header=False settles it", line)
    return is_header
