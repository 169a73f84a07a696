"""The terms of `mixed_layer` that combine two inputs and have no parameter."""

from __future__ import annotations

from typing import Any

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal

OPERATORS: dict[str, type[OperatorTerm]] = {}


class OperatorTerm:
    """Subclass it as `class Name(OperatorTerm, types=["legacy_type"])`."""

    def __init_subclass__(cls, types: list[str] | None = None) -> None:
        OPERATORS.update(dict.fromkeys(types or (), cls))

    def __init__(self, config: Any, input_count: int) -> None:
        self.config = config
        self._indices = list(config.input_indices)
        if len(self._indices) != 2 or not all(0 <= i < input_count for i in self._indices):
            raise ValueError(
                f"a {config.type} operator needs two of its inputs, got {self._indices}"
            )
        self.set_up()

    def operands(self, inputs: list[Signal]) -> tuple[Signal, Signal]:
        return inputs[self._indices[0]], inputs[self._indices[1]]

    def set_up(self) -> None:
        """Read the config."""

    def output_frame(self, first: Signal) -> tuple[int, int]:
        return 0, 0

    def add(self, run: Run, first: Signal, second: Signal, out: Tensor) -> None:
        """Check that the operands fit `out`, and add to it."""
        raise NotImplementedError

    def backward(self, run: Run, first: Signal, second: Signal, grad: Tensor) -> None:
        """Add to the gradients of the operands. `grad` must not be changed."""
        raise NotImplementedError


class ScaledProduct(OperatorTerm, types=["dot_mul"]):
    def add(self, run: Run, first: Signal, second: Signal, out: Tensor) -> None:
        left, right = (each.dense(out.cols, out.rows) for each in (first, second))
        run.kernels.add_product(1, out.size, out, left, right, self.config.dotmul_scale)

    def backward(self, run: Run, first: Signal, second: Signal, grad: Tensor) -> None:
        scale = self.config.dotmul_scale
        for own, other in ((first, second), (second, first)):
            if (target := run.grad(own)) is not None:
                run.kernels.add_product(1, grad.size, target, grad, other.value, scale)
