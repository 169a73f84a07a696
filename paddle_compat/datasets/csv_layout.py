"""Working out how a table of numbers was saved: its delimiter, its titles and its header."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import takewhile

from paddle_compat.base.text import Decoder
from paddle_compat.datasets.csv_records import (
    Record,
    find_delimiter,
    is_comment,
    is_filler,
    is_number,
    label_name_among,
    records,
    split_lines,
    trimmed,
)
from paddle_compat.datasets.source import Source
from paddle_compat.datasets.text import numbered_lines, quoted

_SAMPLE_ROWS = 50
_SAMPLE_CHARACTERS = 1 << 16
_MISSING = re.compile(r"NA|N/A|n/a|NaN|nan|NULL|null|None|\?|-+|#[\w/]+[!?]|#N/A|-?inf")
# From these widths on, a line 0,1,2,... gets a warning; and is the header that pandas writes.
_NUMBERED_DOUBT, _NUMBERED_HEADER = 5, 64


@dataclass
class Layout:
    source: Source
    decoder: Decoder
    delimiter: str
    titles: list[int]  # The lines above the table.
    first_line: int
    width: int
    names: list[str] | None
    margin: int  # Columns that hold no data: an empty margin, or pandas's row numbers.

    def rows(self) -> Iterator[Record]:
        lines = numbered_lines(self.source, self.decoder)
        for number, fields in records(self.source, lines, self.delimiter):
            if is_comment(fields):
                cells = fields[0].split(self.delimiter)
                is_prose = self.delimiter == " " and number < self.first_line
                if len(cells) == self.width and any(map(is_number, cells)) and not is_prose:
                    self.source.warn("left out as a comment, though it looks like a row", number)
            elif number >= self.first_line:
                yield number, fields

    def decisions(self) -> dict[str, str]:
        titles = ", ".join(map(str, self.titles))
        skipped = [f"the title on line {titles}"] * bool(titles)
        skipped += [f"{self.margin} column without a name on the left"] * bool(self.margin)
        return {
            "encoding": (self.decoder.encoding or "ascii").replace("_", "-"),
            "separator": repr(self.delimiter),
            "header": ", ".join(self.names[:8]) + ", ..." * (self.width > 8)
            if self.names
            else "none",
            "skipped": "; ".join([*skipped, "any blank lines and comments"]),
        }


def find_layout(
    source: Source,
    decoder: Decoder,
    delimiter: str | None,
    header: bool | None,
    classes: Container[str] = (),
) -> Layout:
    """Only the shape of a line makes it a title. One that could be a row is read, or refused."""
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"delimiter must be one character, and not a quote: got {delimiter!r}")
    if delimiter is None:
        lines = ((n, [line]) for n, line in numbered_lines(source, decoder) if not is_filler(line))
        delimiter = find_delimiter([line for _, (line,) in _sample(lines)[1]])
    comment, sample = _sample(records(source, numbered_lines(source, decoder), delimiter))
    rows = [trimmed(fields) for _, fields in sample]
    numeric = [index for index, row in enumerate(rows) if any(map(is_number, row))]
    if not numeric:
        first = f"; line {sample[0][0]} is {quoted(delimiter.join(rows[0]))}" if rows else ""
        raise source.error(f"found no rows of numbers{first}")
    # The usual number of fields, and how many of those are ever filled. Later rows win a tie.
    padded = Counter(len(sample[index][1]) for index in reversed(numeric)).most_common(1)[0][0]
    width = max(len(rows[index]) for index in numeric if len(sample[index][1]) == padded)

    start = next(at for at, row in enumerate(rows) if width <= len(row) <= padded)
    while start + 1 < len(rows) and _is_wide_title(sample[start][1], sample[start + 1][1], width):
        start += 1
    guess_header = header is None
    if header is None:
        header = _is_header(source, sample[start][0], rows[start:], classes)
    if (damaged := _count_titles(source, sample[:start], header, classes)) < start:
        start = damaged
        if guess_header:
            header = _is_header(source, sample[start][0], rows[start:], classes)
    titles = [number for number, _ in sample[:start]]

    names = rows[start] if header else None
    if header and (start := start + 1) == len(rows):
        raise source.error("found no rows of numbers below the header")
    if names is None and guess_header and comment:  # As np.savetxt writes a header.
        written = split_lines([comment.lstrip("# ")], delimiter)
        names = next((row for row in written if len(row) == width and _is_names(row)), None)
    margin = min(map(_count_leading_blanks, [names] if names else rows[start:]))
    width = len(names) if names else width
    return Layout(source, decoder, delimiter, titles, sample[start][0], width, names, margin)


def _sample(all_records: Iterator[Record]) -> tuple[str | None, list[Record]]:
    """The last comment above the first record, and the records to judge the layout by."""
    comment, sample, characters = None, list[Record](), 0
    for number, fields in all_records:
        if is_comment(fields):
            comment = comment if sample else fields[0]
        else:
            sample.append((number, fields))
            characters += sum(map(len, fields)) + len(fields)
        if len(sample) == _SAMPLE_ROWS or (characters > _SAMPLE_CHARACTERS and len(sample) > 5):
            break
    return comment, sample


def _is_names(fields: list[str]) -> bool:
    """Text throughout, and not a row of missing values."""
    missing = sum(_MISSING.fullmatch(field) is not None for field in fields)
    return not any(map(is_number, fields)) and 2 * missing < len(fields) + (len(fields) == 2)


def _is_wide_title(fields: list[str], below: list[str], width: int) -> bool:
    """Text as wide as the table is its header, unless the next line has the better claim."""
    row, names = trimmed(fields), trimmed(below)
    if not (len(set(names)) == width == len(names) and _is_names(names)):
        return False
    is_text = 2 * sum(map(is_number, row)) < len(row) and not label_name_among(row)
    is_prose = any(" " in field for field in row) and not any(" " in name for name in names)
    return is_text and (is_prose or bool(label_name_among(names))) and names != row


def _is_header(source: Source, line: int, rows: list[list[str]], classes: Container[str]) -> bool:
    fields, below = rows[0], rows[1] if len(rows) > 1 else []
    name = label_name_among([field for field in fields if field not in classes])
    if name is None and any(field in classes for field in fields):
        return False
    if _is_names(fields):
        return True
    if name is not None:  # Among numbers. A "y" above an "n" is a cell like any other.
        under = [cell for field, cell in zip(fields, below, strict=False) if field.lower() == name]
        return name == "label" or any(is_number(cell) or cell in classes for cell in under)
    numbers = [field for field in fields if field]
    if numbers != [str(index) for index in range(len(numbers))] or not below:
        return False
    if not fields[0] and below[0]:
        return True  # pandas numbers the columns that have no names, and the rows too.
    if len(numbers) < _NUMBERED_DOUBT or str(len(numbers)) in below[:2]:
        return False
    is_header = len(numbers) >= _NUMBERED_HEADER
    kind = "the header" if is_header else "a row"
    source.warn(
        f"0,1,2,... was read as {kind}; pass header=True or header=False to settle it", line
    )
    return is_header


def _count_titles(
    source: Source, above: list[Record], has_header: bool, classes: Container[str]
) -> int:
    """How many of the lines above the first of the right width cannot be damaged rows."""
    for index, (number, fields) in enumerate(above):
        filled = [field for field in trimmed(fields) if field] or [""]
        if has_header:
            if len(filled) > 1 and all(map(is_number, filled)):
                return index
        elif is_number(filled[0]) or filled[0] in classes or _MISSING.fullmatch(filled[0]):
            return index
        elif len(filled) > 1 and label_name_among(filled):
            return index  # A header of the wrong length, to be reported as such.
        elif any(map(is_number, filled)):
            source.warn(f"left out {quoted(' '.join(filled))} as a title", number)
    return len(above)


def _count_leading_blanks(fields: list[str]) -> int:
    return len(list(takewhile(re.compile(r"|Unnamed: 0(\.\d+)*").fullmatch, fields)))
