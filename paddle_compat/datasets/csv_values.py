"""The rows of a table as numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from paddle_compat.datasets.classes import ClassTable
from paddle_compat.datasets.csv_layout import Layout
from paddle_compat.datasets.csv_records import Record, is_number, parse_number, split_fields
from paddle_compat.datasets.dataset import Block, rows_per_block
from paddle_compat.datasets.text import quoted

_MAX_VALUE = float(np.finfo(np.float32).max)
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
        rows = self.layout.rows()
        while block := list(islice(rows, rows_per_block(self.layout.width))):
            numbers = self._parse_quickly([text for _, text in block])
            if numbers is None:
                numbers = np.array(list(map(self._parse_row, block)))
            values = numbers.take(self.features, axis=1).astype(np.float32)
            if self.label is None:
                yield values, None
            elif self.regression:
                yield values, numbers[:, [self.label]].astype(np.float32)
            else:
                yield values, numbers[:, self.label].astype(np.int64)

    def decisions(self) -> dict[str, str]:
        layout, names = self.layout, self.layout.names or ["none"]
        skipped = [f"the title on line {number}" for number, _ in layout.titles]
        skipped += ["any blank lines and comments", *map(self._name_of, self._unused)]
        return {
            "encoding": layout.decoder.description,
            "separator": repr(layout.delimiter),
            "header": ", ".join(names[:8]) + ", ..." * (len(names) > 8),
            "skipped": "; ".join(skipped),
            "label in": "none" if self.label is None else self._name_of(self.label),
        }

    @cached_property
    def _unused(self) -> list[int]:
        return sorted(set(range(self.layout.width)).difference(self.features, [self.label]))

    @cached_property
    def decimal(self) -> str:
        """The decimal mark, from the first number in the file that leaves no doubt."""
        if self.given_decimal is not None:
            return self.given_decimal
        usual = "," if self.layout.delimiter == ";" else "."
        columns = self.features if self.label is None else [*self.features, self.label]
        doubtful: tuple[int, str] | None = None
        for row in self.layout.rows():
            for field in map(self.layout.fields(row).__getitem__, columns):
                if ("," in field or "." in field) and is_number(field):
                    if not _AMBIGUOUS.fullmatch(field):
                        return "," if parse_number(field, ".") is None else "."
                    if doubtful is None and usual not in field:
                        doubtful = row[0], field
        if doubtful is not None:
            raise self.layout.source.error(
                f"{quoted(doubtful[1])} is ambiguous: its mark may be a decimal point or separate "
                "thousands; pass decimal=',' or decimal='.'",
                doubtful[0],
            )
        return usual

    def _parse_quickly(self, texts: list[str]) -> np.ndarray | None:
        """NumPy's parser, for plain numbers. None leaves anything else to `_parse_row`."""
        delimiter, everything = self.layout.delimiter, "".join(texts)
        if ("." in everything or (delimiter != "," and "," in everything)) and self.decimal == ",":
            if "." in everything:
                return None
            texts = [text.replace(",", ".") for text in texts]
        converters: dict[Any, Any] = dict.fromkeys(self._unused, lambda _: 0)
        if self.label is not None and self.classes.names is not None:
            converters[self.label] = lambda field: self.classes.find(field.strip())
        try:
            numbers = np.loadtxt(
                texts,
                comments=None,
                delimiter=None if delimiter == " " else delimiter,
                converters=converters,
                ndmin=2,
                encoding="utf-8",
                quotechar='"',
            )
        except ValueError:
            return None
        if numbers.shape != (len(texts), self.layout.width) or not abs(numbers).max() <= _MAX_VALUE:
            return None
        labels = np.zeros(1) if self.label is None or self.regression else numbers[:, self.label]
        return None if (labels % 1).any() or abs(labels).max() > _MAX_CLASS else numbers

    def _parse_row(self, row: Record) -> list[float]:
        fields, numbers = self.layout.fields(row), [0.0] * self.layout.width
        for column in self.features:
            numbers[column] = self._parse(row[0], column, fields[column])
        if self.label is not None:
            numbers[self.label] = self._parse_label(row[0], self.label, fields[self.label])
        return numbers

    def _parse_label(self, line: int, column: int, field: str) -> float:
        if self.classes.names is not None:
            if (number := self.classes.find(field)) is None:
                raise self._error(line, column, field, self.classes.expected)
            return number
        value = self._parse(line, column, field)
        if not self.regression and (value % 1 or abs(value) > _MAX_CLASS):
            hint = "pass label= if the class is in another column, or regression=True"
            raise self._error(line, column, field, "a whole class number", hint)
        return value

    def _parse(self, line: int, column: int, field: str) -> float:
        if field.isdecimal() and len(field) < 30:
            return float(field)
        value = parse_number(field, self.decimal if "," in field or "." in field else ".")
        if value is None:
            raise self._error(line, column, field, "a number", self._hint(line, column, field))
        if abs(value) > _MAX_VALUE:
            raise self._error(line, column, field, "a number that fits float32")
        return value

    def _hint(self, line: int, column: int, field: str) -> str:
        if is_number(field):
            return f"the decimal mark in this file is {self.decimal!r}"
        if not field or line != self.layout.first_line:
            return ""
        texts = [text for _, text in islice(self.layout.rows(), 2)]
        first, below = (split_fields(text, self.layout.delimiter) for text in (texts[0], texts[-1]))
        if any(map(is_number, below[column : column + 1])):
            if self.layout.names is None:
                return "pass header=True if this line is a header"
            hint = "if this line is the header, start the title above it with '# '"
            return "" if any(map(is_number, first)) else hint
        if column == self.label:
            return "pass label_names=[...] for labels that are words"
        return "pass label= and label_names= if this text is the class, or else ignore=[...]"

    def _name_of(self, column: int) -> str:
        names = self.layout.names
        return f"field {column + 1}" + (f" ({quoted(names[column])})" if names else "")

    def _error(self, line: int, column: int, field: str, wanted: str, hint: str = "") -> ValueError:
        found = (quoted(field) if field else "an empty field") + f" ({hint})" * bool(hint)
        problem = f"expected {wanted} in {self._name_of(column)}, found {found}"
        return self.layout.source.error(problem, line)
