"""Forward passes that only measure, and the files that a test job writes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import IO

import numpy as np

from paddle_compat._native import Arguments
from paddle_compat.constants import PASS_TEST
from paddle_compat.nn.metrics import Metrics
from paddle_compat.nn.network import Network
from paddle_compat.nn.outputs import as_arrays
from paddle_compat.nn.signals import Signal
from paddle_compat.training.costs import CostMeter
from paddle_compat.training.ranks import Ranks
from paddle_compat.training.reports import Tally
from paddle_compat.training.sharing import require_same_data


class Scorer:
    """Adds up this rank's costs and evaluators over test batches."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._evaluator = Metrics(network)
        self._costs = CostMeter(network.device, refuse_nan=False)
        self.restart()

    def restart(self) -> None:
        self._evaluator.reset()
        self._samples = 0
        self._read = 0
        self._cost = 0.0

    def add(self, size: int, args: Arguments, total: int = 0) -> None:
        """`total` is the size of the whole batch, where each rank takes a share of one."""
        self._read += total
        if size:
            run = self._network.forward(args, PASS_TEST)
            self._evaluator.add(run)
            self._costs.add(run.outputs)
            self._samples += size

    def total(self, ranks: Ranks) -> Tally:
        """All batches so far, of all ranks."""
        self._cost += self._costs.take()
        tally = Tally(self._network)
        by_rank = ranks.gather((self._samples, self._cost, self._evaluator.state(), self._read))
        for samples, cost, state, _ in by_rank:
            tally.add(samples, cost, [state])
        if any(read for *_, read in by_rank):
            require_same_data(self._read, tally.samples, ranks)
        return tally


def _tables(outputs: Sequence[Signal]) -> list[np.ndarray]:
    tables = []
    for output in outputs:
        arrays = as_arrays(output)
        if (values := arrays["value"]) is not None:
            tables.append(values)
        elif (ids := arrays["id"]) is not None:
            tables.append(ids.reshape(output.rows, -1))
    if len({len(table) for table in tables}) > 1:
        counts = ", ".join(f"{output.name}: {output.rows}" for output in outputs)
        raise ValueError(f"the outputs cannot be written side by side; their rows are {counts}")
    return tables


def write_predictions(file: IO[str], outputs: Sequence[Signal]) -> None:
    """A line for each row: each output's numbers with spaces between, and a `;` after them."""
    tables = _tables(outputs)
    formats = [" ".join(["%g" if t.dtype.kind == "f" else "%d"] * t.shape[1]) for t in tables]
    np.savetxt(file, np.hstack(tables, dtype=np.float64), ";".join(formats) + ";")


def write_features(file: IO[bytes], outputs: Sequence[Signal]) -> None:
    """The same rows as bare float32."""
    file.write(np.hstack(_tables(outputs)).astype("<f4").tobytes())
