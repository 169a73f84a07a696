"""Layers that only look at their inputs."""

from __future__ import annotations

import warnings

from paddle_compat.nn.layers.kinds import Final
from paddle_compat.nn.printing import emit, signal_text
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class Print(Final, types=["print"]):
    """Each `%s` of its format stands for the next input. The rest is text, whatever it holds."""

    input_count = (1, None)
    aligned_inputs = False

    def set_up(self) -> None:
        self._pieces: list[str] = self.config.user_arg.split("%s", len(self.input_names))
        if len(self._pieces) <= len(self.input_names):
            warnings.warn(
                f"layer {self.name!r}: its format lacks a %s for some input", stacklevel=2
            )

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        pairs = zip(inputs, self._pieces[1:], strict=False)
        emit(self._pieces[0] + "".join(signal_text(signal) + piece for signal, piece in pairs))
        return Signal(run.zeros(inputs[0].rows, 1), inputs[0].sequences)


class Validation(Final, types=["auc-validation", "pnpair-validation"]):
    """It costs nothing. The machine's evaluator measures its inputs, and reports under its name."""

    input_count = (2, 4)

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        return Signal(run.zeros(inputs[0].rows, 1), inputs[0].sequences)
