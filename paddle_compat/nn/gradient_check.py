"""Compares a network's gradients with central differences of its cost."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paddle_compat._native import Arguments
from paddle_compat.constants import PASS_GC
from paddle_compat.nn.groups.staged import all_layers
from paddle_compat.nn.layers import Layer
from paddle_compat.nn.network import Network
from paddle_compat.nn.weights import Weights


class GradientCheck(NamedTuple):
    """The slope of the cost along one direction in one parameter, found in both ways."""

    parameter: str
    analytic: float
    numeric: float
    noise: float  # how much of `numeric` float32 rounding can account for
    step: float  # how far the parameter was moved, each way
    costs: tuple[float, float]  # after the step, and after the step back

    @property
    def error(self) -> float:
        """The relative difference that rounding does not explain."""
        excess = max(abs(self.analytic - self.numeric) - self.noise, 0.0)
        return excess / max(abs(self.analytic), abs(self.numeric)) if excess else 0.0


def _costs(network: Network) -> list[Layer]:
    """A cost ignores any gradient that it is given. So a cost of another cost is left out."""
    costs = [layer for layer in all_layers(network.layers.values()) if layer.is_cost]
    names = {layer.name for layer in costs}
    for part in reversed(network.config.sub_models):  # inner groups first
        names.update(link.link_name for link in part.out_links if link.layer_name in names)
    return [layer for layer in costs if layer.input_names[0] not in names]


def row_costs(network: Network, args: Arguments) -> np.ndarray:
    """The terms of the sum whose gradient the backward pass finds."""
    run = network.forward(args, PASS_GC)
    costs = [
        layer.coefficient * network.signal(run, layer.name).dense().read().ravel().astype(float)
        for layer in _costs(network)
    ]
    if not costs:
        raise ValueError("the network has no cost layer, so it has no gradient to check")
    return np.concatenate(costs)


def _gradients(network: Network, args: Arguments) -> dict[Weights, np.ndarray]:
    """Of this batch alone; the buffers are left as they were."""
    buffers = {each: each.grad for each in network.weights if each.grad is not None}
    before = {each: grad.clone() for each, grad in buffers.items()}
    try:
        for grad in buffers.values():
            grad.zero()
        network.backward(network.forward(args, PASS_GC))
        return {each: grad.read().astype(np.float64) for each, grad in buffers.items()}
    finally:
        for each, grad in buffers.items():
            grad.copy_from(before[each])


def _check_direction(
    network: Network, args: Arguments, weights: Weights, gradient: np.ndarray, move: np.ndarray
) -> GradientCheck:
    centre = weights.value.read()
    ends = [(centre + sign * move).astype(np.float32) for sign in (1, -1)]
    costs = []
    try:
        for end in ends:
            weights.value.write(end)
            costs.append(row_costs(network, args))
    finally:
        weights.value.write(centre)
    moved = ends[0].astype(np.float64) - ends[1]
    length = float(np.linalg.norm(moved)) or 1.0
    noise = 4 * float(np.finfo(np.float32).eps * np.linalg.norm(1 + np.abs(costs[0])))
    analytic, numeric = float((gradient * moved).sum()), float((costs[0] - costs[1]).sum())
    totals = (float(costs[0].sum()), float(costs[1].sum()))
    return GradientCheck(
        weights.name, analytic / length, numeric / length, noise / length, length / 2, totals
    )


def check_gradients(
    network: Network, args: Arguments, step: float = 1e-2, directions: int = 3, seed: int = 0
) -> list[GradientCheck]:
    """For each parameter that learns, its worst result over some random directions.

    A step that crosses a kink (of a ReLU, or a maximum) spoils the difference, so each direction
    also tries two shorter steps, and keeps the one that agrees best.
    """
    random = np.random.default_rng(seed)
    results = []
    for weights, gradient in _gradients(network, args).items():
        checks = []
        for _ in range(directions):
            direction = random.standard_normal(gradient.shape)
            # Leaning towards the gradient keeps the slope well above the noise.
            direction /= np.linalg.norm(direction) or 1.0
            direction += 0.5 * gradient / (np.linalg.norm(gradient) or 1.0)
            tries = [
                _check_direction(network, args, weights, gradient, direction * step * share)
                for share in (1, 0.25, 0.06)
            ]
            checks.append(min(tries, key=lambda each: abs(each.analytic - each.numeric)))
        results.append(max(checks, key=lambda each: (np.isnan(each.error), each.error)))
    return results
