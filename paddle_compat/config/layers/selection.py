"""Layers that choose parts of sequences, and the costs that train such choices.

Indices are given as floats, and -1 ends a row of them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from paddle_compat.config.activations import BaseActivation, IdentityActivation
from paddle_compat.config.attributes import BiasAttribute, ExtraLayerAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, Link, add_layer, builds
from paddle_compat.config.graph import LayerOutput, layer_list, require_size
from paddle_compat.config.layers.costs import add_cost
from paddle_compat.config.parameters import BiasOptions, explicit_bias
from paddle_compat.config.registry import register
from paddle_compat.config.values import as_list, positive


@define("layer")
def kmax_seq_score_layer(
    input: LayerOutput, name: str = AUTO_NAME, beam_size: int = 1
) -> LayerOutput:
    """The indices of the `beam_size` highest scores of each innermost sequence, best first."""
    require_size(name, input, 1)
    return add_layer(name, "kmax_seq_score", [input], beam_size=beam_size)


@builds("kmax_seq_score")
def _best_steps(layer: Draft, beam_size: int) -> None:
    layer.inputs(1)
    layer.set(beam_size=positive(beam_size, f"{layer.name!r}: beam_size"))


@define("layer", prefix="sub_seq")
def sub_seq_layer(
    input: LayerOutput,
    offsets: LayerOutput,
    sizes: LayerOutput,
    act: BaseActivation | None = None,
    bias_attr: BiasAttribute = None,
    name: str = AUTO_NAME,
) -> LayerOutput:
    """From each sequence, `sizes` steps from `offsets` on. Both hold one id for each sequence."""
    act, bias = act or IdentityActivation(), explicit_bias(bias_attr)
    return add_layer(name, "subseq", [input, offsets, sizes], act=act, bias=bias)


@builds("subseq")
def _sub_sequence(layer: Draft, bias: BiasOptions = False) -> None:
    layer.set(layer.inputs(3)[0].size)
    layer.bias(bias, layer.size)


@define("layer")
def seq_slice_layer(
    input: LayerOutput, starts: LayerOutput | None, ends: LayerOutput | None, name: str = AUTO_NAME
) -> LayerOutput:
    """Slices of each innermost sequence, one for each pair of indices. A slice includes its end.

    None stands for the first step, or the last. `outputs` does not look behind the indices for data
    layers, so a config that has some there must call `inputs`.
    """
    output = add_layer(name, "seq_slice", [input], starts=starts, ends=ends)
    output.parents = [input]
    return output


@builds("seq_slice")
def _slices(
    layer: Draft,
    starts: LayerOutput | None = None,
    ends: LayerOutput | None = None,
    bias: bool = False,
) -> None:
    """As in PaddlePaddle, `bias` gives it none."""
    layer.set(layer.inputs(1)[0].size)
    if starts is not None and ends is not None:
        require_size(layer.name, ends, starts.size)
    elif starts is None and ends is None:
        raise ValueError(f"{layer.name!r} needs starts, or ends, or both")
    else:
        layer.set(select_first=ends is None)
    for indices in (starts, ends):
        if indices is not None:
            layer.add_input(Link(indices))


@define("layer")
def sub_nested_seq_layer(
    input: LayerOutput, selected_indices: LayerOutput, name: str = AUTO_NAME
) -> LayerOutput:
    """From each nested sequence, the sub-sequences that a row of indices names.

    `outputs` does not look behind the indices for data layers, so a config that has some there must
    call `inputs`.
    """
    output = add_layer(name, "sub_nested_seq", [input], selected_indices=selected_indices)
    output.parents = [input]
    return output


@builds("sub_nested_seq")
def _sub_sequences(layer: Draft, selected_indices: LayerOutput, bias: bool = False) -> None:
    """As in PaddlePaddle, `bias` gives it none."""
    layer.set(layer.inputs(1)[0].size)
    layer.add_input(Link(selected_indices))


@register("layer option")
@dataclass
class BeamInput:
    """One step of a beam search: the scores, the indices that it kept, and the right index."""

    candidate_scores: LayerOutput
    selected_candidates: LayerOutput
    gold: LayerOutput


@define("cost")
def cross_entropy_over_beam(
    input: BeamInput | Sequence[BeamInput], name: str = AUTO_NAME
) -> LayerOutput:
    """The cross entropy of the right path among all that a beam search keeps."""
    beams = as_list(input)
    if not all(isinstance(beam, BeamInput) for beam in beams):
        raise TypeError(f"{name!r} needs a BeamInput or a list of them, not {input!r}")
    parts = [(beam.candidate_scores, beam.selected_candidates, beam.gold) for beam in beams]
    layers = layer_list(name, [layer for part in parts for layer in part])
    return add_layer(name, "cross_entropy_over_beam", layers)


@builds("cross_entropy_over_beam")
def _over_beam(layer: Draft) -> None:
    inputs = layer.inputs(3, math.inf)
    if len(inputs) % 3:
        raise ValueError(f"{layer.name!r} needs three inputs for each beam, not {len(inputs)}")
    for scores in inputs[::3]:
        require_size(layer.name, scores, 1)


@define("cost")
def lambda_cost(
    input: LayerOutput,
    score: LayerOutput,
    name: str = AUTO_NAME,
    NDCG_num: int = 5,
    max_sort_size: int = -1,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """LambdaRank. Each sequence is a list of items, and `score` says how relevant each one is.

    Its value is the NDCG of the first `NDCG_num` items, so it rises in training. Only pairs with
    one of the `max_sort_size` most relevant items count in the gradient; -1 means all.
    """
    require_size(name, score, 1)
    options = {"NDCG_num": NDCG_num, "max_sort_size": max_sort_size}
    return add_cost(name, "lambda_cost", [input, score], None, layer_attr, **options)


@builds("lambda_cost")
def _lambda_cost(layer: Draft, NDCG_num: int = 5, max_sort_size: int = -1) -> None:
    layer.inputs(2)
    if positive(NDCG_num, f"{layer.name!r}: NDCG_num") > max_sort_size != -1:
        raise ValueError(f"{layer.name!r}: max_sort_size must be -1, or at least NDCG_num")
    layer.set(1, NDCG_num=NDCG_num, max_sort_size=max_sort_size)
