"""A whole model: its parameters, and the graph that takes a batch to its outputs."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

from paddle_compat import flags
from paddle_compat._native import Arguments, Storage
from paddle_compat.config.flatten import flattened
from paddle_compat.constants import PASS_GC, PASS_METRIC, PASS_TEST, PASS_TRAIN
from paddle_compat.devices.base import Device
from paddle_compat.devices.cpu import CPU
from paddle_compat.errors import UnsupportError
from paddle_compat.nn import randomness
from paddle_compat.nn.graph import Graph, build_layers
from paddle_compat.nn.groups.inner_signals import inner_signal
from paddle_compat.nn.groups.nesting import nest
from paddle_compat.nn.inputs import read_slot
from paddle_compat.nn.matching import DataLayers
from paddle_compat.nn.planner import Planner, Script
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal
from paddle_compat.nn.sparse_weights import DenseCopy, SparseWeights, make_weights
from paddle_compat.nn.support import unsupported_parts
from paddle_compat.nn.weights import Weights
from paddle_compat.nn.workspace import Lease, Workspace

# A lean network plans runs of up to this many values, and so keeps all their layers.
_SMALL_RUN = 2**20


class Sequel(NamedTuple):
    """Device work that follows a forward pass, and becomes part of its plan."""

    key: Hashable  # the same for as long as the work is the same
    work: Callable[[Run], object]


class Network:
    """Each batch lives in a `Run` of its own, so threads can share a network."""

    def __init__(self, config: Any, device: Device, trainable: bool = True) -> None:
        config = flattened(config)
        if unsupported := unsupported_parts(config):
            raise UnsupportError("this model uses what is not supported: " + "; ".join(unsupported))
        self.config = config
        self.device = device
        self.weights = [
            make_weights(parameter, index, device, trainable)
            for index, parameter in enumerate(config.parameters)
        ]
        by_name = {each.name: each for each in self.weights}
        if len(by_name) < len(self.weights):
            raise ValueError("the model has two parameters of one name")
        self.layers = build_layers(nest(config), by_name, in_blocks=device.lanes > 0)
        self.copies = [DenseCopy(each) for each in self.weights if isinstance(each, SparseWeights)]
        working = (layer for layer in self.layers.values() if layer.type != "data")
        self.graph = Graph([*self.copies, *working])
        self.input_names: list[str] = list(config.input_layer_names)
        self.output_names: list[str] = list(config.output_layer_names)
        self._check_ends()
        sizes = {name: self.layers[name].size for name in self.input_names}
        self._inputs = DataLayers(sizes, device)
        # A dropout mask depends on nothing but these three. So a job that is resumed, or split
        # over processes, draws the same masks once it has set them.
        self.seed = randomness.current_seed()
        self.steps = 0
        self.first_row = 0
        self.first_sample: int | None = None  # for a group, where `first_row` counts no samples
        # A sparse update notes its rows on the host, which a plan would not repeat. So does a group
        # its steps.
        self.plans = not any(each.is_sparse_update for each in self.weights)
        self.plans &= not any(part.is_recurrent_layer_group for part in config.sub_models)
        self._planner = Planner()
        # A lean prediction drops each layer's output after its last use. `signal` finds it again
        # by running the batch a second time, so this is for parameters that do not change.
        self.is_lean = False
        self._row_values = sum(layer.size for layer in self.layers.values())
        self._spare_workspaces: list[Workspace] = []
        self._latest_run: Run | None = None
        self._of_thread = threading.local()
        self._training_lock = threading.RLock()

    def _check_ends(self) -> None:
        for name in self.input_names:
            if name not in self.layers or self.layers[name].type != "data":
                raise ValueError(f"the model's input {name!r} is not one of its data layers")
        for name in self.output_names:
            if name not in self.layers:
                raise ValueError(f"the model's output {name!r} is not one of its layers")

    @property
    def last_run(self) -> Run:
        """This thread's latest run or, if it has made none, any thread's."""
        run = getattr(self._of_thread, "run", None) or self._latest_run
        if run is None:
            raise RuntimeError("the network has not been run forward on a batch yet")
        return run

    def start_run(self, pass_type: int) -> Run:
        if pass_type not in (PASS_TRAIN, PASS_TEST, PASS_GC, PASS_METRIC):
            raise ValueError(f"expected a pass type such as PASS_TRAIN, got {pass_type!r}")
        CPU.use_threads(flags.getTrainerCount())
        lease = Lease(self._spare_workspaces, self.device)
        run = Run(lease, pass_type, (self.seed, self.steps), self.first_row)
        if self.first_sample is not None:
            run.first_sample = self.first_sample
        return run

    def forward(self, args: Arguments, pass_type: int, sequel: Sequel | None = None) -> Run:
        # Letting go of the last run first frees its workspace, which is still in the cache.
        self._of_thread.run = self._latest_run = None
        if pass_type == PASS_TRAIN:
            with self._training_lock:
                run = self._run_batch(args, pass_type, sequel)
                self.steps += 1
        else:
            run = self._run_batch(args, pass_type, sequel)
        self._of_thread.run = self._latest_run = run
        return run

    def _run_batch(self, args: Arguments, pass_type: int, sequel: Sequel | None) -> Run:
        run = self.start_run(pass_type)
        args = self._inputs.matched(args)
        batch = args._fixed_slots if self.plans else None
        may_be_lean = self.is_lean and pass_type == PASS_TEST
        if may_be_lean and (batch is None or args.getBatchSize() * self._row_values > _SMALL_RUN):
            run.workspace.is_lean, batch = True, None
        if batch and sequel and self._run_planned(run, args, batch, sequel):
            return run
        if not (batch and self._run_planned(run, args, batch, None)):
            self.run_layers(run, self._read_inputs(args, run))
        if sequel:
            sequel.work(run)
        return run

    def _run_planned(
        self,
        run: Run,
        args: Arguments,
        batch: tuple[bytes, tuple[Storage, ...]],
        sequel: Sequel | None,
    ) -> bool:
        """Replay or record the run, if it is time for either."""
        key = (
            batch[0],
            run.pass_type,
            self.seed,
            self.first_row,
            CPU.threads,
            sequel and sequel.key,
        )
        script = self._planner.script_for(run, key)
        if isinstance(script, Script):
            return script.replay(run, batch[1])
        if script:
            inputs = self._read_inputs(args, run)

            def work() -> None:
                self.run_layers(run, inputs)
                if sequel:
                    sequel.work(run)

            self._planner.record(run, key, list(inputs.values()), work)
        return script

    def _read_inputs(self, args: Arguments, run: Run) -> dict[str, Signal]:
        if args.getSlotNum() != len(self.input_names):
            raise ValueError(
                f"the batch has {args.getSlotNum()} slots, but the network has "
                f"{len(self.input_names)} inputs: {', '.join(self.input_names)}"
            )
        inputs = {}
        for index, name in enumerate(self.input_names):
            try:
                signal = inputs[name] = read_slot(args, index, run.workspace)
            except ValueError as error:
                raise ValueError(f"slot {index}, for data layer {name!r}: {error}") from None
            signal.name = name
            if all(frame := self.layers[name].frame):
                signal.frame = frame
        return inputs

    def run_layers(self, run: Run, inputs: Mapping[str, Signal]) -> None:
        dropped = self.graph.last_reads(self.output_names) if run.workspace.is_lean else None
        self.graph.forward(run, inputs, dropped)
        run.outputs = [self.signal(run, name) for name in self.output_names]

    def signal(self, run: Run, name: str) -> Signal:
        if name not in run.signals and run.workspace.is_lean:
            self.graph.forward(run, {})
        signal = run.signals.get(name) or inner_signal(self.config, self.weights, run, name)
        if signal is None:
            raise ValueError(f"no layer {name!r} has run; there are: {', '.join(run.signals)}")
        return signal

    def backward(self, run: Run, on_gradient: Callable[[Weights], object] | None = None) -> None:
        """Add to every gradient, and call `on_gradient` as soon as one is complete."""
        if not run.training:
            raise RuntimeError("a backward pass needs a forward pass with PASS_TRAIN before it")
        with self._training_lock:
            if run.has_run_backward:
                raise RuntimeError("this batch has already been run backward")
            run.has_run_backward = True
            if run.script is None:
                self.graph.backward(run, on_gradient)
            else:
                run.script.backward(run, self.graph, on_gradient)
