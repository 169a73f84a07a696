"""Runs the layers of a model, forward and backward."""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from paddle_compat import flags
from paddle_compat._native import Arguments
from paddle_compat.constants import PASS_GC, PASS_METRIC, PASS_TEST, PASS_TRAIN
from paddle_compat.devices.base import Device
from paddle_compat.devices.cpu import CPU
from paddle_compat.errors import UnsupportError
from paddle_compat.nn import randomness
from paddle_compat.nn.inputs import read_slot
from paddle_compat.nn.layers import LAYERS, Layer
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal, require_aligned
from paddle_compat.nn.support import unsupported_parts
from paddle_compat.nn.weights import Weights
from paddle_compat.nn.workspace import Workspace

_needs_grad = operator.attrgetter("needs_grad")


def _in_layer(config: Any, error: ValueError) -> ValueError:
    return ValueError(f"layer {config.name!r} ({config.type}): {error}")


class Network:
    """Layers hold no state of a batch, so any number of runs can be alive at once.

    That is what lets threads share a network, and what lets a caller step through a sub-network:
    `run_layers` once for each time step, then `backward` over those runs in reverse.
    """

    def __init__(self, config: Any, device: Device, trainable: bool = True) -> None:
        if unsupported := unsupported_parts(config):
            raise UnsupportError("this model uses what is not supported: " + "; ".join(unsupported))
        self.config = config
        self.device = device
        self.weights = [
            Weights(parameter, index, device, trainable)
            for index, parameter in enumerate(config.parameters)
        ]
        self.layers = self._build_layers()
        self.input_names: list[str] = list(config.input_layer_names)
        self.output_names: list[str] = list(config.output_layer_names)
        self._check_ends()
        self._inner_layers = [layer for layer in self.layers.values() if layer.type != "data"]
        self._completed_by = self._first_users()
        # Dropout depends on these three alone, so a resumed or split run can repeat it.
        self.seed = randomness.current_seed()
        self.steps = 0
        self.first_row = 0
        self._spare_workspaces: list[Workspace] = []
        self._latest_run: Run | None = None
        self._of_thread = threading.local()
        self._training_lock = threading.RLock()

    def _build_layers(self) -> dict[str, Layer]:
        weights = {each.name: each for each in self.weights}
        if len(weights) < len(self.weights):
            raise ValueError("the model has two parameters of one name")
        layers: dict[str, Layer] = {}
        for config in self.config.layers:
            try:
                if config.name in layers:
                    raise ValueError("an earlier layer has the same name")
                layers[config.name] = LAYERS[config.type](config, layers, weights)
            except ValueError as error:
                raise _in_layer(config, error) from None
        return layers

    def _check_ends(self) -> None:
        for name in self.input_names:
            if name not in self.layers or self.layers[name].type != "data":
                raise ValueError(f"the model's input {name!r} is not one of its data layers")
        for name in self.output_names:
            if name not in self.layers:
                raise ValueError(f"the model's output {name!r} is not one of its layers")

    def _first_users(self) -> dict[Layer, list[Weights]]:
        """For each layer, the parameters whose gradient is complete once it has run backward."""
        seen: set[Weights] = set()
        completed = {}
        for layer in self._inner_layers:
            completed[layer] = [each for each in layer.learned if each not in seen]
            seen.update(layer.learned)
        return completed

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
        try:
            workspace = self._spare_workspaces.pop()
        except IndexError:
            workspace = Workspace(self.device)
        key = (self.seed, self.steps)
        return Run(workspace, self._spare_workspaces, pass_type, key, self.first_row)

    def forward(self, args: Arguments, pass_type: int) -> Run:
        # Letting go of the last run first frees its workspace, which is still in the cache.
        self._of_thread.run = self._latest_run = None
        if pass_type == PASS_TRAIN:
            with self._training_lock:
                run = self._run_batch(args, pass_type)
                self.steps += 1
        else:
            run = self._run_batch(args, pass_type)
        self._of_thread.run = self._latest_run = run
        return run

    def _run_batch(self, args: Arguments, pass_type: int) -> Run:
        run = self.start_run(pass_type)
        self.run_layers(run, self._read_inputs(args, run))
        return run

    def _read_inputs(self, args: Arguments, run: Run) -> dict[str, Signal]:
        if not isinstance(args, Arguments):
            raise TypeError(f"expected Arguments, got {type(args).__name__}")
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
        signals = run.signals
        signals.update(inputs)
        for layer in self._inner_layers:
            try:
                arriving = [signals[name] for name in layer.input_names]
            except KeyError as error:
                unfed = ValueError(f"the data layer {error} is not among the model's inputs")
                raise _in_layer(layer.config, unfed) from None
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
                raise _in_layer(layer.config, error) from None
            signals[layer.name] = output
        run.outputs = [self.signal(run, name) for name in self.output_names]

    def signal(self, run: Run, name: str) -> Signal:
        if name not in run.signals:
            raise ValueError(f"no layer {name!r} has run; there are: {', '.join(run.signals)}")
        return run.signals[name]

    def backward(self, run: Run, on_gradient: Callable[[Weights], object] | None = None) -> None:
        """Add to every gradient, and call `on_gradient` as soon as one is complete."""
        if not run.training:
            raise RuntimeError("a backward pass needs a forward pass with PASS_TRAIN before it")
        with self._training_lock:
            if run.has_run_backward:
                raise RuntimeError("this batch has already been run backward")
            run.has_run_backward = True
            for layer in reversed(self._inner_layers):
                output = run.signals[layer.name]
                # A layer that leads to no cost has no gradient to pass on.
                if output.needs_grad and (output.grad is not None or layer.is_cost):
                    self._backward_layer(run, layer, output)
                if on_gradient is not None:
                    for weights in self._completed_by[layer]:
                        on_gradient(weights)

    def _backward_layer(self, run: Run, layer: Layer, output: Signal) -> None:
        for weights in layer.sparsely_updated:
            weights.was_touched = False
        layer.start_backward(run, output)
        layer.backward(run, run.layer_inputs[layer.name], output)
        for weights in layer.sparsely_updated:
            if not weights.was_touched:  # it was used densely
                weights.touch(np.arange(weights.shape[0]))
