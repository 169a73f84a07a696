"""Picks, slices and joins the samples of signals. A sample is a row, or else a whole sequence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.products import add_to_rows
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Ids, Sequences, Signal, SparseRows, sample_count


def require_samples(signal: Signal, count: int) -> Signal:
    """`signal`, which a step gave for this many samples."""
    if sample_count(signal) != count:
        raise ValueError(
            f"{signal.name!r} gives {sample_count(signal)} rows or sequences for {count} steps, "
            "but a step must give one of either"
        )
    if signal.ids and signal.value and signal.ids.tensor.rows != signal.value.rows:
        raise ValueError(
            f"{signal.name!r} gives ids and values that do not match row by row; "
            "a beam_search inside a group needs num_results_per_sample=1"
        )
    return signal


def starts_of(lengths: np.ndarray) -> np.ndarray:
    starts = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=starts[1:])
    return starts


def pick_ranges(starts: np.ndarray, picks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All that lies in the picked ranges, one range after another; and where each now starts."""
    firsts = starts[picks]
    lengths = starts[picks + 1] - firsts
    picked = starts_of(lengths)
    return np.repeat(firsts - picked[:-1], lengths) + np.arange(picked[-1]), picked


def pick_sequences(
    sequences: Sequences | None, picks: np.ndarray
) -> tuple[np.ndarray, Sequences | None]:
    """The rows of the picked samples, and the sequences that they form."""
    if sequences is None:
        return picks, None
    rows, starts = pick_ranges(sequences.starts, picks)
    if sequences.sub_starts is None:
        return rows, Sequences(starts)
    parts, _ = pick_ranges(sequences.first_parts(), picks)
    return rows, Sequences(starts, starts_of(np.diff(sequences.sub_starts)[parts]))


def ids_on_device(run: Run, ids: np.ndarray, cols: int = 1) -> Ids:
    host = ids.astype(np.int32, copy=False).ravel()
    return Ids(run.upload(host).reshape(len(host) // cols, cols), host)


def _gathered(run: Run, values: Tensor, rows: np.ndarray) -> Tensor:
    out = run.empty(len(rows), values.cols)
    run.kernels.gather_rows(out.rows, out.cols, out, values, run.upload(rows))
    return out


def pick(run: Run, source: Signal, picks: np.ndarray) -> Signal:
    """A copy of these samples. Its `saved` holds the rows that they came from."""
    rows, sequences = pick_sequences(source.sequences, picks)
    content: Tensor | Ids | SparseRows | None = None
    if source.ids is not None:
        cols = source.ids.tensor.cols
        content = ids = ids_on_device(run, source.ids.host.reshape(-1, cols)[rows], cols)
    if source.sparse is not None:
        starts, columns, values, width = source.sparse
        entries, picked = pick_ranges(starts.host, rows)
        values = values and _gathered(run, values.reshape(values.size, 1), entries)
        indices = (ids_on_device(run, each) for each in (picked, columns.host[entries]))
        content = SparseRows(next(indices), next(indices), values, width)
    if source.value is not None or content is None:
        content = _gathered(run, source.dense(), rows)
    signal = Signal(content, sequences, source.frame)
    if source.ids is not None:
        signal.ids = ids
    signal.name, signal.needs_grad, signal.saved = source.name, source.needs_grad, rows
    return signal


class Stretch(Signal):
    """Some consecutive samples of a signal, in the memory of its values and of its gradient."""

    __slots__ = ("_first_row", "_whole")

    def __init__(self, source: Signal, first: int, count: int) -> None:
        top, bottom, sequences = first, first + count, source.sequences
        if sequences is not None:
            starts = sequences.starts[top : bottom + 1]
            sub_starts = sequences.sub_starts
            if sub_starts is not None:
                parts = sequences.first_parts()
                sub_starts = sub_starts[parts[top] : parts[bottom] + 1] - starts[0]
            top, bottom = int(starts[0]), int(starts[-1])
            sequences = Sequences(starts - top if top else starts, sub_starts)
        ids = source.ids
        if ids is not None:
            cols = ids.tensor.cols
            ids = Ids(ids.tensor.row_slice(top, bottom), ids.host[top * cols : bottom * cols])
        content = ids if source.value is None and ids else source.dense().row_slice(top, bottom)
        super().__init__(content, sequences, source.frame)
        self.ids, self.name, self.needs_grad = ids, source.name, source.needs_grad
        self._whole: Signal = source._whole if isinstance(source, Stretch) else source
        self._first_row: int = top + (source._first_row if isinstance(source, Stretch) else 0)

    def share_gradient(self, run: Run) -> None:
        """Call it before anything is added to this signal's gradient."""
        if self.grad is None and (whole := run.grad(self._whole)) is not None:
            self.grad = whole.row_slice(self._first_row, self._first_row + self.rows)


def stretch(run: Run, source: Signal, first: int, count: int) -> Signal:
    if source.sparse is not None:
        return pick(run, source, np.arange(first, first + count))
    return Stretch(source, first, count)


def _kind(signal: Signal) -> tuple[object, ...]:
    widths = (each and each.cols for each in (signal.value, signal.ids and signal.ids.tensor))
    levels = sum(each is not None for each in signal.sequences or ())
    return (*widths, levels)


def _joined_starts(parts: Sequence[np.ndarray]) -> np.ndarray:
    return starts_of(np.concatenate([each[1:] - each[:-1] for each in parts]))


def join(run: Run, parts: Sequence[Signal]) -> Signal:
    """A copy of the samples of all `parts`, one part after another."""
    first = parts[0]
    if first.sparse is not None or len(set(map(_kind, parts))) > 1:
        raise ValueError(
            f"{first.name!r} must give dense values or ids, of the same kind at every step"
        )
    ids = first.ids and ids_on_device(
        run, np.concatenate([each.ids.host for each in parts if each.ids]), first.ids.tensor.cols
    )
    if first.value is None and ids:
        signal = Signal(ids)
    else:
        table, top = run.empty(sum(each.rows for each in parts), first.dense().cols), 0
        for each in parts:
            table.row_slice(top, top + each.rows).copy_from(each.dense())
            top += each.rows
        signal = Signal(table)
    if first.sequences is not None:
        levels = zip(*(each.checked_sequences() for each in parts), strict=True)
        signal.sequences = Sequences(*(_joined_starts(x) for x in levels if x[0] is not None))
    signal.ids, signal.frame, signal.name = ids, first.frame, first.name
    signal.needs_grad = any(each.needs_grad for each in parts)
    return signal


class Tape:
    """Rearranges samples, and notes how to send their gradients back."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._ways_back: list[Callable[[], None]] = []

    def note(self, way_back: Callable[[], None]) -> None:
        if self.run.training:
            self._ways_back.append(way_back)

    def backward(self) -> None:
        while self._ways_back:
            self._ways_back.pop()()

    def pick(self, source: Signal, picks: np.ndarray) -> Signal:
        signal = pick(self.run, source, picks)
        self.note(partial(_unpick, self.run, source, signal))
        return signal

    def join(self, parts: Sequence[Signal]) -> Signal:
        signal = join(self.run, parts)
        self.note(partial(_unjoin, self.run, parts, signal))
        return signal

    def recut(self, source: Signal, sequences: Sequences | None) -> Signal:
        """The same rows, seen as other sequences."""
        signal = source.alias(sequences)
        self.note(partial(self.run.hand_back, signal, source))
        return signal


def _unpick(run: Run, source: Signal, picked: Signal) -> None:
    if picked.grad is not None and (target := run.grad(source)) is not None:
        add_to_rows(run, target, picked.saved, picked.grad)


def _unjoin(run: Run, parts: Sequence[Signal], joined: Signal) -> None:
    if joined.grad is None:
        return
    top = 0
    for part in parts:
        if isinstance(part, Stretch):
            part.share_gradient(run)
        run.adopt_grad(part, joined.grad.row_slice(top, top + part.rows))
        top += part.rows
