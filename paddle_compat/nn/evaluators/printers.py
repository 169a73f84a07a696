"""Evaluators that print each batch."""

from __future__ import annotations

import math

import numpy as np

from paddle_compat.devices.tensor import INT, Tensor
from paddle_compat.nn.evaluators.base import Writer
from paddle_compat.nn.evaluators.means import ClassificationError
from paddle_compat.nn.labels import row_weights
from paddle_compat.nn.printing import emit, matrix_text, signal_text, vector_text
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class Printer(Writer):
    def show(self, run: Run, signal: Signal, heading: str) -> None:
        raise NotImplementedError

    def add(self, run: Run, inputs: list[Signal]) -> None:
        for name, signal in zip(self.input_names, inputs, strict=True):
            self.show(run, signal, f"layer={name} ")


class ValuePrinter(Printer, types=["value_printer"]):
    def show(self, run: Run, signal: Signal, heading: str) -> None:
        emit(signal_text(signal, heading))


class GradientPrinter(Printer, types=["gradient_printer"]):
    def show(self, run: Run, signal: Signal, heading: str) -> None:
        if signal.grad is not None:
            emit(f"{heading}grad matrix:\n{matrix_text(signal.grad.read())}")


def _best_of_each(run: Run, scores: Tensor, starts: np.ndarray, count: int) -> list[str]:
    """For each run of scores, the places and values of its highest."""
    count = max(min(count, scores.size), 0)
    places, best = run.empty(len(starts) - 1, count, INT), run.empty(len(starts) - 1, count)
    run.kernels.best_of_segments(
        places.rows, 1, places, best, count, scores, run.upload(starts), None, -math.inf
    )
    return [
        "".join(f"{place} : {value:g}, " for place, value in zip(*row, strict=True) if place >= 0)
        for row in zip(places.read(), best.read(), strict=True)
    ]


class MaxIdPrinter(Printer, types=["max_id_printer"]):
    def show(self, run: Run, signal: Signal, heading: str) -> None:
        scores = signal.dense()
        starts = np.arange(scores.rows + 1) * scores.cols
        lines = _best_of_each(run, scores, starts, min(self.config.num_results, scores.cols))
        emit("\n".join([f"{heading}row max id vector:", *lines]))


class MaxFramePrinter(Printer, types=["max_frame_printer"]):
    def show(self, run: Run, signal: Signal, heading: str) -> None:
        starts = signal.checked_sequences().starts
        best = _best_of_each(run, signal.dense(1), starts, self.config.num_results)
        lines = [f"{text}total {n} frames" for text, n in zip(best, np.diff(starts), strict=True)]
        emit("\n".join([f"{heading}sequence max frames:", *lines]))


class ErrorPrinter(Printer, types=["classification_error_printer"]):
    """As in the legacy, it is the one printer that has a value, which is always 0."""

    input_count = (2, 3)

    def reset(self) -> None:
        self._errors = ClassificationError(self.config, self.device)

    def names(self) -> list[str]:
        return [self.name]

    def values(self) -> dict[str, float]:
        return {self.name: 0.0}

    def add(self, run: Run, inputs: list[Signal]) -> None:
        errors = self._errors.row_errors(run, inputs[0], inputs[1]).read()
        if (weights := row_weights(inputs, 2, len(errors))) is not None:
            errors = errors * weights.read()
        emit(f"Printer={self.name} Classification Error:\n{matrix_text(errors)}")
        if (sequences := inputs[0].sequences) is not None:
            emit(f"Printer={self.name} sequence pos vector:\n{vector_text(sequences.starts)}")
