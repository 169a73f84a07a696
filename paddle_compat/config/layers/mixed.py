"""Layers made of projections and operators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from paddle_compat.config.activations import BaseActivation, IdentityActivation, SigmoidActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.builder import current
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput, Link, add_layer
from paddle_compat.config.layers.dense import fc_layer
from paddle_compat.config.layers.projections import (
    Operator,
    Projection,
    dotmul_operator,
    table_projection,
)
from paddle_compat.config.parameters import Weights, bias, explicit_bias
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
            current().layer_outputs[self.name] = self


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

    terms = as_list(input)
    size = _common_size(name, terms, size)
    links, operators = _link_terms(name, terms, size)
    biases, bias_fields = _bias_over(terms, size, partial(bias, bias_attr, by_default=False))
    output = add_layer(
        name,
        "mixed",
        links,
        size,
        layer_attr,
        act=act or IdentityActivation(),
        bias=biases,
        operator_confs=operators,
        **bias_fields,
    )
    output.parents = [layer for term in terms for layer in as_list(term.origin)]
    return output


def _common_size(name: str, terms: Sequence[Term], size: int) -> int:
    if not terms or not all(isinstance(term, Term) for term in terms):
        raise TypeError(f"{name!r} needs projections or operators as its input, not {terms!r}")
    sizes = {size, *(term.size for term in terms)} - {0}
    if not sizes:
        raise ValueError(f"{name!r} needs a size, since none of its terms has one")
    if len(sizes) > 1:
        raise ValueError(f"{name!r} and its terms must have one size, not {sorted(sizes)}")
    return sizes.pop()


def _link_terms(
    name: str, terms: Sequence[Term], size: int
) -> tuple[list[Link], list[dict[str, Any]]]:
    """Term i is input i. The second operands of operators follow after all the terms."""
    links, second_operands, operators = [], [], []
    for index, term in enumerate(terms):
        if isinstance(term, Projection):
            links.append(term.link(name, index, size))
            continue
        first, second = term.origin
        links.append(Link(first))
        second_operands.append(Link(second))
        operators.append(
            {
                "type": term.type,
                "input_indices": [index, len(terms) + len(second_operands) - 1],
                "input_sizes": [first.size, second.size],
                "output_size": size,
                **term.fields,
            }
        )
    return links + second_operands, operators


def _bias_over(
    terms: Sequence[Term], size: int, make: Callable[[int], Weights | None]
) -> tuple[Weights | None, dict[str, Any]]:
    """A layer's bias and the fields that describe it. Convolutions have one for each filter."""
    fields: dict[str, Any] = {}
    if isinstance(terms[0], Projection) and terms[0].type == "conv":
        if not all("num_filters" in term.fields for term in terms):
            raise ValueError("a layer that starts with a conv_projection takes no other kind")
        fields["shared_biases"] = True
        size = sum(term.fields["num_filters"] for term in terms)
    biases = make(size)
    if biases is not None:
        fields["bias_size"] = size
    return biases, fields


def concat_projections(
    name: str,
    projections: Sequence[Projection],
    act: BaseActivation,
    bias_attr: BiasAttribute,
    layer_attr: ExtraLayerAttribute | None,
) -> LayerOutput:
    if not all(projection.size for projection in projections):
        raise ValueError(f"{name!r} joins projections, so each of them needs a size")
    links = [part.link(name, index, part.size) for index, part in enumerate(projections)]
    size = sum(projection.size for projection in projections)
    biases, bias_fields = _bias_over(projections, size, partial(explicit_bias, bias_attr))
    return add_layer(name, "concat2", links, size, layer_attr, act=act, bias=biases, **bias_fields)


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
