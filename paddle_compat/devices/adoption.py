"""Keeping another library's GPU memory alive while our kernels may still read it."""

from __future__ import annotations

import threading
from collections import deque

from paddle_compat.devices.driver import Driver
from paddle_compat.devices.pools import Claim, Loan, drain


class AdoptedMemory:
    """Owners of foreign memory. Use it within `Driver.call`.

    PyTorch and CuPy hand a block to someone else as soon as its array is dropped, and know nothing
    of our stream. So an owner is let go only behind a fence.
    """

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._claims: dict[int, Claim] = {}
        self._returned: deque[Claim] = deque()
        self._fenced: list[Claim] = []
        self._fence = driver.new_fence()
        self._lock = threading.RLock()

    def adopt(self, owner: object) -> Loan:
        self.sweep()
        loan = Loan()
        claim = Claim(loan, self._returned.append)
        claim.held = owner
        self._claims[id(claim)] = claim
        return loan

    def sweep(self) -> None:
        """Let go of the owners that are no longer used, without waiting for any."""
        with self._lock:
            while (self._fenced or self._returned) and self._driver.has_passed(self._fence):
                passed, self._fenced = self._fenced, list(drain(self._returned))
                if self._fenced:
                    self._driver.record(self._fence, self._driver.compute)
                for claim in passed:
                    del self._claims[id(claim)]
