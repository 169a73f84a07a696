"""Layers as a config holds them, and the one function that adds a layer to the network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from paddle_compat.config import messages
from paddle_compat.config.activations import BaseActivation
from paddle_compat.config.attributes import ExtraLayerAttribute
from paddle_compat.config.builder import current, is_parsing
from paddle_compat.config.parameters import Weights, check_sharing, parameter_config
from paddle_compat.config.registry import register
from paddle_compat.config.values import as_list, fill, is_number

# The type of a layer that only holds the place of an unsupported one, while a config is surveyed.
STAND_IN = "?"


@register("layer option")
class LayerOutput:
    """A layer, as other layers take it for input. `+`, `-` and `*` make new layers."""

    # NumPy scalars leave the arithmetic to this class.
    __array_ufunc__ = None

    def __init__(
        self,
        name: str,
        layer_type: str,
        parents: Layers | None = None,
        activation: BaseActivation | None = None,
        num_filters: int | None = None,
        img_norm_type: str | None = None,
        size: int = 0,
        outputs: Sequence[str] | None = None,
        reverse: bool | None = None,
    ) -> None:
        self.name = self.full_name = name
        self.layer_type = layer_type
        self.parents: list[LayerOutput] = [] if parents is None else as_list(parents)
        self.activation = activation
        self.num_filters = num_filters
        self.img_norm_type = img_norm_type
        self.size = size
        self.outputs = list(outputs or ["default"])
        self.reverse = reverse
        self._builder = current()

    @property
    def _config(self) -> messages.LayerConfig:
        if self.name not in self._builder.layers:
            raise ValueError(f"layer {self.name!r} is used before the end of its `with` block")
        return self._builder.layers[self.name]

    @property
    def width(self) -> int:
        return int(self._config.width)

    @property
    def height(self) -> int:
        return int(self._config.height)

    @property
    def depth(self) -> int:
        return int(self._config.depth)

    def __repr__(self) -> str:
        return f"<{self.layer_type} layer {self.name!r} of size {self.size}>"

    def __add__(self, other: LayerOutput | float) -> LayerOutput:
        return _arithmetic().add(self, other)

    def __sub__(self, other: LayerOutput | float) -> LayerOutput:
        return _arithmetic().subtract(self, other)

    def __rsub__(self, other: float) -> LayerOutput:
        return -self + other

    def __mul__(self, other: LayerOutput | float) -> LayerOutput:
        return _arithmetic().multiply(self, other)

    def __neg__(self) -> LayerOutput:
        return self * -1.0

    __radd__ = __add__
    __rmul__ = __mul__


def _arithmetic() -> Any:
    from paddle_compat.config import layer_math  # it is made of layers, which need this module

    return layer_math


Layers = LayerOutput | Sequence[LayerOutput]


@dataclass
class Link:
    """One input of a layer. `fields` are further fields of its `LayerInputConfig`."""

    layer: LayerOutput
    weights: Weights | None = None
    fields: dict[str, Any] = field(default_factory=dict)


def layer_list(owner: str, layers: Layers) -> list[LayerOutput]:
    """An `input` that may be one layer or several."""
    listed = as_list(layers)
    if not listed or not all(isinstance(layer, LayerOutput) for layer in listed):
        raise TypeError(f"{owner!r} needs a layer or a list of layers, not {layers!r}")
    return listed


def require_size(owner: str, layer: LayerOutput, size: int) -> None:
    if layer.size != size:
        raise ValueError(f"{owner!r} needs {layer.name!r} to have size {size}, not {layer.size}")


def frame_of(layer: LayerOutput) -> dict[str, Any]:
    """The image geometry of a layer, for a layer that passes it on."""
    return {"height": layer.height, "width": layer.width, "depth": layer.depth}


def add_layer(
    name: str,
    layer_type: str,
    inputs: Sequence[LayerOutput | Link],
    size: int | None,
    extra: ExtraLayerAttribute | None = None,
    *,
    act: BaseActivation | None = None,
    bias: Weights | None = None,
    channels: int | None = None,
    **fields: Any,
) -> LayerOutput:
    """Add a layer and its parameters; after an error, nothing is added.

    `fields` are further fields of the `LayerConfig`. `channels` is for image layers downstream.
    """
    builder = current()
    links = [item if isinstance(item, Link) else Link(item) for item in inputs]
    _check_new_layer(name, size, links)

    common = {"device": builder.defaults.get("device"), **(extra.attr if extra else {})}
    common["drop_rate"] = common.get("drop_rate") or None
    config = messages.LayerConfig(name=name, type=layer_type, active_type=act.name if act else "")
    fill(config, size=size, **common, **fields)

    requests = []
    for index, link in enumerate(links):
        entry = fill(config.inputs.add(), input_layer_name=link.layer.name, **link.fields)
        if link.weights is not None:
            fill(entry, input_parameter_name=link.weights.name_or(f"_{name}.w{index}"))
            requests.append((entry.input_parameter_name, link.weights))
    if bias is not None:
        fill(config, bias_parameter_name=bias.name_or(f"_{name}.wbias"))
        requests.append((config.bias_parameter_name, bias))

    parameters: dict[str, messages.ParameterConfig] = {}
    for key, request in requests:
        existing = builder.parameters.get(key, parameters.get(key))
        if existing is None:
            parameters[key] = parameter_config(key, request, common["device"])
        else:
            check_sharing(existing, request, is_bias=request is bias)

    parents = [link.layer for link in links]
    output = LayerOutput(name, layer_type, parents, act, channels, size=size or 1)
    builder.layers[name] = config
    builder.layer_outputs[name] = output
    builder.parameters.update(parameters)
    for key, request in requests:
        builder.parameter_options.setdefault(key, request.options)
    return output


def _check_new_layer(name: str, size: int | None, links: Sequence[Link]) -> None:
    if not name or "@" in name:
        raise ValueError(f"{name!r} cannot name a layer: a name is not empty and has no '@'")
    if name in current().layers:
        hint = "" if is_parsing() else "; reset_parser() starts a new network"
        raise ValueError(f"there is already a layer named {name!r}{hint}")
    if size is not None and size < 1:
        raise ValueError(f"layer {name!r} must have a size of at least 1, not {size}")
    for link in links:
        require_current(name, link.layer)


def require_current(owner: str, layer: LayerOutput) -> None:
    if layer._builder is not current():
        raise ValueError(f"{owner!r} reads {layer.name!r}, which belongs to another config")
    if layer.name not in current().layers:
        raise ValueError(f"{owner!r} reads {layer.name!r} before the end of its `with` block")


def add_stand_in(function: str, args: Sequence[Any], kwargs: dict[str, Any]) -> LayerOutput:
    """A layer in place of a call that cannot be built, with a guess at its size."""
    builder = current()
    given = [item for argument in (*args, *kwargs.values()) for item in as_list(argument)]
    layers = [item for item in given if isinstance(item, LayerOutput)]
    layers = [layer for layer in layers if layer.name in builder.layers]
    size = kwargs.get("size")
    if not (size and is_number(size)):
        size = layers[0].size if layers else 1
    name = kwargs.get("name")
    if not isinstance(name, str) or name in builder.layers:
        name = builder.next_name(function)
    return add_layer(name, STAND_IN, layers, int(size))
