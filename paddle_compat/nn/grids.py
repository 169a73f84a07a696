"""Sequences whose steps are the points of a grid."""

from __future__ import annotations

import numpy as np

from paddle_compat.nn.signals import Sequences


class Grids(Sequences):
    """Layers pass their input's sequences on as they are, so the sides travel with them."""

    sides: np.ndarray  # those of each sequence in turn

    @classmethod
    def of(cls, sequences: Sequences, sides: np.ndarray) -> Grids:
        grids = cls(*sequences)
        grids.sides = sides
        return grids
