"""What an exporter is given, and the walk that gives it to the exporter of each layer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from paddle_compat.errors import UnsupportError
from paddle_compat.export.activations import activated
from paddle_compat.export.nodes import Nodes
from paddle_compat.export.values import Refusal, Value
from paddle_compat.nn.layers import Layer, layer_class

# A layer that only steers others, as a group does, returns None.
Export = Callable[["Context"], Value | None]


class _Exporter(NamedTuple):
    export: Export
    own_bias: bool


EXPORTERS: dict[str, _Exporter] = {}


def exports(*layer_types: str, own_bias: bool = False) -> Callable[[Export], Export]:
    """Register an exporter.

    The bias follows it, and so do the activation and dropout's scale where they follow the layer.
    """

    def decorate(export: Export) -> Export:
        EXPORTERS.update(dict.fromkeys(layer_types, _Exporter(export, own_bias)))
        return export

    return decorate


@dataclass(frozen=True)
class Context:
    g: Nodes
    model: Any
    parameters: Mapping[str, np.ndarray]
    values: MutableMapping[str, Value]  # by layer
    is_in_step: bool = False  # of a group, where the batch also has samples that have ended
    config: Any = None  # the layer that is being exported
    inputs: Sequence[Value] = ()

    def require_whole_batch(self) -> None:
        """For a layer whose result for one row depends on the others, or on the row's place."""
        if self.is_in_step or self.inputs[0].lengths:
            raise Refusal("it works across sequences, which are padded here")

    def _input(self, link: Any) -> Value:
        value, other = self.values[link.input_layer_name], link.input_layer_argument
        if other and other not in value.others:
            raise Refusal(f"there is no exporter for the output {other!r} of its input")
        return value.others[other] if other else value

    def dense(self) -> list[str]:
        """Inputs whose rows are paired."""
        return [each.dense(self.g) for each in self.paired()]

    def paired(self) -> Sequence[Value]:
        if len({each.row_axes for each in self.inputs}) > 1:
            raise Refusal("only some of its inputs are sequences; check the input types")
        return self.inputs

    def result(self, tensor: str) -> Value:
        """The layer's dense output, for the rows of its first input."""
        return self.inputs[0].like(tensor, self.config.size or 1)

    def array(self, index: int, *shape: int) -> np.ndarray:
        return self.parameters[self.config.inputs[index].input_parameter_name].reshape(shape)

    def weight(self, index: int, *shape: int) -> str:
        """The parameter of an input, under its own name."""
        name = self.config.inputs[index].input_parameter_name
        return self.g.constant(self.array(index, *shape), name)

    def bias(self, *shape: int) -> str | None:
        name = self.config.bias_parameter_name
        return self.g.constant(self.parameters[name].reshape(shape), name) if name else None

    def biased(self, value: Value) -> Value:
        """With a bias for each column or, if the bias is shorter, for each channel."""
        name = self.config.bias_parameter_name
        if not name:
            return value
        count, g = self.parameters[name].size, self.g
        if value.planes and count == value.planes[0]:
            bias = self.bias(count, *[1] * (len(value.planes) - 1))
            return replace(value, tensor=g.Add(value.tensor, bias))
        bias = g.constant(np.repeat(self.parameters[name], value.size // count), name)
        return replace(value, tensor=g.Add(value.dense(g), bias), planes=None)

    def product(self, value: Value, matrix: str) -> str:
        """Dense or sparse rows, times a matrix."""
        if value.entries is None:
            return self.g.MatMul(value.dense(self.g), matrix)
        picked = self.g.Gather(matrix, value.tensor)
        return self.g.Squeeze(self.g.MatMul(self.g.Unsqueeze(value.entries, [-2]), picked), [-2])

    def export_layers(self, configs: Iterable[Any]) -> None:
        """Those that are already among `values`, such as the data layers, are left out."""
        for config in configs:
            if config.name in self.values:
                continue
            self.g.prefix = config.name
            try:
                value = self._export(config)
            except Refusal as error:
                raise UnsupportError(
                    f"the layer {config.name!r} ({config.type}) cannot be exported: {error}"
                ) from None
            if value is not None:
                self.values[config.name] = value

    def _export(self, config: Any) -> Value | None:
        if config.type not in EXPORTERS:
            raise Refusal("there is no exporter for its type; name the layers before it as outputs")
        (export, own_bias), kind = EXPORTERS[config.type], layer_class(config) or Layer
        inputs = [self._input(link) for link in config.inputs]
        if kind.aligned_inputs:
            inputs = [each.padded_like(self.g, inputs[0]) for each in inputs]
        c = replace(self, config=config, inputs=inputs)
        value = export(c)
        if value is None or value.is_ids:
            return value
        if not own_bias:
            value = c.biased(value)
        if kind.standard_activation and not kind.skips_activation(config):
            value = activated(self.g, value, config.active_type)
        # The legacy dropout scales in tests, and not in training.
        if config.drop_rate and kind.regularised:
            value = replace(value, tensor=self.g.Mul(value.tensor, 1 - config.drop_rate))
        return value
