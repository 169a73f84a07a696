"""Makes a generating group of a plain network that reads one word and proposes the next.

Its recurrent layers must keep their state from word to word, so they become steps with memories.
"""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from paddle_compat._native import Arguments
from paddle_compat.config import messages
from paddle_compat.constants import PASS_TEST
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.graph import build_layers
from paddle_compat.nn.groups.beam import Found
from paddle_compat.nn.groups.generating import GeneratingGroup
from paddle_compat.nn.groups.nesting import (
    GroupConfig,
    names_read,
    nest,
    new_layer,
    output_reader,
    projected,
)
from paddle_compat.nn.groups.samples import ids_on_device
from paddle_compat.nn.inputs import read_slot
from paddle_compat.nn.layers.arrange import MaxId
from paddle_compat.nn.layers.steps import LstmStep
from paddle_compat.nn.network import Network
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Sequences, Signal


class WholeLstmStep(LstmStep, types=["whole_lstm_step"]):
    """An LSTM step with the bias of the whole layer: for the gates, as well as the peepholes."""

    def set_up(self) -> None:
        self._biases = self.bias(7 * self.size)
        self._kinds = self.activation_kinds()

    def bias_values(self, run: Run) -> Tensor:
        return run.zeros(1, 7 * self.size) if self._biases is None else self._biases.value


class _Search(GeneratingGroup):
    prunes = False
    scores_a_single_path = True


class _StepMaker:
    """Collects the layers and memories of the group."""

    def __init__(self, part: Any) -> None:
        self.part = part
        self.layers: list[Any] = []
        # The memories that start from a row of a parameter: its name, that row, and its width.
        self.paddings: dict[str, tuple[str, int, int]] = {}

    def memory(self, name: str, source: str, size: int, boot: str | None = None) -> str:
        self.part.memories.add(link_name=name, layer_name=source, boot_layer_name=boot)
        self.layers.append(new_layer(name, "agent", [], size=size))
        return name

    def add(self, config: Any) -> None:
        if config.type in ("recurrent", "lstmemory", "gated_recurrent"):
            if config.reversed:
                raise ValueError(f"the reversed layer {config.name!r} cannot run word by word")
            self._add_recurrent(copy.copy(config))
        elif any(each.proj_conf.type == "context" for each in config.inputs):
            config = copy.copy(config)
            for index, each in enumerate(config.inputs):
                if each.proj_conf.type == "context":
                    each.CopyFrom(self._context(f"{config.name}+context{index}", each))
            self.layers.append(config)
        else:
            self.layers.append(config)

    def _add_recurrent(self, config: Any) -> None:
        name, size, [source] = config.name, config.size, names_read(config)
        step = f"{name}+step" if config.type == "lstmemory" else name
        previous = self.memory(f"{name}+delay1", step, size)
        if config.type == "gated_recurrent":
            config.type = "gru_step"
            config.inputs.add(input_layer_name=previous)
            self.layers.append(config)
            return
        width = 4 * size if config.type == "lstmemory" else size
        terms = [
            projected(source, "identity", width, width),
            projected(previous, "fc", size, width),
        ]
        terms[1].input_parameter_name = config.inputs[0].input_parameter_name
        del config.inputs[:]
        if config.type == "recurrent":
            config.type, config.drop_rate = "mixed", 0  # That layer ignores its drop_rate.
            config.inputs.extend(terms)
            self.layers.append(config)
            return
        gates = new_layer(f"{name}+gates", "mixed", [], size=width)
        gates.inputs.extend(terms)
        cell = output_reader(f"{name}+cell", step, "state", size)
        dropout = new_layer(name, "addto", [step], size=size, drop_rate=config.drop_rate)
        config.name, config.type = step, "whole_lstm_step"
        config.drop_rate = config.error_clipping_threshold = 0
        for each in (gates.name, self.memory(f"{cell.name}+delay1", cell.name, size)):
            config.inputs.add(input_layer_name=each)
        self.layers += [gates, config, cell, dropout]

    def _context(self, name: str, link: Any) -> Any:
        """A window over earlier words is a chain of memories."""
        conf, chain = link.proj_conf, [link.input_layer_name]
        if conf.context_start + conf.context_length > 1:
            raise ValueError(f"a context projection of {chain[0]!r} looks at words still to come")
        for row in reversed(range(-conf.context_start)):
            boot = f"{name}+padding{row}" if conf.trainable_padding else None
            if boot:
                self.paddings[boot] = (link.input_parameter_name, row, conf.input_size)
            chain.append(self.memory(f"{name}+word{row}", chain[-1], conf.input_size, boot))
        window = new_layer(f"{name}+rows", "concat", chain[::-1][: conf.context_length])
        window.size = size = conf.output_size
        self.layers += [window, new_layer(name, "recut", [window.name, chain[0]], size=size)]
        return projected(name, "identity", size, size)


class WordByWord:
    """The network's last input is the word before. Its first output is a `maxid` layer."""

    def __init__(self, network: Network, end: int, max_length: int) -> None:
        self._network = network
        names = network.output_names
        picker = network.layers[names[0]] if names else None
        if not isinstance(picker, MaxId) or not network.input_names:
            raise ValueError(
                "a SequenceGenerator needs a network whose first output is a maxid layer, and "
                "whose last input is the word before; a beam_search generates in a forward pass"
            )
        rules = {"beam_size": picker.count, "num_results_per_sample": picker.count}
        part = messages.SubModelConfig(
            name="SequenceGenerator",
            generator={"max_num_frames": max_length, "eos_layer_name": "+end", **rules},
            out_links=[{"layer_name": picker.name, "link_name": picker.name}],
        )
        maker = _StepMaker(part)
        for config in nest(network.config):
            if config.name in network.input_names:
                is_word = config.name == network.input_names[-1]
                source = picker.name if is_word else config.name
                maker.memory(config.name, source, config.size, boot=config.name)
            elif config.name == picker.name:
                maker.add(new_layer(picker.name, "maxid", picker.input_names, size=picker.size))
                maker.layers[-1].beam_size = picker.count
            elif config.type != "data":
                maker.add(config)
        maker.add(new_layer("+end", "eos_id", [picker.name], size=2, eos_id=end))
        weights = {each.name: each for each in network.weights}
        self._paddings = {
            boot: Signal(weights[name].value.view(row * size, 1, size))
            for boot, (name, row, size) in maker.paddings.items()
        }
        outer = build_layers([new_layer(boot, "data", []) for boot in self._paddings], weights)
        self._group = _Search(GroupConfig(part, maker.layers), network.layers | outer, weights)

    def search(self, args: Arguments, begin: int) -> Found:
        """`args` holds one row in each slot that comes before the word's."""
        run = self._network.start_run(PASS_TEST)
        run = run.child(workspace=run.workspace.arena())
        for layer in self._network.copies:
            layer.forward(run, [])
        names = self._network.input_names
        inputs = [read_slot(args, index, run.workspace) for index in range(len(names) - 1)]
        inputs.append(Signal(ids_on_device(run, np.array([begin]))))
        for name, signal in zip(names, inputs, strict=True):
            if signal.rows != 1:
                raise ValueError(f"the slot for {name!r} has {signal.rows} rows, expected one")
            signal.name, signal.sequences = name, Sequences(np.array([0, 1], np.int32))
        by_name = dict(zip(names, inputs, strict=True)) | self._paddings
        return self._group.search(run, [by_name[name] for name in self._group.input_names])[0]
