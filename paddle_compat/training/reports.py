"""The figures of the training log."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from paddle_compat.constants import PARAMETER_LEARNING_RATE
from paddle_compat.nn.metrics import Metrics
from paddle_compat.nn.network import Network
from paddle_compat.nn.weights import Weights
from paddle_compat.training.state import State


class Tally:
    """Samples, cost and evaluators over some batches of all ranks."""

    def __init__(self, network: Network) -> None:
        self.evaluator = Metrics(network)
        self.samples = 0
        self.cost = 0.0

    def add(self, samples: int, cost: float, evaluator_states: Sequence[list[np.ndarray]]) -> None:
        self.samples += samples
        self.cost += cost
        for state in evaluator_states:
            self.evaluator.add_state(state)

    @property
    def mean_cost(self) -> float:
        return self.cost / self.samples if self.samples else 0.0

    def __str__(self) -> str:
        return f"samples={self.samples} AvgCost={self.mean_cost:g}"

    def state(self) -> State:
        return {"samples": self.samples, "cost": self.cost, "evaluators": self.evaluator.state()}

    def add_state(self, state: State) -> None:
        self.add(state["samples"], state["cost"], [state["evaluators"]])


def _mean_and_largest(values: np.ndarray) -> tuple[float, float]:
    magnitudes = np.abs(values)
    return float(magnitudes.mean(dtype=np.float64)), float(magnitudes.max())


def gradient_sizes(weights: Sequence[Weights]) -> list[tuple[float, float]]:
    return [(0, 0) if w.grad is None else _mean_and_largest(w.grad.read()) for w in weights]


def parameter_lines(
    weights: Sequence[Weights], gradients: Sequence[tuple[float, float]]
) -> Iterator[str]:
    for each, (mean_grad, max_grad) in zip(weights, gradients, strict=True):
        mean, largest = _mean_and_largest(each.value.read())
        figures = {
            "avg_abs_val": mean,
            "max_val": largest,
            "avg_abs_grad": mean_grad,
            "max_grad": max_grad,
        }
        if PARAMETER_LEARNING_RATE in each.buffers:
            rates = each.buffers[PARAMETER_LEARNING_RATE].read()
            figures.update(max_lr=rates.max(), min_lr=rates.min(), avg_lr=rates.mean())
        yield f"{each.name:<20}" + "".join(f" {key}={x:<11g}" for key, x in figures.items())
