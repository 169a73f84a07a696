"""The rows of a table as numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from operator import itemgetter

import numpy as np

from paddle_compat.datasets.classes import ClassTable
from paddle_compat.datasets.csv_layout import Layout
from paddle_compat.datasets.csv_records import Record, is_number, parse_number, trimmed
from paddle_compat.datasets.dataset import Block, rows_per_block
from paddle_compat.datasets.text import quoted

_FLOAT32_MAX = float(np.finfo(np.float32).max)
_MAX_CLASS = 2**31 - 1
# A mark that may just as well separate thousands: 1,234 or 12.500.
_AMBIGUOUS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass
class Table:
    layout: Layout
    features: list[int]
    label: int | None
    classes: ClassTable
    regression: bool
    given_decimal: str | None

    def count(self) -> int:
        return sum(1 for _ in self.layout.rows())

    def blocks(self) -> Iterator[Block]:
        rows = map(self._full_row, self.layout.rows())
        while block := list(islice(rows, rows_per_block(self.layout.width))):
            values = self._parse_quickly(block)
            if values is None:
                values = np.array([[self._parse(row, at) for at in self.features] for row in block])
            yield values.astype(np.float32), self._labels(block)

    def decisions(self) -> dict[str, str]:
        used = {*self.features, self.label}
        ignored = [at for at in range(self.layout.margin, self.layout.width) if at not in used]
        decided = self.layout.decisions()
        decided["skipped"] += "".join(f"; {self._name_of(column)}" for column in ignored)
        return {**decided, "label in": "none" if self.label is None else self._name_of(self.label)}

    @cached_property
    def decimal(self) -> str:
        """The decimal mark, from the first number in the file that leaves no doubt."""
        if self.given_decimal is not None:
            return self.given_decimal
        usual = "," if self.layout.delimiter == ";" else "."
        columns = self.features if self.label is None else [*self.features, self.label]
        doubtful: tuple[int, str] | None = None
        for number, fields in map(self._full_row, self.layout.rows()):
            for field in map(fields.__getitem__, columns):
                if ("," in field or "." in field) and is_number(field := field.strip()):
                    if not _AMBIGUOUS.fullmatch(field):
                        return "," if parse_number(field, ".") is None else "."
                    if doubtful is None and usual not in field:
                        doubtful = number, field
        if doubtful is not None:
            raise self.layout.source.error(
                f"{quoted(doubtful[1])} is ambiguous: its mark may be a decimal point or separate "
                "thousands; pass decimal=',' or decimal='.'",
                doubtful[0],
            )
        return usual

    def _full_row(self, row: Record) -> Record:
        (number, fields), width = row, self.layout.width
        if len(fields) != width and not len(trimmed(fields)) <= width < len(fields):
            found = f"{len(trimmed(fields))} in {quoted(self.layout.delimiter.join(fields))}"
            raise self.layout.source.error(f"expected {width} fields, found {found}", number)
        return row

    def _parse_quickly(self, block: list[Record]) -> np.ndarray | None:
        """NumPy's parser, for plain numbers. None leaves anything else to `_parse`."""
        pick = itemgetter(*self.features, self.features[0])  # Twice, so that it gives a tuple.
        text = "\n".join(";".join(pick(fields)) for _, fields in block)
        if ("." in text or "," in text) and self.decimal == ",":
            if "." in text:
                return None
            text = text.replace(",", ".")
        try:
            numbers = np.loadtxt(text.split("\n"), delimiter=";", comments=None, ndmin=2)[:, :-1]
        except ValueError:
            return None
        fits = numbers.shape == (len(block), len(self.features))
        return numbers if fits and (abs(numbers) <= _FLOAT32_MAX).all() else None

    def _labels(self, block: list[Record]) -> np.ndarray | None:
        if self.label is None:
            return None
        labels = [self._parse_label(row, self.label) for row in block]
        return np.array(labels, np.float32)[:, None] if self.regression else np.array(labels, "i8")

    def _parse_label(self, row: Record, column: int) -> float:
        if self.classes.names is not None:
            if (number := self.classes.find(row[1][column].strip())) is None:
                raise self._error(row, column, self.classes.expected)
            return number
        value = self._parse(row, column)
        if not self.regression and (value % 1 or abs(value) > _MAX_CLASS):
            hint = "pass label= if the class is in another column, or regression=True"
            raise self._error(row, column, "a whole class number", hint)
        return value

    def _parse(self, row: Record, column: int) -> float:
        field = row[1][column].strip()
        if field.isdecimal() and len(field) < 30:
            return float(field)
        value = parse_number(field, self.decimal if "," in field or "." in field else ".")
        if value is None:
            raise self._error(row, column, "a number", self._hint(row, column, field))
        if abs(value) > _FLOAT32_MAX:
            raise self._error(row, column, "a number that fits float32")
        return value

    def _hint(self, row: Record, column: int, field: str) -> str:
        if is_number(field):
            return f"the decimal mark in this file is {self.decimal!r}"
        if not field or row[0] != self.layout.first_line:
            return ""
        below = [fields[column : column + 1] for _, fields in islice(self.layout.rows(), 1, 2)]
        if below and any(is_number(other.strip()) for other in below[0]):
            if self.layout.names is None:
                return "pass header=True if this line is a header"
            is_text = not any(is_number(other.strip()) for other in row[1])
            return "if this line is the header, start the title above it with '# '" * is_text
        if column == self.label:
            return "pass label_names=[...] for labels that are words"
        return "pass label= and label_names= if this text is the class, or else ignore=[...]"

    def _name_of(self, column: int) -> str:
        names = self.layout.names
        return f"field {column + 1}" + (f" ({quoted(names[column])})" if names else "")

    def _error(self, row: Record, column: int, expected: str, hint: str = "") -> ValueError:
        field = row[1][column].strip()
        found = (quoted(field) if field else "an empty field") + f" ({hint})" * bool(hint)
        problem = f"expected {expected} in {self._name_of(column)}, found {found}"
        return self.layout.source.error(problem, row[0])
