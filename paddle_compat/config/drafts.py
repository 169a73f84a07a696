"""How a layer gets into the network: the builder of its type fills in a draft of it.

A builder checks the inputs, infers the sizes and asks for parameters. Its keywords and their
defaults are those of the raw `Layer(type=...)`; a helper translates its own arguments into them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from paddle_compat.base.geometry import Image
from paddle_compat.config import messages, source
from paddle_compat.config.activations import BaseActivation
from paddle_compat.config.attributes import ExtraLayerAttribute
from paddle_compat.config.builder import current, is_parsing
from paddle_compat.config.graph import LayerOutput, require_current
from paddle_compat.config.parameters import (
    BiasOptions,
    Options,
    ParameterRequest,
    check_sharing,
    parameter_config,
)
from paddle_compat.config.registry import Named
from paddle_compat.config.values import as_list, fill, is_number

# The type of a layer that only holds the place of an unsupported one, while a config is surveyed.
STAND_IN = "?"
_TAKE_SPARSE_WEIGHTS = ("fc", "selective_fc")

BUILDERS: dict[str, Callable[..., None]] = {STAND_IN: lambda layer: None}
# The fields that any type of layer takes.
COMMON = ("size", "active_type", "drop_rate", "device", "coeff", "error_clipping_threshold")


def builds(*layer_types: str) -> Callable[[Named], Named]:
    """Make a function `(layer: Draft, **keywords)` the builder of these types."""

    def decorate(function: Named) -> Named:
        BUILDERS.update(dict.fromkeys(layer_types, function))
        return function

    return decorate


@dataclass
class Link:
    """One input of a layer, with the options of its parameter and its convolution's keywords."""

    layer: LayerOutput
    options: Options = field(default_factory=dict)
    conv: dict[str, Any] = field(default_factory=dict)
    argument: str | None = None  # which of the layer's outputs, if not its main one


class PendingLink:
    """An input of a raw call, which names its layers."""

    def link(self) -> Link:
        """Look the layers up."""
        raise NotImplementedError


class PendingBias:
    """The bias of a raw call, whose name may depend on the layers that get it."""

    def options_for(self, layer_name: str) -> Options:
        raise NotImplementedError


class Draft:
    """A layer's message and its parameters, before they are added."""

    def __init__(self, name: str, layer_type: str, links: Sequence[Link]) -> None:
        self.name = current().full_name(name)
        self.config = messages.LayerConfig(name=self.name, type=layer_type, active_type="")
        self.links: list[Link] = []
        self.requests: list[tuple[str, ParameterRequest]] = []
        self.channels: int | None = None  # for image layers downstream
        for link in links:
            self.add_input(link)

    def add_input(self, link: Link) -> None:
        require_current(self.name, link.layer)
        self.links.append(link)
        entry = self.config.inputs.add(input_layer_name=current().full_name(link.layer.name))
        fill(entry, input_layer_argument=link.argument)

    def inputs(self, least: int, most: float | None = None) -> list[LayerOutput]:
        """The input layers. There must be `least` of them, or up to `most` (maybe `math.inf`)."""
        if not least <= len(self.links) <= (most or least):
            several = f"at least {least}" if most == math.inf else f"{least} to {most}"
            wanted = least if most in (None, least) else several
            raise ValueError(f"{self.name!r} needs {wanted} inputs, not {len(self.links)}")
        return [link.layer for link in self.links]

    @property
    def size(self) -> int:
        """The size that was given, or has been set."""
        if not self.config.size:
            raise ValueError(f"{self.name!r} needs a size")
        return int(self.config.size)

    def set(self, size: int | None = None, **fields: Any) -> None:
        """Set fields of the message. A size must agree with the one that it has."""
        if size is not None and size < 1:
            raise ValueError(f"layer {self.name!r} must have a size of at least 1, not {size}")
        if size and self.config.size not in (0, size):
            raise ValueError(f"{self.name!r} has size {self.size}, but its inputs give it {size}")
        fill(self.config, size=size, **fields)

    def set_image(self, image: Image) -> None:
        self.set(image.size, height=image.height, width=image.width)
        self.channels = image.channels

    def describe(self, index: int, **fields: Any) -> None:
        """Set fields of an input's message."""
        fill(self.config.inputs[index], **fields)

    def weights(self, index: int, *dims: int, size: int | None = None) -> None:
        """Give an input a parameter. With `size` alone, it records no shape."""
        options = self.links[index].options
        if options.get("format") in ("csr", "csc") and self.config.type in _TAKE_SPARSE_WEIGHTS:
            if not (size := options.get("nnz")):
                raise ValueError(f"a sparse input of {self.name!r} needs nnz, its count of values")
        elif options.get("format") or options.get("nnz"):
            source.warn("as in PaddlePaddle, only fc layers store weights as 'csr' or 'csc'")
            options = {**options, "format": None}
        request = ParameterRequest(options, size or math.prod(dims), dims)
        self.describe(index, input_parameter_name=self.request(f"w{index}", request))

    def bias(self, bias: BiasOptions, size: int, *, column: bool = False) -> None:
        """Give the layer a bias, unless `bias` says that there is none."""
        if bias is not None and bias is not False:
            dims = (size, 1) if column else (1, size)
            request = ParameterRequest({} if bias is True else bias, size, dims)
            self.set(bias_parameter_name=self.request("wbias", request))

    def request(self, suffix: str, request: ParameterRequest) -> str:
        """Ask for a parameter, and return its name."""
        name: str = request.options.get("parameter_name", f"_{self.name}.{suffix}")
        self.requests.append((name, request))
        return name


def build(name: str, layer_type: str, links: Sequence[Link], **keywords: Any) -> Draft:
    """Add a layer and its parameters to the current sub-model; after an error, nothing is added."""
    builder = current()
    if not name or "@" in name:
        raise ValueError(f"{name!r} cannot name a layer: a name is not empty and has no '@'")
    if builder.full_name(name) in builder.layers:
        hint = "" if is_parsing() else "; reset_parser() starts a new network"
        raise ValueError(f"there is already a layer named {name!r}{hint}")
    layer = Draft(name, layer_type, links)
    common = {key: keywords.pop(key, None) for key in COMMON}
    common["drop_rate"] = common["drop_rate"] or None
    if common["device"] is None:
        common["device"] = builder.defaults.get("device")
    layer.set(**common)
    BUILDERS[layer_type](layer, **keywords)

    parameters: dict[str, messages.ParameterConfig] = {}
    for key, request in layer.requests:
        existing = builder.parameters.get(key, parameters.get(key))
        if existing is None:
            parameters[key] = parameter_config(key, request, common["device"])
        else:
            check_sharing(existing, request, is_bias=key == layer.config.bias_parameter_name)
    builder.layers[layer.name] = layer.config
    builder.sub_model.layer_names.append(layer.config.name)
    builder.parameters.update(parameters)
    for key, request in layer.requests:
        builder.parameter_options.setdefault(key, request.options)
    return layer


def add_layer(
    name: str,
    layer_type: str,
    inputs: Sequence[LayerOutput | Link],
    extra: ExtraLayerAttribute | None = None,
    *,
    act: BaseActivation | None = None,
    **keywords: Any,
) -> LayerOutput:
    """`build`, in the helpers' terms."""
    links = [item if isinstance(item, Link) else Link(item) for item in inputs]
    keywords |= extra.attr if extra else {}
    layer = build(name, layer_type, links, active_type=act and act.name, **keywords)
    parents = [link.layer for link in layer.links]
    size = layer.config.size or 1
    output = LayerOutput(name, layer.config.type, parents, act, layer.channels, size=size)
    current().layer_outputs[layer.name] = output
    return output


def add_stand_in(function: str, args: Sequence[Any], kwargs: dict[str, Any]) -> LayerOutput:
    """A layer in place of a call that cannot be built, with a guess at its size."""
    builder = current()
    given = [item for argument in (*args, *kwargs.values()) for item in as_list(argument)]
    layers = [item for item in given if isinstance(item, LayerOutput)]
    layers = [layer for layer in layers if layer.full_name in builder.layers]
    size = kwargs.get("size")
    if not (size and is_number(size)):
        size = layers[0].size if layers else 1
    name = kwargs.get("name")
    if not isinstance(name, str) or builder.full_name(name) in builder.layers:
        name = builder.next_name(function)
    return add_layer(name, STAND_IN, layers, size=int(size))
