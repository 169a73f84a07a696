"""Runs layers in order, forward and backward."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from paddle_compat.nn.blocked import blocked_form
from paddle_compat.nn.layers import LAYERS, Layer, layer_class
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal, require_aligned
from paddle_compat.nn.weights import Weights

_needs_grad = operator.attrgetter("needs_grad")


def in_layer(config: Any, error: ValueError | str) -> ValueError:
    return ValueError(f"layer {config.name!r} ({config.type}): {error}")


def build_layers(
    configs: Iterable[Any], weights: Mapping[str, Weights], in_blocks: bool = False
) -> dict[str, Layer]:
    """A layer for each `LayerConfig`, by name. They use the given parameters, and own none.

    With `in_blocks`, the image layers are the faster ones of `nn.blocked`.
    """
    layers: dict[str, Layer] = {}
    for config in configs:
        try:
            if config.name in layers:
                raise ValueError("an earlier layer has the same name")
            kind = layer_class(config) or LAYERS[config.type]
            if in_blocks:
                kind = blocked_form(kind, config)
            layers[config.name] = kind(config, layers, weights)
        except ValueError as error:
            raise in_layer(config, error) from None
    return layers


class Graph:
    """Layers that each read the signals of earlier ones, or signals that the caller supplies.

    A graph keeps nothing of a batch, so it can serve many runs at once. To step it through time,
    call `forward` with one child run for each step, then `backward` on those runs in reverse.
    """

    def __init__(self, layers: Iterable[Layer]) -> None:
        self.layers = list(layers)
        # A parameter's gradient is complete once the first layer that uses it has run backward.
        self._completed_by: dict[Layer, list[Weights]] = {}
        seen: set[Weights] = set()
        for layer in self.layers:
            self._completed_by[layer] = [each for each in layer.learned if each not in seen]
            seen.update(layer.learned)

    def forward(
        self,
        run: Run,
        inputs: Mapping[str, Signal],
        dropped: Mapping[Layer, list[str]] | None = None,
    ) -> None:
        """Put `inputs` and the output of every layer in `run.signals`.

        `dropped`, from `last_reads`, names the signals to take out again after each layer.
        """
        signals = run.signals
        signals.update(inputs)
        for layer in self.layers:
            try:
                arriving = [signals[name] for name in layer.input_names]
            except KeyError as error:
                unfed = f"the data layer {error} is not among the model's inputs"
                raise in_layer(layer.config, unfed) from None
            try:
                if len(arriving) > 1 and layer.aligned_inputs:
                    require_aligned(arriving)
                output = layer.forward(run, arriving)
                output.name = layer.name
                if run.training:
                    output.needs_grad = bool(layer.learned) or any(map(_needs_grad, arriving))
                    run.layer_inputs[layer.name] = arriving
                layer.finish_forward(run, output)
            except ValueError as error:
                raise in_layer(layer.config, error) from None
            signals[layer.name] = output
            for name in dropped[layer] if dropped else ():
                del signals[name]

    def backward(self, run: Run, on_gradient: Callable[[Weights], object] | None = None) -> None:
        """Add to the gradients of the parameters and inputs, from the costs and from any signal
        that already has a gradient. `on_gradient` gets each parameter once its sum is complete.
        """
        for completed in self.backward_pieces(run):
            if on_gradient is not None:
                for weights in completed:
                    on_gradient(weights)

    def backward_pieces(self, run: Run) -> Iterator[list[Weights]]:
        """`backward`, which pauses whenever the gradients of some parameters are complete."""
        for layer in reversed(self.layers):
            output = run.signals[layer.name]
            # A layer that leads to no cost has no gradient to pass on.
            if output.needs_grad and (output.has_grad() or layer.is_cost):
                _run_backward(run, layer, output)
            if completed := self._completed_by[layer]:
                yield completed

    def last_reads(self, kept: Collection[str]) -> dict[Layer, list[str]]:
        """For each layer, the outputs that nothing needs after it, other than those in `kept`."""
        last_reader = {layer.name: layer for layer in self.layers if layer.name not in kept}
        for layer in self.layers:
            last_reader.update((name, layer) for name in layer.input_names if name in last_reader)
        reads: dict[Layer, list[str]] = {layer: [] for layer in self.layers}
        for name, layer in last_reader.items():
            reads[layer].append(name)
        return reads


def _run_backward(run: Run, layer: Layer, output: Signal) -> None:
    for weights in layer.sparsely_updated:
        weights.was_touched = False
    layer.start_backward(run, output)
    layer.backward(run, run.layer_inputs[layer.name], output)
    for weights in layer.sparsely_updated:
        if not weights.was_touched:  # The layer named no rows, so it may have added to all.
            weights.touch(np.arange(weights.shape[0]))
