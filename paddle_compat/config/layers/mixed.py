"""Layers made of projections and operators."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from paddle_compat.config.activations import BaseActivation, IdentityActivation, SigmoidActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.builder import current
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, Link, PendingLink, add_layer, builds
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.layers.dense import fc_layer
from paddle_compat.config.layers.projections import (
    Operator,
    Projection,
    dotmul_operator,
    table_projection,
)
from paddle_compat.config.parameters import (
    BiasOptions,
    bias_options,
)
from paddle_compat.config.values import as_list

Term = Projection | Operator


class OpenMixedLayer(LayerOutput):
    """A mixed layer that takes its terms with `+=`, until its `with` block ends."""

    def __init__(self, name: str, size: int, finish: Callable[..., LayerOutput]) -> None:
        super().__init__(name, "mixed", size=size)
        self._finish = finish
        self._terms: list[Term] = []
        self._is_open = True

    def __iadd__(self, term: Any) -> LayerOutput:  # type: ignore[misc]
        if self._is_open:
            self._terms.append(term)
            return self
        if isinstance(term, Term):
            raise ValueError(f"{self.name!r} takes no more terms after its `with` block")
        return self + term

    def __enter__(self) -> OpenMixedLayer:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> None:
        if error_type is None:
            self._is_open = False
            vars(self).update(vars(self._finish(input=self._terms)))
            current().layer_outputs[self.full_name] = self


@define("layer", prefix="mixed")
def mixed_layer(
    size: int = 0,
    input: Term | Sequence[Term] | None = None,
    name: str = AUTO_NAME,
    act: BaseActivation | None = None,
    bias_attr: BiasAttribute = False,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The sum of projections and operators. `size` can be left to terms that have their own.

    Without `input`, use it as `with mixed_layer(...) as m:` and add the terms with `m += term`.
    """
    if input is None:
        options: dict[str, Any] = {"act": act, "bias_attr": bias_attr, "layer_attr": layer_attr}
        return OpenMixedLayer(name, size, partial(mixed_layer, size=size, name=name, **options))

    terms: list[Any] = [
        term.link() if isinstance(term, PendingLink) else term for term in as_list(input)
    ]
    if not terms or not all(isinstance(term, Term) for term in terms):
        raise TypeError(f"{name!r} needs projections or operators as its input, not {terms!r}")
    act, bias = act or IdentityActivation(), bias_options(bias_attr, by_default=False)
    output = add_layer(name, "mixed", terms, layer_attr, act=act, size=size or None, bias=bias)
    output.parents = [layer for term in terms for layer in as_list(term.origin)]
    return output


@builds("mixed")
def _mixed(layer: Draft, bias: BiasOptions = True) -> None:
    """Term i is input i. The second operands of operators follow after all the terms."""
    terms = [link for link in layer.links if isinstance(link, Term)]
    if len(terms) < len(layer.inputs(1, math.inf)):
        raise TypeError(f"{layer.name!r} needs projections or operators as its inputs")
    sizes = {layer.config.size, *(term.size for term in terms)} - {0}
    if not sizes:
        raise ValueError(f"{layer.name!r} needs a size, since none of its terms has one")
    if len(sizes) > 1:
        raise ValueError(f"{layer.name!r} and its terms must have one size, not {sorted(sizes)}")
    layer.set(sizes.pop())
    for index, term in enumerate(terms):
        if isinstance(term, Projection):
            term.attach(layer, index, layer.size)
            continue
        conf = {"type": term.type, "input_indices": [index, len(layer.links)], **term.fields}
        conf.update(input_sizes=[each.size for each in term.origin], output_size=layer.size)
        layer.set(operator_confs=[conf])
        layer.add_input(Link(term.second))
    _bias_over(layer, terms, bias)


@builds("concat2")
def _concat_projections(layer: Draft, bias: BiasOptions = False) -> None:
    parts = [link for link in layer.links if isinstance(link, Projection) and link.size]
    if len(parts) < len(layer.inputs(1, math.inf)):
        raise ValueError(f"{layer.name!r} joins projections, so each of them needs a size")
    for index, part in enumerate(parts):
        part.attach(layer, index, part.size)
    layer.set(sum(part.size for part in parts))
    _bias_over(layer, parts, bias)


def _bias_over(layer: Draft, terms: Sequence[Term], bias: BiasOptions) -> None:
    """Convolutions have one bias for each filter."""
    size = layer.size
    if isinstance(terms[0], Projection) and terms[0].type == "conv":
        if not all("num_filters" in term.fields for term in terms):
            raise ValueError("a layer that starts with a conv_projection takes no other kind")
        layer.set(shared_biases=True)
        size = sum(term.fields["num_filters"] for term in terms)
    layer.bias(bias, size)
    layer.set(bias_size=size if layer.config.bias_parameter_name else None)


@define("layer", prefix="embedding")
def embedding_layer(
    input: LayerOutput,
    size: int,
    name: str = AUTO_NAME,
    param_attr: ParameterAttribute | None = None,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """A learned vector for each id."""
    table = table_projection(input, size, param_attr)
    return mixed_layer(size, table, name, layer_attr=layer_attr)


@define("layer")
def gated_unit_layer(
    input: LayerOutput,
    size: int,
    act: BaseActivation | None = None,
    name: str = AUTO_NAME,
    gate_attr: ExtraLayerAttribute | None = None,
    gate_param_attr: ParameterAttribute | None = None,
    gate_bias_attr: BiasAttribute = True,
    inproj_attr: ExtraLayerAttribute | None = None,
    inproj_param_attr: ParameterAttribute | None = None,
    inproj_bias_attr: BiasAttribute = True,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """`act(x W + b) * sigmoid(x V + c)`."""
    act = act or IdentityActivation()
    value = fc_layer(
        input, size, act, f"{name}_input_proj", inproj_param_attr, inproj_bias_attr, inproj_attr
    )
    gate = fc_layer(
        input, size, SigmoidActivation(), f"{name}_gate", gate_param_attr, gate_bias_attr, gate_attr
    )
    product = dotmul_operator(value, gate)
    return mixed_layer(input=product, name=f"{name}_gated_act", layer_attr=layer_attr)
