"""Precision and recall of whole chunks, such as named entities, in tagged sequences."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddle_compat.devices.base import Device
from paddle_compat.nn.evaluators.base import SummedMetric
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal

# The tags of each scheme, in the order of their ids. B and S open a chunk; E and S close one.
_SCHEMES = {"plain": "I", "IOB": "BI", "IOE": "IE", "IOBES": "BIES"}
_KEYS = ("precision", "recall", "F1-score")


class Chunks(SummedMetric, types=["chunk"]):
    """An id is `type * len(tags) + tag`, and the id after the last type's means "no chunk"."""

    input_count = (2, 2)

    def __init__(self, config: Any, device: Device) -> None:
        super().__init__(config, device)
        if config.chunk_scheme not in _SCHEMES or config.num_chunk_types < 0:
            raise ValueError(
                f"evaluator {self.name!r}: expected a chunk_scheme among {', '.join(_SCHEMES)} and "
                f"a number of types, got {config.chunk_scheme!r} and {config.num_chunk_types}"
            )
        roles = [
            (kind, tag in "BS", tag in "ES", kind not in config.excluded_chunk_types)
            for kind in range(config.num_chunk_types)
            for tag in _SCHEMES[config.chunk_scheme]
        ]
        self._roles = device.from_host(np.array([*roles, (-1, 0, 0, 0)], np.int32))

    def add(self, run: Run, inputs: list[Signal]) -> None:
        guesses = inputs[0].checked_ids(self._roles.rows).tensor
        labels = inputs[1].checked_ids(self._roles.rows, guesses.rows).tensor
        starts = run.upload(inputs[1].checked_sequences().starts)
        counts = run.empty(starts.rows - 1, 3)
        run.kernels.count_chunks(counts.rows, 1, counts, guesses, labels, starts, self._roles)
        self.sums(3).add(counts)

    def _counts(self) -> list[int]:
        return [round(count) for count in self.state()] or [0, 0, 0]

    def names(self) -> list[str]:
        return [f"{self.name}.{key}" for key in _KEYS]

    def values(self) -> dict[str, float]:
        labelled, guessed, correct = self._counts()
        wholes = (guessed, labelled, (guessed + labelled) / 2)
        scores = [correct / whole if whole else 0.0 for whole in wholes]
        return dict(zip(self.names(), scores, strict=True))

    def report(self) -> str:
        labelled, guessed, correct = self._counts()
        return (
            f"{self.name}={self.values()[f'{self.name}.F1-score']:g} true_chunks={labelled} "
            f"result_chunks={guessed} correct_chunks={correct}"
        )
