"""The edit distance between what a CTC network reads and its labels."""

from __future__ import annotations

from paddle_compat.devices.tensor import INT
from paddle_compat.nn.evaluators.base import SummedMetric
from paddle_compat.nn.labels import paired_starts
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal

# Each value's name, and what a log line calls it. In the order of the kernel's results.
_KEYS = {
    "error": "error",
    "deletion_error": "deletions error",
    "insertion_error": "insertions error",
    "substitution_error": "substitution error",
    "sequence_error": "sequence error",
}


class EditDistance(SummedMetric, types=["ctc_edit_distance"]):
    """It reads the best class of each step, without repeats and blanks (the last class)."""

    input_count = (2, 2)

    def add(self, run: Run, inputs: list[Signal]) -> None:
        scores, labels = inputs[0].dense(), inputs[1].checked_ids().tensor
        starts, label_starts = map(run.upload, paired_starts(*inputs))
        if not scores.cols:
            raise ValueError(f"input {inputs[0].name!r} has no classes")
        path, results = run.empty(scores.rows, 1, INT), run.empty(starts.rows - 1, len(_KEYS) + 1)
        run.kernels.top_columns(scores.rows, 1, path, None, scores, scores.cols, 1)
        scratch = run.scratch("distances", labels.rows + results.rows, 1, INT)
        run.kernels.count_edits(
            results.rows, 1, results, scratch, path, starts, scores.cols - 1, labels, label_starts
        )
        self.sums(results.cols).add(results)

    def names(self) -> list[str]:
        return [f"{self.name}.{key}" for key in _KEYS]

    def values(self) -> dict[str, float]:
        *sums, count = self.state().tolist() or [0.0] * (len(_KEYS) + 1)
        return {name: each / (count or 1) for name, each in zip(self.names(), sums, strict=True)}

    def report(self) -> str:
        pairs = zip(_KEYS.values(), self.values().values(), strict=True)
        return " ".join([self.name, *(f"{title} = {value:g}" for title, value in pairs)])
