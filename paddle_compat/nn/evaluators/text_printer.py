"""Writes generated sequences to a text file."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from paddle_compat.base.text import byte_lines
from paddle_compat.devices.base import Device
from paddle_compat.nn.evaluators.base import Writer
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class TextPrinter(Writer, types=["seq_text_printer"]):
    """With more than one input, the first has a label for each sample. The others are sequences.

    It starts the file anew with its first batch, and adds to it after that. It has no value.
    """

    def __init__(self, config: Any, device: Device) -> None:
        super().__init__(config, device)
        self._mode = "wb"

    @cached_property
    def _dictionary(self) -> list[bytes]:
        """Bytes, so that the result is in the encoding of the dictionary, whichever that is."""
        path = self.config.dict_file
        lines = byte_lines(Path(path).read_bytes()) if path else []
        # Where words are not delimited, a space at the end of one is meant to be there.
        return [line.rstrip() or line for line in lines] if self.config.delimited else lines

    def add(self, run: Run, inputs: list[Signal]) -> None:
        printed = inputs[1:] or inputs
        count = len(printed[0].checked_sequences().starts) - 1
        labels = inputs[0].checked_ids(rows=count).host if inputs[1:] else np.arange(count)
        columns = [list(self._texts(each)) for each in printed]
        if any(len(column) != count for column in columns):
            raise ValueError("its inputs differ in their number of sequences")
        with open(self.config.result_file, self._mode) as file:
            self._mode = "ab"
            for label, *texts in zip(labels.tolist(), *columns, strict=True):
                file.write(b"%d%s\n" % (label, b"".join(texts)))

    def _texts(self, signal: Signal) -> Iterator[bytes]:
        """What follows the label, for each sample."""
        sequences, ids = signal.checked_sequences(), signal.checked_ids().host.tolist()
        if sequences.sub_starts is not None:
            edges = itertools.pairwise(sequences.sub_starts.tolist())
            lines = [self._words(ids[first:last]) + b"\n" for first, last in edges]
            for first, last in itertools.pairwise(sequences.first_parts().tolist()):
                yield b"".join(lines[first:last])
            return
        totals = signal.probabilities
        # Only a search gives a row of totals for each sequence, beside the scores of its words.
        ranked = totals.read() if totals is not None and signal.value is not None else None
        for sample, (first, last) in enumerate(itertools.pairwise(sequences.starts.tolist())):
            own = ids[first:last]
            yield self._words(own) if ranked is None else self._results(own, ranked[sample])

    def _results(self, ids: list[int], totals: np.ndarray) -> bytes:
        lines, place = [b"\n"], 0
        for rank, total in enumerate(totals.tolist()):
            if place < len(ids):
                words = ids[place + 1 : place + 1 + ids[place]]
                lines.append(b"%d\t%g%s\n" % (rank, total, self._words(words)))
                place += len(words) + 2
        return b"".join(lines)

    def _words(self, ids: list[int]) -> bytes:
        known, space = self._dictionary, b" " * self.config.delimited
        if not self.config.dict_file:
            return b"\t" + b"".join(b"%s%d" % (space, each) for each in ids)
        if outside := [each for each in ids if not 0 <= each < len(known)]:
            raise ValueError(
                f"the id {outside[0]} has no word: {self.config.dict_file} has {len(known)} lines"
            )
        return b"\t" + b"".join(space + known[each] for each in ids)
