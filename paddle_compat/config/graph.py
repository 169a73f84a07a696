"""Layers as a config holds them, and the walk from some of them to those that they read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from paddle_compat.config import messages
from paddle_compat.config.activations import BaseActivation
from paddle_compat.config.builder import Builder, current
from paddle_compat.config.registry import register
from paddle_compat.config.values import as_list

# What `+`, `-` and `*` do. They make layers, so `layer_math` defines them, above the layers.
ARITHMETIC: dict[str, Callable[[LayerOutput, Any], LayerOutput]] = {}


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
        self.name = name
        self.full_name = current().full_name(name)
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
        if self.full_name not in self._builder.layers:
            raise ValueError(f"layer {self.name!r} is used before the end of its `with` block")
        return self._builder.layers[self.full_name]

    @property
    def width(self) -> int:
        return int(self._config.width)

    @property
    def height(self) -> int:
        return int(self._config.height)

    @property
    def depth(self) -> int:
        return int(self._config.depth)

    def set_input(self, input: LayerOutput) -> None:
        """Make this memory hold what `input` gave one step earlier."""
        [layer] = layer_list("set_input", input)
        current().remember(self.name, layer.name)

    def __repr__(self) -> str:
        return f"<{self.layer_type} layer {self.name!r} of size {self.size}>"

    def __add__(self, other: LayerOutput | float) -> LayerOutput:
        return ARITHMETIC["+"](self, other)

    def __sub__(self, other: LayerOutput | float) -> LayerOutput:
        return ARITHMETIC["-"](self, other)

    def __rsub__(self, other: float) -> LayerOutput:
        return -self + other

    def __mul__(self, other: LayerOutput | float) -> LayerOutput:
        return ARITHMETIC["*"](self, other)

    def __neg__(self) -> LayerOutput:
        return self * -1.0

    __radd__ = __add__
    __rmul__ = __mul__


Layers = LayerOutput | Sequence[LayerOutput]
Node = TypeVar("Node")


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


def require_current(owner: str, layer: LayerOutput) -> None:
    if layer._builder is not current():
        raise ValueError(f"{owner!r} reads {layer.name!r}, which belongs to another config")
    # A layer is found by its name, so an input of a group means one step of it inside the group.
    if current().full_name(layer.name) in current().layers:
        return
    if layer.full_name not in current().layers:
        raise ValueError(f"{owner!r} reads {layer.name!r} before the end of its `with` block")
    raise ValueError(
        f"{owner!r} reads {layer.name!r} across the border of a recurrent group. A step can read "
        "only the group's inputs, such as a StaticInput, and gives out only what it returns"
    )


def walk(ends: Iterable[Node], reads: Callable[[Any], Iterable[Node]]) -> list[Node]:
    """`ends` and all that they read, directly or not: each once, and depth first."""
    # A loop, because a deep network would pass the recursion limit.
    seen: dict[Node, None] = {}
    pending = list(ends)[::-1]
    while pending:
        node = pending.pop()
        if node not in seen:
            seen[node] = None
            pending.extend(list(reads(node))[::-1])
    return list(seen)


def layers_behind(builder: Builder, ends: Iterable[str]) -> set[str]:
    """The full names of the layers that it takes to compute `ends`, through groups too."""
    reads = {
        name: [link.input_layer_name for link in layer.inputs]
        for name, layer in builder.layers.items()
    }
    for group in builder.sub_models:
        needs = [(group.name, link.link_name) for link in group.in_links]
        needs += [(link.link_name, link.layer_name) for link in (*group.in_links, *group.out_links)]
        needs += [(link.link_name, group.name) for link in group.out_links]
        for memory in group.memories:
            needs += [(memory.link_name, memory.layer_name)]
            needs += [(memory.link_name, memory.boot_layer_name)]
        if group.HasField("generator") and group.out_links:
            needs += [(group.name, group.generator.eos_layer_name)]
            needs += [(group.name, group.out_links[0].link_name)]
        for reader, source in needs:
            if reader in reads and source in reads:
                reads[reader].append(source)
    return set(walk(ends, reads.__getitem__))
