"""A network, cut from the layers made so far by naming its outputs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import IO, Any

from paddle_compat.config import messages
from paddle_compat.config.graph import LayerOutput, Layers, layer_list
from paddle_compat.config.values import fill
from paddle_compat.feeding.input_types import InputType
from paddle_compat.legacy.v2.layer import parse_network
from paddle_compat.models import stored_topology

__all__ = ["Topology"]

_OPTIMIZER_FIELDS = ("momentum", "decay_rate", "gradient_clipping_threshold")


class Topology:
    """The network that computes `layers`, and also `extra_layers` for the evaluators on them."""

    def __init__(self, layers: Layers, extra_layers: Layers | None = None) -> None:
        self._model = parse_network(layers, extra_layers)
        self.layers = layer_list("Topology", layers)
        if extra_layers:
            self.layers += layer_list("Topology", extra_layers)
        self._builder = self.layers[0]._builder

    def proto(self) -> messages.ModelConfig:
        return self._model

    def get_layer(self, name: str) -> LayerOutput | None:
        layer: LayerOutput | None = self._builder.layer_outputs.get(name)
        return layer

    def get_layer_proto(self, name: str) -> messages.LayerConfig | None:
        return next((layer for layer in self._model.layers if layer.name == name), None)

    def data_layers(self) -> dict[str, LayerOutput]:
        return {name: self._builder.layer_outputs[name] for name in self._model.input_layer_names}

    def data_type(self) -> list[tuple[str, InputType]]:
        """The name and the input type of each slot."""
        slots = []
        for name, layer in self.data_layers().items():
            if "data_type" not in vars(layer):
                raise ValueError(f"data layer {name!r} has no type: make it with v2's layer.data")
            slots.append((name, vars(layer)["data_type"]))
        return slots

    def use_sparse_updater(self) -> bool:
        parameters = self._model.parameters
        return any(each.sparse_update or each.sparse_remote_update for each in parameters)

    def update_from_default(self) -> None:
        """Give the parameters the momentum, decay and clipping of the latest optimizer."""
        self._follow_optimizer(self._builder.optimizer_defaults)

    def _follow_optimizer(self, defaults: Mapping[str, Any]) -> None:
        """A parameter keeps a value of its own unless that is 0, and none of another optimizer."""
        for parameter in self._model.parameters:
            own = self._builder.parameter_options[parameter.name]
            for field in _OPTIMIZER_FIELDS:
                value = own.get(field) or defaults.get(field) or self._builder.defaults.get(field)
                parameter.ClearField(field)
                fill(parameter, **{field: value})

    def serialize_for_inference(self, stream: IO[bytes]) -> None:
        """Write the network and its input types, for `Inference(parameters, fileobj=...)`."""
        stored_topology.write(stream, self._model.SerializeToString(), self.data_type())
