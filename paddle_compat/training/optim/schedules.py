"""Learning-rate schedules, and the clock that they read."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from paddle_compat.errors import UnsupportError

Schedule = Callable[[int, int], float]  # (samples seen, passes finished) -> learning rate


def single(number: float) -> float:
    """`number` rounded to float32, in which the legacy trainer held its settings."""
    with np.errstate(over="ignore"):
        return float(np.float32(number))


def _segments(text: str) -> list[tuple[int, float]]:
    try:
        pairs = [piece.split(":") for piece in text.rstrip(", ").split(",")]
        return [(int(end), float(factor)) for end, factor in pairs]
    except ValueError:
        raise ValueError(
            f"learning_rate_args should look like '1000:1.0,2000:0.5', but is {text!r}"
        ) from None


def _manual(config: Any, by_pass: bool) -> Schedule:
    segments = _segments(config.learning_rate_args)
    base = config.learning_rate

    def rate(samples: int, passes: int) -> float:
        position = passes if by_pass else samples
        for end, factor in segments:
            if position <= end:
                return base * factor
        return base * segments[-1][1]

    return rate


def make_schedule(config: Any) -> Schedule:
    """The schedule that an `OptimizationConfig` names."""
    name = config.learning_rate_schedule
    if name in ("manual", "pass_manual"):
        return _manual(config, by_pass=name == "pass_manual")
    base = config.learning_rate
    a = single(config.learning_rate_decay_a)
    b = single(config.learning_rate_decay_b)
    formulas: dict[str, Schedule] = {
        "constant": lambda samples, _: base,
        "poly": lambda samples, _: base * math.pow(1 + a * samples, -b),
        "caffe_poly": lambda samples, _: base * math.pow(1 - samples / a, b) if samples <= a else 0,
        "exp": lambda samples, _: base * math.pow(a, samples / b),
        "discexp": lambda samples, _: base * math.pow(a, math.floor(single(samples / b))),
        "linear": lambda samples, _: max(base - a * samples, b),
    }
    if name not in formulas:
        known = ", ".join([*formulas, "manual", "pass_manual"])
        raise UnsupportError(f"learning_rate_schedule {name!r} is not supported; use {known}")
    if name in ("exp", "discexp") and b == 0:
        raise ValueError(f"learning_rate_schedule {name!r} needs a learning_rate_decay_b above 0")
    if name == "caffe_poly" and a == 0:
        raise ValueError(f"learning_rate_schedule {name!r} needs a learning_rate_decay_a above 0")
    if name == "poly" and (a == 0 or b == 0):
        return formulas["constant"]
    return formulas[name]


class Clock:
    """How far training has come, and the learning rate that follows from it."""

    saved = ("samples", "steps", "passes", "rate")

    def __init__(self, config: Any) -> None:
        self._schedule = make_schedule(config)
        self.base_rate: float = config.learning_rate
        self.rate = self.base_rate
        self.samples = 0  # Counts the batch in hand.
        self.steps = 0  # Does not.
        self.passes = 0

    def start_batch(self, samples: int) -> None:
        try:
            self.rate = float(self._schedule(samples, self.passes))
        except (ValueError, OverflowError):
            raise ValueError(
                f"the learning-rate schedule has no value after {samples} samples; "
                "check learning_rate_decay_a and learning_rate_decay_b"
            ) from None
        self.samples = samples
