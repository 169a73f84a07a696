"""A recurrent group: one step's layers, run over every step of its inputs."""

from __future__ import annotations

from functools import partial

import numpy as np

from paddle_compat.nn.groups.gathered_products import GatheredProducts
from paddle_compat.nn.groups.nesting import flat_key
from paddle_compat.nn.groups.samples import Stretch, Tape, stretch
from paddle_compat.nn.groups.staged import StagedGroup, all_layers
from paddle_compat.nn.groups.step import STEPS, Stage
from paddle_compat.nn.groups.timetable import Timetable, as_sequences
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Sequences, Signal, keys_within, sample_count


class RecurrentGroup(StagedGroup, types=["recurrent_layer_group"]):
    def set_up(self) -> None:
        super().set_up()
        remembered = [memory.source for memory in self.step.memories.values()]
        self.inputs_of = {stage: self.read_by(stage) for stage in (Stage.BEFORE, Stage.AFTER)}
        self.inputs_of[Stage.LOOP] = self.read_by(Stage.LOOP, remembered)
        self.has_dropout = any(layer.drop_rate for layer in all_layers(self.layers.values()))

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        unrolled = Unrolled(self, run, dict(zip(self.input_names, inputs, strict=True)))
        outputs = {name: unrolled.sequences(name) for name in self.output_names}
        expose = unrolled.steps if self.config.is_outermost else unrolled.sequences
        signal = self.result(run, outputs | {flat_key(x): expose(x) for x in self.config.exposed})
        signal.saved = unrolled
        return signal

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        output.saved.tape.backward()


class Unrolled:
    """One batch's way through a group."""

    def __init__(self, group: RecurrentGroup, outer_run: Run, outer: dict[str, Signal]) -> None:
        self._group = group
        # The number of buffers varies with the number of steps, which an arena does not mind.
        self._run = run = outer_run.child(workspace=outer_run.workspace.arena())
        self.tape = tape = Tape(run)
        step = group.step
        self._times = times = Timetable([outer[x] for x in step.stepped.values()], step.reverse)
        for name in step.static.values():
            times.require_samples(outer[name])
        # Masks follow the sample and the step, so a batch may be split over processes in any way.
        self._keys = None
        if group.has_dropout and run.training:
            keys = run.sample_keys
            is_keyed = keys is not None and len(keys) == times.samples
            self._keys = keys if is_keyed else run.first_sample + np.arange(times.samples)
        self._static = group.run_static(run, outer, times.samples)
        tape.note(partial(group.graphs[Stage.STATIC].backward, self._static))
        self._flat = {name: times.flatten(tape, outer[x]) for name, x in step.stepped.items()}
        self._flat[STEPS] = Signal(run.empty(int(times.starts[-1]), 0), Sequences(times.starts))
        self._step_runs: list[Run] = []
        self._run_flat(Stage.BEFORE)
        if Stage.LOOP in group.stages.values():
            self._loop()
        self._run_flat(Stage.AFTER)

    def has(self, name: str) -> bool:
        """Whether that layer's output was kept, and not fused into another's."""
        return name in self._group.stages

    def steps(self, name: str) -> Signal:
        """A layer's output as a batch whose samples are the steps."""
        return self._times.in_batch_order(self.tape, self._flattened(name))

    def sequences(self, name: str) -> Signal:
        """A layer's output as a sequence of steps for each sample."""
        flat = self.steps(name)
        _require_samples(flat, len(self._times.owners))
        return as_sequences(self.tape, flat, self._times.starts)

    def _flattened(self, name: str) -> Signal:
        if name not in self._flat:
            if self._group.stages[name] is Stage.STATIC:
                flat = self.tape.pick(self._static.signals[name], self._times.owners)
            else:
                parts = [each.signals[name] for each in self._step_runs]
                edges = self._times.edges.tolist()
                for part, first, last in zip(parts, edges, edges[1:], strict=False):
                    _require_samples(part, last - first)
                flat = self.tape.pick(self.tape.join(parts), self._times.unpacking)
            self._flat[name] = flat
        return self._flat[name]

    def _run_flat(self, stage: Stage) -> None:
        graph = self._group.graphs[stage]
        if graph.layers:
            run = self._run.child()
            if self._keys is not None:
                run.sample_keys = keys_within(self._keys, self._times.starts)
            graph.forward(run, {x: self._flattened(x) for x in self._group.inputs_of[stage]})
            self._flat.update(run.signals)
            self.tape.note(partial(graph.backward, run))

    def _loop(self) -> None:
        group, tape, times, run = self._group, self.tape, self._times, self._run
        graph, memories = group.graphs[Stage.LOOP], group.step.memories
        constant, packed = {}, {}
        for name in group.inputs_of[Stage.LOOP]:
            if group.stages[name] is Stage.STATIC:
                constant[name] = tape.pick(self._static.signals[name], times.order)
            else:
                packed[name] = tape.pick(self._flat[name], times.packing)
        state = {
            x: tape.pick(self._static.signals[memories[x].boot], times.order) for x in memories
        }
        edges = times.edges.tolist()
        stretches: list[Signal] = []
        for time, first in enumerate(edges[:-1]):
            count = edges[time + 1] - first
            given = {
                name: stretch(run, each, 0, count) for name, each in (constant | state).items()
            }
            given.update((name, stretch(run, each, first, count)) for name, each in packed.items())
            step_run = run.child(f"{time}/")
            if self._keys is not None:
                step_run.sample_keys = self._keys[times.order[:count]]
            graph.forward(step_run, given)
            for name, memory in memories.items():
                state[name] = _require_samples(step_run.signals[memory.source], count)
            self._step_runs.append(step_run)
            stretches += given.values()
        tape.note(partial(_loop_backward, group, run, self._step_runs, stretches, edges[-1]))


def _loop_backward(
    group: RecurrentGroup, run: Run, step_runs: list[Run], given: list[Signal], rows: int
) -> None:
    # What must outlive a step goes in the lasting memory. The rest is dropped step by step.
    for signal in given:
        if isinstance(signal, Stretch):
            signal.share_gradient(run)
    products = GatheredProducts(run, group.learned, rows)
    passing = run.workspace.arena(f"{group.name} backward")
    for step_run in reversed(step_runs):
        passing.rewind()
        step_run.work_in(passing)
        step_run.gemm = products.gemm
        group.graphs[Stage.LOOP].backward(step_run)
    products.finish()


def _require_samples(signal: Signal, count: int) -> Signal:
    if sample_count(signal) != count:
        raise ValueError(
            f"{signal.name!r} gives {sample_count(signal)} rows or sequences for {count} steps, "
            "but a step must give one of either"
        )
    if (
        signal.ids is not None
        and signal.value is not None
        and signal.ids.tensor.rows != signal.rows
    ):
        raise ValueError(f"{signal.name!r} gives ids and values that do not match row by row")
    return signal
