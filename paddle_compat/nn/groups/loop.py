"""The part of a recurrent group that runs step by step."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from paddle_compat.nn.graph import Graph
from paddle_compat.nn.groups.gathered_products import GatheredProducts
from paddle_compat.nn.groups.samples import Stretch, require_samples, stretch
from paddle_compat.nn.groups.step import Memory
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal


class Loop:
    """One batch's steps. `edges` says where each time starts among the packed steps."""

    def __init__(self, graph: Graph, run: Run, edges: list[int]) -> None:
        self._graph, self._run, self._edges = graph, run, edges
        self._step_runs: list[Run] = []
        self._given: list[Signal] = []

    def forward(
        self,
        packed: Mapping[str, Signal],
        per_sample: Mapping[str, Signal],
        memories: Mapping[str, Memory],
        keys: np.ndarray | None,
    ) -> None:
        """`per_sample` holds the static inputs and the memories' first values, longest first."""
        run, state = self._run, dict(per_sample)
        for time, (first, last) in enumerate(pairwise(self._edges)):
            count, step_run = last - first, run.child(f"{time}/")
            step_run.sample_keys = None if keys is None else keys[:count]
            given = {name: stretch(run, each, 0, count) for name, each in state.items()}
            given.update((name, stretch(run, each, first, count)) for name, each in packed.items())
            self._graph.forward(step_run, given)
            for name, memory in memories.items():
                state[name] = require_samples(step_run.signals[memory.source], count)
            self._step_runs.append(step_run)
            self._given += given.values()

    def outputs(self, name: str) -> list[Signal]:
        """What a layer gave at each time."""
        counts = (last - first for first, last in pairwise(self._edges))
        return [require_samples(run.signals[name], next(counts)) for run in self._step_runs]

    def backward(self) -> None:
        # The gradients that pass from step to step go in the run's memory. Everything else goes in
        # an arena that each step uses afresh, and which so stays in the cache.
        for signal in self._given:
            if isinstance(signal, Stretch):
                signal.share_gradient(self._run)
        layers = self._graph.layers
        learned = [each for layer in layers for each in layer.learned]
        products = GatheredProducts(self._run, learned, self._edges[-1])
        passing = self._run.workspace.arena(f"backward {id(self._graph)}")
        for step_run in reversed(self._step_runs):
            passing.rewind()
            step_run.work_in(passing)
            step_run.gemm = products.gemm
            self._graph.backward(step_run)
        products.finish()
