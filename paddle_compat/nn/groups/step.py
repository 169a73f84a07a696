"""The layers of a group's step as configs, and the stage in which each of them can run."""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from paddle_compat.nn.groups.nesting import GroupConfig, names_read, new_layer
from paddle_compat.nn.layers import LAYERS

# Two signals that a group supplies to its own helper layers. They have rows, and no columns.
SAMPLES = "+samples"  # a row for each sample
STEPS = "+steps"  # a sequence for each sample, with a row for each step

# These treat every sample by itself, and have no effect but their output. So it makes no difference
# whether they see the steps one at a time or all together. Any other type stays in the loop.
_SAMPLEWISE = frozenset(
    """
    fc mixed concat concat2 addto slope_intercept clip scale_shift prelu scaling interpolation power
    sum_to_one_norm row_l2_norm l2_distance dot_prod out_prod convex_comb tensor featmap_expand
    multiplex maxid eos_id average max seqlastins expand seqconcat recurrent lstmemory gru_step
    lstm_step gated_recurrent exconv cudnn_conv pool maxout get_output sum_cost square_error
    multi-class-cross-entropy soft_binary_class_cross_entropy multi_binary_label_cross_entropy
    hsigmoid factorization_machine conv_shift row_conv crf ctc smooth_l1 huber_regression
    agent scatter_agent boot recut peephole_lstm additive_scores dot_scores weighted_sum
    """.split()  # noqa: SIM905
)


class Stage(enum.IntEnum):
    STATIC = 0
    BEFORE = 1
    LOOP = 2
    AFTER = 3


class Memory(NamedTuple):
    source: str  # the layer that it remembers
    boot: str  # the static signal that it starts from


def _is_samplewise(config: Any) -> bool:
    if isinstance(config, GroupConfig):
        return all(map(_is_samplewise, config.layers))
    # The index of a maximum counts the rows of the whole batch.
    return config.type in _SAMPLEWISE and not config.output_max_index


def _counts_each_step(config: Any) -> bool:
    """Whether it must run for every step, even if its inputs are the same at all of them."""
    if isinstance(config, GroupConfig):
        return any(map(_counts_each_step, config.layers))
    return bool(config.drop_rate or config.error_clipping_threshold or LAYERS[config.type].is_cost)


class StepLayers:
    """Rewrites change `configs` and `memories`. Each config comes after those that it reads."""

    def __init__(self, group: GroupConfig) -> None:
        part = group.sub_model
        self.is_generating: bool = part.HasField("generator")
        self.reverse: bool = part.reversed
        # A cost's `coeff` also scales what later layers and steps added to its input's gradient.
        # So where there is one, the order of the backward pass counts, and nothing may be moved.
        self.keeps_order = any(config.coeff != 1 for config in group.layers)
        self.configs: dict[str, Any] = {
            name: new_layer(name, "agent", []) for name in (SAMPLES, STEPS)
        }
        self.configs.update((config.name, config) for config in group.layers)
        # The layers that the group supplies, each with the outer layer that it comes from.
        self.stepped: dict[str, str] = {link.link_name: link.layer_name for link in part.in_links}
        self.static: dict[str, str] = {}
        self.memories: dict[str, Memory] = {}
        self.wanted: list[str] = [link.layer_name for link in part.out_links] + group.exposed
        if self.is_generating:
            self.wanted.append(part.generator.eos_layer_name)
        self._require("input or output", [*self.stepped, *self.wanted])
        for memory in part.memories:
            self._require("memory", [memory.link_name])
            self._require(f"layer for the memory {memory.link_name!r}", [memory.layer_name])
            self._add_memory(memory)
        known: set[str] = set()
        for name, config in self.configs.items():
            if unknown := [each for each in names_read(config) if each not in known]:
                raise ValueError(f"the input {unknown[0]!r} of {name!r} is not an earlier layer")
            known.add(name)

    def _require(self, role: str, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.configs:
                raise ValueError(f"its {role}, {name!r}, is not one of its layers")

    def _add_memory(self, memory: Any) -> None:
        name, size = memory.link_name, self.configs[memory.link_name].size
        is_constant = memory.layer_name == name  # what a StaticInput is made of
        boot = name if is_constant else f"{name}+boot"
        if memory.boot_layer_name:
            self.static[boot] = memory.boot_layer_name
            config = new_layer(boot, "agent", [], size=size)
        else:
            config = new_layer(boot, "boot", [SAMPLES], size=size)
            if memory.boot_bias_parameter_name:
                config.bias_parameter_name = memory.boot_bias_parameter_name
                config.active_type = memory.boot_bias_active_type
            elif memory.HasField("boot_with_const_id"):
                config.bos_id = memory.boot_with_const_id
        if is_constant:
            self.configs[name] = config
        else:
            self.replace(name, config, self.configs[name])
            self.memories[name] = Memory(memory.layer_name, boot)

    def replace(self, name: str, *configs: Any) -> None:
        """Put these configs, if any, where the one called `name` is."""
        listed = list(self.configs.values())
        place = list(self.configs).index(name)
        listed[place : place + 1] = configs
        self.configs = {config.name: config for config in listed}

    def readers(self) -> Counter[str]:
        """How often each layer is read: by other layers, by memories, and from outside."""
        names = [name for config in self.configs.values() for name in names_read(config)]
        return Counter([*names, *(each.source for each in self.memories.values()), *self.wanted])

    def stages(self) -> dict[str, Stage]:
        stages = dict.fromkeys((STEPS, *self.stepped), Stage.BEFORE)
        stages |= dict.fromkeys((SAMPLES, *self.static), Stage.STATIC)
        stages |= dict.fromkeys(self.memories, Stage.LOOP)
        for name, config in self.configs.items():
            if name not in stages:
                stages[name] = self._earliest_stage(config, stages)
        # What a memory or a layer of the loop needs cannot wait until after the loop.
        needed = {memory.source for memory in self.memories.values()}
        for name, config in reversed(self.configs.items()):
            if stages[name] is Stage.AFTER and name in needed:
                stages[name] = Stage.LOOP
            if stages[name] is Stage.LOOP:
                needed.update(names_read(config))
        # A layer's further outputs do not travel from stage to stage.
        for name, config in self.configs.items():
            if config.type == "get_output":
                stages[name] = stages[names_read(config)[0]]
        return stages

    def _earliest_stage(self, config: Any, stages: dict[str, Stage]) -> Stage:
        if not config.inputs:
            raise ValueError(f"nothing feeds its {config.type} layer {config.name!r}")
        if not _is_samplewise(config) or (self.keeps_order and config.type != "boot"):
            return Stage.LOOP
        stage = max(stages[name] for name in names_read(config))
        if stage is Stage.STATIC and not _counts_each_step(config):
            return stage
        if self.is_generating:
            return Stage.LOOP
        return Stage.BEFORE if stage <= Stage.BEFORE else Stage.AFTER
