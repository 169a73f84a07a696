"""Writes predictions as they come, as a CSV table or as one NumPy array."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import BinaryIO

import numpy as np

NO_CLASS = -1  # Of a row whose scores are NaN.

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # and the same in full width

# By layer: its rows as a matrix; and the class of each row, for the layers that choose one.
Arrays = Mapping[str, np.ndarray]


def text_cell(text: str) -> str:
    """A CSV cell that a spreadsheet shows, and does not run as a formula."""
    if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r")):
        text = "'" + text
    needs_quotes = any(mark in text for mark in ',;"\t\r\n')
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


class CsvWriter:
    """A header, then a line a row: the chosen classes first, and then every layer's numbers."""

    def __init__(self, file: BinaryIO, class_names: Sequence[str]) -> None:
        self._file = file
        self._names = {NO_CLASS: "", **dict(enumerate(map(text_cell, class_names)))}
        self._has_header = False

    def write(self, outputs: Arrays, classes: Arrays) -> None:
        values = {x: rows for x, rows in outputs.items() if not (x in classes and _is_one_id(rows))}
        if not self._has_header:
            titles = ["class" if len(outputs) == 1 else f"{name}.class" for name in classes]
            titles += [f"{name}.{i}" for name, rows in values.items() for i in range(rows.shape[1])]
            self._write_lines([",".join(map(text_cell, titles))])
            self._has_header = True
        columns = [
            [self._names.get(each, str(each)) for each in ids.tolist()] for ids in classes.values()
        ]
        for rows in values.values():
            form = ",".join(["%.9g" if rows.dtype.kind == "f" else "%d"] * rows.shape[1])
            columns.append([form % tuple(row) for row in rows.tolist()])
        self._write_lines([",".join(cells) for cells in zip(*columns, strict=True)])

    def _write_lines(self, lines: list[str]) -> None:
        self._file.write("".join(f"{line}\n" for line in lines).encode(errors="backslashreplace"))

    def finish(self) -> None:
        """A table needs no ending."""


def _is_one_id(rows: np.ndarray) -> bool:
    return rows.dtype.kind == "i" and rows.shape[1] == 1


class NpyWriter:
    """One matrix, with the layers' columns side by side."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._rows = 0
        self._form: tuple[str, int] | None = None

    def write(self, outputs: Arrays, classes: Arrays) -> None:
        are_ids = all(rows.dtype.kind == "i" for rows in outputs.values())
        table = np.hstack([*outputs.values()]).astype("<i4" if are_ids else "<f4")
        if self._form is None:
            self._form = (table.dtype.str, table.shape[1])
            self._write_header(*self._form)
        self._file.write(table.tobytes())
        self._rows += len(table)

    def _write_header(self, dtype: str, width: int) -> None:
        header = {"descr": dtype, "fortran_order": False, "shape": (self._rows, width)}
        np.lib.format.write_array_header_1_0(self._file, header)

    def finish(self) -> None:
        """NumPy leaves room in a header for the number of rows to grow."""
        self._file.seek(0)
        self._write_header(*(self._form or ("<f4", 0)))
