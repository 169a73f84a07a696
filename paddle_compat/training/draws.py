"""Lets a resumed run's provider draw the same random numbers as the first run's did."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from paddle_compat.base import random_state
from paddle_compat.training.data import ConfigData
from paddle_compat.training.state import State

Drawn = list[Any]


def _checked(drawn: Drawn | None) -> Drawn | None:
    if drawn is not None:
        with random_state.preserved():
            random_state.restore(drawn)
    return drawn


class ProviderDraws:
    """The global generators' states at the three moments that decide a pass's samples.

    Those are: when `init_hook` runs, when a cache begins to be filled, and when the pass begins.
    """

    def __init__(self) -> None:
        self._at_set_up: Drawn | None = None
        self._at_first_pass: Drawn | None = None
        self._at_this_pass: Drawn | None = None
        self._first_pass = 0
        # Version 1 ordered the samples otherwise where `min_pool_size` is 0. A pass that it began
        # is finished in that order.
        self._old_pass: int | None = None

    def before_set_up(self) -> None:
        self._at_set_up = self._at_set_up or random_state.capture()
        random_state.restore(self._at_set_up)

    def catch_up(self, data: ConfigData, pass_id: int) -> None:
        """Bring the provider and the generators to where they stood when that pass began."""
        if self._at_first_pass and data.batches.caches and self._first_pass < pass_id:
            if self._old_pass is not None:
                data.keep_old_pool_order(self._first_pass)
            random_state.restore(self._at_first_pass)
            data.fill_caches(range(self._first_pass, pass_id))
        if self._old_pass is not None:
            data.keep_old_pool_order(self._old_pass)
        if self._at_this_pass:
            random_state.restore(self._at_this_pass)

    def resume_program(self, state: State) -> None:
        """For a program with its own loop, which may draw or seed again before its first batch."""
        if state.get("random_at_set_up"):  # The saved run read the config's data.
            self.load_state(state)
            random_state.restore(state["random"])

    def open_for_program(self, open_data: Callable[[], ConfigData], pass_id: int) -> None:
        """What a resumed run repeats of the first one leaves no mark on the generators."""
        with random_state.preserved() if self._at_set_up else contextlib.nullcontext():
            self.before_set_up()
            self.catch_up(open_data(), pass_id)

    def start_pass(self, pass_id: int) -> None:
        self._at_this_pass = random_state.capture()
        if self._at_first_pass is None:
            self._first_pass, self._at_first_pass = pass_id, self._at_this_pass

    def state(self, within_pass: bool) -> State:
        return {
            "random": self._at_this_pass if within_pass else random_state.capture(),
            "random_at_set_up": self._at_set_up,
            "random_at_first_pass": self._at_first_pass,
            "first_pass": self._first_pass,
            "old_pass": self._old_pass,
        }

    def load_state(self, state: State) -> None:
        self._at_this_pass = _checked(state["random"])
        if state["version"] > 1:
            self._at_set_up = _checked(state["random_at_set_up"])
            self._at_first_pass = _checked(state["random_at_first_pass"])
            self._first_pass, self._old_pass = int(state["first_pass"]), state["old_pass"]
            return
        # With a cache, its one state was that of the run's first pass.
        position = state["position"]
        self._at_first_pass = self._at_this_pass
        self._old_pass = position["pass"] if position["within_pass"] else -1
