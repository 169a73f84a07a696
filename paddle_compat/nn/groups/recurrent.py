"""A recurrent group: one step's layers, run over every step of its inputs."""

from __future__ import annotations

from functools import partial

import numpy as np

from paddle_compat.nn.groups.loop import Loop
from paddle_compat.nn.groups.nesting import flat_key
from paddle_compat.nn.groups.samples import Tape, require_samples
from paddle_compat.nn.groups.staged import StagedGroup, all_layers
from paddle_compat.nn.groups.step import STEPS, Stage
from paddle_compat.nn.groups.timetable import Timetable, as_sequences
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Sequences, Signal, keys_within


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
        self._keys = _sample_keys(run, times.samples) if group.has_dropout else None
        self._static = group.run_static(run, outer, times.samples)
        tape.note(partial(group.graphs[Stage.STATIC].backward, self._static))
        self._flat = {name: times.flatten(tape, outer[x]) for name, x in step.stepped.items()}
        self._flat[STEPS] = Signal(run.empty(int(times.starts[-1]), 0), Sequences(times.starts))
        self._run_flat(Stage.BEFORE)
        if Stage.LOOP in group.stages.values():
            self._run_loop()
        self._run_flat(Stage.AFTER)

    def has(self, name: str) -> bool:
        """Whether that layer's output was kept, and not fused into another's."""
        return name in self._group.stages

    def steps(self, name: str) -> Signal:
        """A layer's output as a batch whose samples are the steps."""
        return self._times.in_batch_order(self.tape, self._flattened(name))

    def sequences(self, name: str) -> Signal:
        """A layer's output as a sequence of steps for each sample."""
        flat = require_samples(self.steps(name), len(self._times.owners))
        return as_sequences(self.tape, flat, self._times.starts)

    def _flattened(self, name: str) -> Signal:
        if name not in self._flat:
            if self._group.stages[name] is Stage.STATIC:
                flat = self.tape.pick(self._static.signals[name], self._times.owners)
            else:
                packed = self.tape.join(self._loop.outputs(name))
                flat = self.tape.pick(packed, self._times.unpacking)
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

    def _run_loop(self) -> None:
        group, tape, times, static = self._group, self.tape, self._times, self._static.signals
        memories, packed, per_sample = group.step.memories, {}, {}
        for name in group.inputs_of[Stage.LOOP]:
            if group.stages[name] is Stage.STATIC:
                per_sample[name] = tape.pick(static[name], times.order)
            else:
                packed[name] = tape.pick(self._flat[name], times.packing)
        for name, memory in memories.items():
            per_sample[name] = tape.pick(static[memory.boot], times.order)
        keys = None if self._keys is None else self._keys[times.order]
        self._loop = Loop(group.graphs[Stage.LOOP], self._run, times.edges.tolist())
        self._loop.forward(packed, per_sample, memories, keys)
        tape.note(self._loop.backward)


def _sample_keys(run: Run, samples: int) -> np.ndarray:
    """Dropout follows these, so that it does not matter how a batch is split over processes."""
    if run.sample_keys is not None and len(run.sample_keys) == samples:
        return run.sample_keys
    return run.first_sample + np.arange(samples)
