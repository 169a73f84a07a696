"""The order in which a recurrent layer steps through all the sequences of a batch at once."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from paddle_compat.devices.base import Queue
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import owners_of_rows

# With fewer sequences in a lane, a step spends more time reading the weights than using them.
_SEQUENCES_PER_LANE = 12
# In a kernel that runs the whole time loop, each sequence reads all the weights in each step. With
# more readers than this, a product for each step is faster despite its launches.
_MOST_LOOPED_SEQUENCES = 512


class Lane(NamedTuple):
    """Some sequences that step together."""

    first_sequence: int
    width: int  # how many of them have any steps
    # For each step: its first packed row, its count, and where its previous states start.
    steps: list[tuple[int, int, int]]

    def part_of(self, per_sequence: Tensor) -> Tensor:
        return per_sequence.row_slice(self.first_sequence, self.first_sequence + self.width)


class Schedule:
    """Packs rows by time: the first step of every sequence, then every second step, and so on.

    Longer sequences come first, so those still running at a step are the first `count` of the
    step before. There is no padding, and each step's rows are one block.

    With several threads the sequences are dealt out to one lane each. A lane is packed by itself,
    and its thread runs all its steps without meeting the others.
    """

    def __init__(self, run: Run, starts: np.ndarray, reverse: bool, threads: int) -> None:
        lengths = np.diff(starts)
        self.width = int(np.count_nonzero(lengths))
        self.rows = 0
        self.lanes: list[Lane] = []
        order = np.argsort(-lengths, kind="stable")[: self.width]
        self._sorted_lengths = lengths[order]
        lane_count = max(1, min(threads, self.width // _SEQUENCES_PER_LANE))
        places, previous = [], []
        for index in range(lane_count):
            own = order[index::lane_count]
            ranks, times, previous_rows = self._add_lane(lengths[own])
            sequences = own[ranks]
            places.append(
                starts[sequences + 1] - 1 - times if reverse else starts[sequences] + times
            )
            previous.append(previous_rows)
        # For each packed row, its row in the batch.
        self.places = run.upload(np.concatenate(places))
        self._previous_rows = np.concatenate(previous)

    def _add_lane(self, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each of its packed rows: its sequence, its time, and where its previous state is."""
        first_sequence = sum(lane.width for lane in self.lanes)
        counts = np.bincount(lengths, minlength=1)[:0:-1].cumsum()[::-1]
        edges = np.append(0, counts.cumsum())
        firsts = self.rows + edges[:-1]
        befores = np.append(first_sequence, self.width + firsts)[:-1]
        steps = list(zip(firsts.tolist(), counts.tolist(), befores.tolist(), strict=True))
        self.lanes.append(Lane(first_sequence, len(lengths), steps))
        self.rows += int(edges[-1])
        times = owners_of_rows(edges)
        ranks = np.arange(edges[-1]) - edges[times]
        return ranks, times, befores[times] + ranks

    def for_each_lane(self, run: Run, job: Callable[[Lane, Queue], None]) -> None:
        if len(self.lanes) == 1:
            job(self.lanes[0], run.device)
        else:
            run.device.side_by_side([partial(job, lane) for lane in self.lanes])

    def time_loop(self, run: Run, matrix: Tensor) -> tuple[int, int, Tensor, Tensor] | None:
        """The first arguments of a kernel of `recurrent_loops.h`, if one suits these weights."""
        is_small = matrix.size <= run.device.most_looped_weights
        if not is_small or len(self.lanes) > 1 or self.width > _MOST_LOOPED_SEQUENCES:
            return None
        edges = [first for first, _, _ in self.lanes[0].steps] + [self.rows]
        both = run.upload(np.concatenate([self._sorted_lengths, edges]))
        return self.width, 1, both.row_slice(0, self.width), both.row_slice(self.width, both.rows)

    def states(self, run: Run, size: int) -> tuple[Tensor, Tensor]:
        """A table of all states, and a view of the part that the steps write.

        The table starts with a zero initial state for each sequence. One row follows for each
        packed row.
        """
        table = run.empty(self.width + self.rows, size)
        table.row_slice(0, self.width).zero()
        return table, table.row_slice(self.width, table.rows)

    def previous(self, run: Run, table: Tensor) -> Tensor:
        """For each packed row, the state in `table` that came before it."""
        out = run.scratch("previous states", self.rows, table.cols)
        run.kernels.gather_rows(self.rows, table.cols, out, table, run.upload(self._previous_rows))
        return out
