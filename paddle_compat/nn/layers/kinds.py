"""What several of the rarer layers have in common."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from paddle_compat.nn.layers.base import Layer
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal
from paddle_compat.nn.weights import Weights


class Plain(Layer):
    """As in the legacy library, it takes no activation, dropout or error clipping."""

    regularised = False


class MapReader(Layer):
    """It needs the height and width of its first input, which its own config does not record."""

    def __init__(
        self, config: Any, earlier: Mapping[str, Layer], parameters: Mapping[str, Weights]
    ) -> None:
        super().__init__(config, earlier, parameters)
        # For an input that passes on no frame, such as the sum in a residual block.
        self.map_frame = earlier[self.input_names[0]].frame


class Final(Plain):
    """No gradient passes through it."""

    def finish_forward(self, run: Run, output: Signal) -> None:
        output.needs_grad = False


class Noise:
    """A layer's random numbers.

    In training they depend only on the seed, the step and the row, as dropout does, so a run that
    is resumed or split over processes draws the same. In tests, each batch draws anew.
    """

    def __init__(self, layer_name: str) -> None:
        self._key = zlib.crc32(layer_name.encode())
        self._tests = itertools.count(1)

    def uniform(self, run: Run, rows: int, cols: int) -> np.ndarray:
        test = 0 if run.training else next(self._tests)
        bits = np.random.PCG64([*run.random_key, self._key, test])
        bits.advance(run.first_row * cols)
        return np.random.Generator(bits).random((rows, cols))
