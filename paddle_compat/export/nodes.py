"""Writes ONNX nodes as expressions: `g.Add(g.MatMul(x, matrix), 1.0)`."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

OPSET = 17
IR_VERSION = 8  # the oldest that has this opset, so that older runtimes open the file
FLOAT, INT, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL


class Typed(NamedTuple):
    """A tensor with its element type and its number of axes, as a loop must declare them."""

    name: str
    type: int
    rank: int

    def info(self) -> Any:
        return helper.make_tensor_value_info(self.name, self.type, [None] * self.rank)


# One step of a loop: from the states and a slice of each sequence, to the new states and outputs.
Step = Callable[[list[str], list[str]], tuple[Sequence[str], Sequence[Typed]]]


class Nodes:
    """Any ONNX operator is a method. An input is a tensor's name, or numbers for a constant."""

    def __init__(self, taken_names: Iterable[str]) -> None:
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self.prefix = ""  # the layer that is being written, so that a viewer shows its name
        self._taken = set(taken_names)
        self._numbers = itertools.count()
        self._constants: dict[object, str] = {}

    def __getattr__(self, operator: str) -> Callable[..., str]:
        return lambda *inputs, **attributes: self.node(operator, inputs, 1, **attributes)[0]

    def node(
        self, operator: str, inputs: Sequence[Any], count: int, **attributes: Any
    ) -> list[str]:
        """Add a node with `count` outputs."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        outputs = [self._fresh(f"{self.prefix}/{operator}") for _ in range(count)]
        self.nodes.append(helper.make_node(operator, names, outputs, outputs[0], **attributes))
        return outputs

    def name_as(self, tensor: str, name: str) -> None:
        if tensor != name:
            self.nodes.append(helper.make_node("Identity", [tensor], [name]))

    def constant(self, values: Any, name: str | None = None) -> str:
        """Equal constants are stored once, so layers that share a parameter still do."""
        array = np.asarray(values)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64, copy=False)
        key = (name, array.dtype, array.shape, hashlib.sha256(array.tobytes()).digest())
        if key not in self._constants:
            self._constants[key] = self._fresh(name or f"{self.prefix}/constant")
            self.initializers.append(numpy_helper.from_array(array, self._constants[key]))
        return self._constants[key]

    def _fresh(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            name = f"{stem}_{next(self._numbers)}"
        self._taken.add(name)
        return name

    def reduce(self, kind: str, x: str, axis: int = -1, keep: bool = True) -> str:
        """`kind` is "Sum" or "Max"; in this opset they take their axes in different ways."""
        if kind == "Sum":
            return self.ReduceSum(x, [axis], keepdims=int(keep))
        return self.ReduceMax(x, axes=[axis], keepdims=int(keep))

    def columns(self, x: str, start: int, count: int) -> str:
        return self.Slice(x, [start], [start + count], [-1])

    def sides(self, x: str, count: int) -> str:
        """The lengths of the first `count` axes."""
        return self.Shape(x, end=count)

    def sum_of(self, terms: Sequence[str]) -> str:
        return terms[0] if len(terms) == 1 else self.Sum(*terms)

    def pad(self, x: str, before: Sequence[int], after: Sequence[int], value: float = 0.0) -> str:
        """The extra axis stops ONNX Runtime from merging this into a pooling that follows.

        It would then leave the zeros out of a maximum, or refuse margins as wide as the window.
        """
        return self.Squeeze(self.Pad(self.Unsqueeze(x, [0]), [0, *before, 0, *after], value), [0])

    def scan(
        self, step: Step, states: Sequence[Typed], sequences: Sequence[Typed], reverse: bool = False
    ) -> tuple[list[str], list[str]]:
        """Run `step` along axis 1 of `sequences`. Returns the last states, and all the outputs."""
        outer, self.nodes, prefix = self.nodes, [], self.prefix
        before = [each._replace(name=self._fresh(f"{prefix}/state")) for each in states]
        slices = [Typed(self._fresh(f"{prefix}/step"), kind, n - 1) for _, kind, n in sequences]
        after, outputs = step([each.name for each in before], [each.name for each in slices])
        self.prefix = prefix
        results = [each._replace(name=name) for each, name in zip(states, after, strict=True)]
        # A body must make each of its results itself, and each under a name of its own.
        results = [each._replace(name=self.Identity(each.name)) for each in (*results, *outputs)]
        declared = [[each.info() for each in ends] for ends in (before + slices, results)]
        body, self.nodes = helper.make_graph(self.nodes, f"{prefix} step", *declared), outer
        names = self.node(
            "Scan",
            [each.name for each in (*states, *sequences)],
            len(results),
            body=body,
            num_scan_inputs=len(sequences),
            scan_input_axes=[1] * len(sequences),
            scan_input_directions=[int(reverse)] * len(sequences),
            scan_output_axes=[1] * len(outputs),
            scan_output_directions=[int(reverse)] * len(outputs),
        )
        return names[: len(states)], names[len(states) :]
