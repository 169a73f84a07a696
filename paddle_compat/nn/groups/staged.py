"""What recurrent and generating groups share: a graph for each stage of the step."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from paddle_compat.nn.graph import Graph, build_layers
from paddle_compat.nn.groups.rewrites import speed_up
from paddle_compat.nn.groups.step import SAMPLES, Stage, StepLayers
from paddle_compat.nn.layers.base import Layer
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class StagedGroup(Layer):
    """Its own signal is empty. Its outputs are that signal's `others`, by their inner names."""

    input_count = (0, None)
    aligned_inputs = False
    standard_bias = standard_activation = regularised = False

    def set_up(self) -> None:
        self.step = step = StepLayers(self.config)
        if not step.keeps_order:
            speed_up(step)
        self.stages = step.stages()
        self.layers = build_layers(step.configs.values(), self._parameters)
        computed = [layer for layer in self.layers.values() if layer.input_names]
        self.graphs = {
            stage: Graph(layer for layer in computed if self.stages[layer.name] is stage)
            for stage in Stage
        }
        # Sparse rows are noted by the inner graphs, so `sparsely_updated` stays empty.
        self.learned = list(dict.fromkeys(each for layer in computed for each in layer.learned))
        self.output_names: list[str] = [each.layer_name for each in self.config.sub_model.out_links]

    def read_by(self, stage: Stage, also: Iterable[str] = ()) -> list[str]:
        """The signals that this stage must be given, other than the loop's memories."""
        layers = self.graphs[stage].layers
        own = {layer.name for layer in layers}.union(
            self.step.memories if stage is Stage.LOOP else ()
        )
        names = [name for layer in layers for name in layer.input_names]
        return [name for name in dict.fromkeys([*names, *also]) if name not in own]

    def run_static(self, run: Run, outer: dict[str, Signal], samples: int) -> Run:
        static = run.child()
        given = {name: outer[source] for name, source in self.step.static.items()}
        self.graphs[Stage.STATIC].forward(static, {SAMPLES: Signal(run.empty(samples, 0)), **given})
        return static

    def result(self, run: Run, outputs: dict[str, Signal]) -> Signal:
        signal = Signal(run.empty(0, 0))
        signal.others = outputs
        # A cost inside starts the backward pass, even if no gradient arrives from outside.
        signal.grad = signal.value if run.training else None
        return signal


def all_layers(layers: Iterable[Layer]) -> Iterator[Layer]:
    """These layers, and those inside them."""
    for layer in layers:
        yield layer
        if isinstance(layer, StagedGroup):
            yield from all_layers(layer.layers.values())
