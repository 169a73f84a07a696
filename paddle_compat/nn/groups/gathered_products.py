"""Turns the products that add to a weight's gradient at each step into one over all steps."""

from __future__ import annotations

from collections.abc import Iterable

from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.run import Run
from paddle_compat.nn.weights import Weights

# Past this many rows a product is efficient, and holding more would only cost memory.
_MOST_ROWS = 1024


class _Stack:
    """The two factors of `out += left.T @ right`, with the rows of several steps."""

    def __init__(self, run: Run, out: Tensor, capacity: int) -> None:
        self._gemm, self._out, self._rows = run.gemm, out, 0
        self._left, self._right = run.empty(capacity, out.rows), run.empty(capacity, out.cols)

    def add(self, left: Tensor, right: Tensor) -> None:
        if self._rows + left.rows > self._left.rows:
            self.multiply()
        first, self._rows = self._rows, self._rows + left.rows
        self._left.row_slice(first, self._rows).copy_from(left)
        self._right.row_slice(first, self._rows).copy_from(right)

    def multiply(self) -> None:
        left, right = (each.row_slice(0, self._rows) for each in (self._left, self._right))
        self._gemm(left, right, self._out, True, False, 1.0, 1.0)
        self._rows = 0


class GatheredProducts:
    """Its `gemm` stands in for a device's. One step's product reads and writes the whole gradient
    for the sake of a few rows, so those rows are set aside until `finish`.
    """

    def __init__(self, run: Run, learned: Iterable[Weights], rows: int) -> None:
        self._run = run
        self._gradients = {id(each.grad.owner) for each in learned if each.grad is not None}
        self._capacity = min(rows, _MOST_ROWS)
        self._stacks: dict[tuple[int, ...], _Stack] = {}

    def gemm(
        self,
        a: Tensor,
        b: Tensor,
        out: Tensor,
        trans_a: bool = False,
        trans_b: bool = False,
        alpha: float = 1.0,
        beta: float = 0.0,
    ) -> None:
        if (
            (trans_a, trans_b, alpha, beta) != (True, False, 1.0, 1.0)
            or id(out.owner) not in self._gradients
            or 2 * a.rows > self._capacity
            or (a.stride, b.stride) != (a.cols, b.cols)
        ):
            self._run.gemm(a, b, out, trans_a, trans_b, alpha, beta)
            return
        key = (out.handle, out.offset, out.rows, out.cols, out.stride)
        if key not in self._stacks:
            self._stacks[key] = _Stack(self._run, out, self._capacity)
        self._stacks[key].add(a, b)

    def finish(self) -> None:
        for stack in self._stacks.values():
            stack.multiply()
