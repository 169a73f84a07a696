"""Which steps each sample of a batch takes, and the three orders in which they are laid out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from paddle_compat.nn.groups.samples import Tape, starts_of
from paddle_compat.nn.signals import Sequences, Signal, owners_of_rows, sample_count


def _step_starts(sequences: Sequences) -> np.ndarray:
    return sequences.starts if sequences.sub_starts is None else sequences.first_parts()


def _fits(starts: np.ndarray, sequences: Sequences) -> bool:
    """Start positions do not say which sample owns an empty sub-sequence on the border of two.

    So another input may settle that.
    """
    if sequences.sub_starts is None:
        return np.array_equal(starts, sequences.starts)
    return starts[-1] == len(sequences.sub_starts) - 1 and np.array_equal(
        sequences.sub_starts[starts], sequences.starts
    )


class Timetable:
    """The loop takes the samples longest first, so those still running are always the first ones.

    Its steps are *packed* by time: the first step of every sample, then every second step...
    """

    def __init__(self, inputs: Sequence[Signal], reverse: bool) -> None:
        cuts = {each.name: each.sequences for each in inputs if each.sequences}
        if not cuts:
            raise ValueError("at least one of its inputs must be a sequence, and not a StaticInput")
        counted = {name: _step_starts(each) for name, each in cuts.items()}
        self._name, first = next(iter(counted.items()))
        self.samples = len(first) - 1
        for signal in inputs:
            self.require_samples(signal)
        fitting = (x for x in counted.values() if all(_fits(x, each) for each in cuts.values()))
        starts = next(fitting, None)
        if starts is None:
            name, other = next(x for x in counted.items() if not np.array_equal(x[1], first))
            sample = int((other != first).argmax()) - 1
            raise ValueError(
                f"sample {sample} has {np.diff(first)[sample]} steps in input {self._name!r}, "
                f"but {np.diff(other)[sample]} in {name!r}"
            )
        self.starts, self._lengths, self._reverse = starts, np.diff(starts), reverse

    def require_samples(self, signal: Signal) -> None:
        if (count := sample_count(signal)) != self.samples:
            raise ValueError(
                f"input {signal.name!r} has {count} samples, but {self._name!r} has {self.samples}"
            )

    @cached_property
    def owners(self) -> np.ndarray:
        """For each flat step, its sample."""
        return owners_of_rows(self.starts)

    @cached_property
    def order(self) -> np.ndarray:
        """The samples that have any steps, longest first."""
        return np.argsort(-self._lengths, kind="stable")[: np.count_nonzero(self._lengths)]

    @cached_property
    def edges(self) -> np.ndarray:
        """Where each time starts among the packed steps. An empty batch has one time, of none."""
        return starts_of(np.bincount(self._lengths, minlength=2)[:0:-1].cumsum()[::-1])

    @cached_property
    def unpacking(self) -> np.ndarray:
        """For each flat step, its place among the packed ones."""
        ranks = np.empty(self.samples, np.int32)
        ranks[self.order] = np.arange(len(self.order))
        steps = self._flipped() if self._reverse else np.arange(len(self.owners))
        places: np.ndarray = self.edges[steps - self.starts[self.owners]] + ranks[self.owners]
        return places

    @cached_property
    def packing(self) -> np.ndarray:
        """For each packed step, its place among the flat ones."""
        places = np.empty_like(self.unpacking)
        places[self.unpacking] = np.arange(len(places))
        return places

    def _flipped(self) -> np.ndarray:
        ends = self.starts[:-1] + self.starts[1:] - 1
        places: np.ndarray = ends[self.owners] - np.arange(len(self.owners))
        return places

    # As in the legacy, `reverse` turns round only steps that are rows. Steps that are sequences are
    # read and written first to last. Here time runs backwards for all, so those are flipped twice.

    def flatten(self, tape: Tape, signal: Signal) -> Signal:
        """An input of the group, as a flat signal. A plain row is the same at every step."""
        if signal.sequences is None:
            return tape.pick(signal, self.owners)
        if signal.sequences.sub_starts is None:
            return tape.recut(signal, None)
        flat = tape.recut(signal, Sequences(signal.sequences.sub_starts))
        return tape.pick(flat, self._flipped()) if self._reverse else flat

    def in_batch_order(self, tape: Tape, flat: Signal) -> Signal:
        if self._reverse and flat.sequences is not None:
            return tape.pick(flat, self._flipped())
        return flat


def as_sequences(tape: Tape, flat: Signal, starts: np.ndarray) -> Signal:
    """A flat signal as a sequence for each sample, whose steps begin at `starts`."""
    if flat.sequences is None:
        return tape.recut(flat, Sequences(starts))
    if flat.sequences.sub_starts is not None:
        raise ValueError(
            f"{flat.name!r} gives sub-sequences at each step, but sequences nest only two deep"
        )
    inner = flat.sequences.starts
    return tape.recut(flat, Sequences(inner[starts], inner))
